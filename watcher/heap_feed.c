#include "watcher/heap_feed.h"

#include "base/memory.h"
#include "target/notice.h"

#include <stdlib.h>

/* The runtime's gen0 is what a GC has left, and a rule that was set for that would fire on the
 * garbage that memory shows. */
#define POLLED_VITALS (HEAP_SIZE_VITALS & ~VITAL_BIT(VITAL_GEN0))

struct heap_feed {
    const target *watched;
    capture_source source;
    const triggers *rules;
    const stream *out;
    heap_sampler *sampler; /* NULL until something needs it */
    bool said_trouble, said_stand_in;
};

heap_feed *heap_feed_new(const target *watched, capture_source source, const triggers *rules,
                         const stream *out) {
    heap_feed *self = must_alloc(sizeof *self);
    *self = (heap_feed){.watched = watched, .source = source, .rules = rules, .out = out};
    return self;
}

void heap_feed_free(heap_feed *self) {
    heap_sampler_free(self->sampler);
    free(self);
}

static heap_sampler *sampler_of(heap_feed *self) {
    if (!self->sampler)
        self->sampler = heap_sampler_new(self->watched);
    return self->sampler;
}

bool heap_feed_check(heap_feed *self, error *err) {
    if (heap_sampler_get_state(sampler_of(self)) != HEAP_SAMPLER_UNABLE)
        return true;
    *err = *heap_sampler_trouble(self->sampler);
    return false;
}

static bool has_runtime(const heap_feed *self) {
    return self->source != SOURCE_MEMORY && self->watched->channel;
}

static void say_trouble(heap_feed *self, event_kind kind, const char *consequence) {
    if (!self->said_trouble && !target_has_exited(self->watched))
        notice(self->out, kind, "%s; %s", heap_sampler_trouble(self->sampler)->cause, consequence);
    self->said_trouble = true;
}

/* Whether the rules must do without memory. */
static bool falls_short(heap_feed *self) {
    heap_sampler_state state = heap_sampler_get_state(sampler_of(self));
    if (state < HEAP_SAMPLER_STARVED)
        return false;
    if (has_runtime(self))
        say_trouble(self, EVENT_NOTE, "rules on the heap go by the runtime's counters instead");
    else
        say_trouble(self, EVENT_WARNING,
                    state == HEAP_SAMPLER_STARVED ? "its sizes come only now and then"
                                                  : "its sizes are absent");
    return has_runtime(self) || state == HEAP_SAMPLER_UNABLE;
}

vital_set heap_feed_ruled(heap_feed *self) {
    vital_set ruled = self->source == SOURCE_RUNTIME ? 0 : triggers_vitals(self->rules);
    return (ruled & POLLED_VITALS) && !falls_short(self) ? ruled & POLLED_VITALS : 0;
}

vital_set heap_feed_kept_from_rules(const heap_feed *self) {
    return has_runtime(self) ? HEAP_SIZE_VITALS & ~POLLED_VITALS : 0;
}

void heap_feed_note_armed(heap_feed *self) {
    if (self->sampler)
        heap_sampler_end_rest(self->sampler);
}

bool heap_feed_read_for_rules(heap_feed *self, double values[VITAL_COUNT]) {
    vital_set ruled = heap_feed_ruled(self);
    return ruled && heap_sampler_is_rested(self->sampler) &&
           heap_sampler_read(self->sampler, ruled, values);
}

bool heap_feed_stand_in(heap_feed *self, bool is_usual, double values[VITAL_COUNT]) {
    if (self->source == SOURCE_RUNTIME)
        return false;
    bool has_read = heap_sampler_read(sampler_of(self), HEAP_SIZE_VITALS, values);
    if (!has_runtime(self))
        falls_short(self);
    if (has_read && !is_usual && !self->said_stand_in) {
        self->said_stand_in = true;
        notice(self->out, EVENT_NOTE,
               "while the runtime gives no counters, the heap's sizes are read from its memory");
    }
    return has_read;
}

poll_plan heap_feed_plan_poll(heap_feed *self) {
    int64_t now_ns = clock_steady_ns();
    poll_plan of_kernel = triggers_plan_poll(self->rules, now_ns);
    poll_plan of_heap = triggers_plan_heap_poll(self->rules, heap_feed_ruled(self), now_ns);
    if (!of_heap.vitals)
        return of_kernel;
    of_heap.delay_ms = heap_sampler_pace(self->sampler, of_heap.delay_ms);
    return (poll_plan){of_kernel.vitals | of_heap.vitals, of_kernel.delay_ms < of_heap.delay_ms
                                                              ? of_kernel.delay_ms
                                                              : of_heap.delay_ms};
}
