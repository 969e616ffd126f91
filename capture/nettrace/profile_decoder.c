#include "capture/nettrace/profile_decoder_state.h"

#include "base/clock.h"
#include "base/memory.h"

#include <stdlib.h>

/* A thread that has no managed code on its stack is not sampled. */
#define LONGEST_SAMPLE_NS (200 * NS_PER_MS)

enum {
    ALLOCATION_TICK = 10,
    EXCEPTION_THROWN = 80,
    METHOD_LOADED = 143,
    METHOD_GONE = 144, /* in a rundown, still there at its end */
    RUNTIME_INFORMATION = 187,
};

static bool wants(const profile_decoder *trace, profile_kind kind) {
    return trace->options.kind == kind || trace->options.kind == PROFILE_ANY;
}

static uint32_t find_stack(profile_decoder *trace, stack_head head, span addresses) {
    buffer *key = &trace->scratch;
    size_t most = (size_t)PROFILE_MAX_DEPTH * trace->pointer_size;
    buffer_truncate(key, 0);
    buffer_add(key, &head, sizeof head);
    buffer_add(key, addresses.data, addresses.size < most ? addresses.size : most);
    if (trace->stacks.bytes > PROFILE_MAX_STACK_BYTES &&
        interned_find(&trace->stacks, buffer_span(key)) == NOT_INTERNED)
        buffer_truncate(key, sizeof head);
    uint32_t stack = interned_add(&trace->stacks, buffer_span(key));
    trace->weights =
        array_reserve(trace->weights, &trace->weight_capacity, (size_t)stack + 1, sizeof(double));
    return stack;
}

static uint32_t add_weight(profile_decoder *trace, const nettrace_event *event, stack_head head,
                           double weight) {
    size_t slot = (size_t)(event->stack_mark * 2 + head.label) % RECENT_STACKS;
    bool is_known = event->stack_mark && trace->recent[slot].mark == event->stack_mark &&
                    memcmp(&trace->recent[slot].head, &head, sizeof head) == 0;
    if (!is_known) {
        trace->recent[slot].mark = event->stack_mark;
        trace->recent[slot].head = head;
        trace->recent[slot].stack = find_stack(trace, head, event->stack);
    }
    trace->weights[trace->recent[slot].stack] += weight;
    trace->has[head.kind] = true;
    return trace->recent[slot].stack;
}

static void add_step(thread_course *course, int64_t time_ns, uint32_t node) {
    if (!course->count || course->items[course->count - 1].node != node)
        *(thread_step *)ARRAY_PUSH(course) = (thread_step){time_ns, node};
}

static void follow_thread(profile_decoder *trace, const nettrace_event *event, uint32_t stack,
                          uint32_t tag) {
    span id = {(const uint8_t *)&event->thread, sizeof event->thread};
    uint32_t number = trace->thread_ids.count < PROFILE_MAX_THREADS
                          ? interned_add(&trace->thread_ids, id)
                          : interned_find(&trace->thread_ids, id);
    if (number == NOT_INTERNED)
        return;
    trace->threads = array_reserve(trace->threads, &trace->thread_capacity, (size_t)number + 1,
                                   sizeof(sampled_thread));
    sampled_thread *thread = &trace->threads[number];
    int64_t before_ns = thread->last_ns ? thread->last_ns : trace->first_sample_ns;
    int64_t time_ns = event->time_ns > before_ns ? event->time_ns : before_ns;
    bool follows = thread->last_ns && time_ns - before_ns <= LONGEST_SAMPLE_NS;
    trace->between_samples_s += follows ? ns_to_seconds(time_ns - before_ns) : 0;
    trace->sample_pairs += follows;
    if (trace->options.keeps_courses) {
        if (!follows && thread->course.count)
            add_step(&thread->course, before_ns + NS_PER_MS, 0);
        add_step(&thread->course, time_ns, stack + 1);
    }
    thread->first_stack = thread->samples++ > 0 ? thread->first_stack : stack;
    thread->has_moved |= stack != thread->first_stack || tag == SAMPLE_MANAGED;
    thread->course.id = event->thread;
    thread->last_ns = time_ns;
}

static void take_sample(profile_decoder *trace, const nettrace_event *event) {
    cursor in = cursor_over(event->payload);
    uint32_t tag = cursor_u32(&in) == SAMPLE_MANAGED ? SAMPLE_MANAGED : SAMPLE_OUTSIDE;
    if (!trace->has[PROFILE_CPU])
        trace->first_sample_ns = event->time_ns;
    follow_thread(trace, event, add_weight(trace, event, (stack_head){PROFILE_CPU, tag}, 1), tag);
}

static uint32_t find_label(profile_decoder *trace, const char *text) {
    bool is_full = trace->labels.count >= PROFILE_MAX_LABELS &&
                   interned_find(&trace->labels, span_of_text(text)) == NOT_INTERNED;
    return interned_add(&trace->labels, span_of_text(is_full ? "(others)" : text));
}

/* The tick stands for all that was allocated since the last, and names the object that ended it. */
static void take_allocation(profile_decoder *trace, const nettrace_event *event) {
    cursor in = cursor_over(event->payload);
    cursor_take(&in, 10); /* the amount in 32 bits, its kind, the runtime */
    double bytes = (double)cursor_u64(&in);
    cursor_take(&in, trace->pointer_size);
    buffer_truncate(&trace->scratch, 0);
    profile_read_text(&in, &trace->scratch);
    if (!in.failed)
        add_weight(trace, event,
                   (stack_head){PROFILE_ALLOC, find_label(trace, buffer_text(&trace->scratch))},
                   bytes);
}

static void take_exception(profile_decoder *trace, const nettrace_event *event) {
    cursor in = cursor_over(event->payload);
    buffer *text = &trace->scratch;
    buffer_truncate(text, 0);
    profile_read_text(&in, text);
    size_t type_size = text->size;
    buffer_add_text(text, ": ");
    profile_read_text(&in, text);
    /* Messages that all differ must not crowd out the types. */
    if (trace->labels.count >= PROFILE_MAX_LABELS / 2 &&
        interned_find(&trace->labels, buffer_span(text)) == NOT_INTERNED) {
        buffer_truncate(text, type_size);
        buffer_add_text(text, ": (other messages)");
    }
    if (!in.failed)
        add_weight(trace, event, (stack_head){PROFILE_EXCEPTIONS, find_label(trace, text->data)},
                   1);
}

static void take_method(profile_decoder *trace, const nettrace_event *event) {
    symbols_add(&trace->symbols, event->payload);
}

static void take_version(profile_decoder *trace, const nettrace_event *event) {
    cursor in = cursor_over(event->payload);
    cursor_take(&in, 12); /* the runtime's id and kind, and its library's version */
    trace->runtime_major = cursor_u16(&in);
}

static void take_gc_event(profile_decoder *trace, const nettrace_event *event) {
    gc_tracker_add(trace->tracker, event);
}

static void note_collection(void *context, const gc_record *collection) {
    profile_decoder *trace = context;
    trace->has[PROFILE_GC] = true;
    if (trace->collections.count < PROFILE_MAX_COLLECTIONS)
        *(gc_record *)ARRAY_PUSH(&trace->collections) = *collection;
}

static struct digest_kind describe(const profile_decoder *trace, const event_metadata *metadata) {
    bool is_runtime = strcmp(metadata->provider, GC_PROVIDER) == 0;
    bool is_rundown = strcmp(metadata->provider, RUNDOWN_PROVIDER) == 0;
    uint32_t id = metadata->event_id;
    struct digest_kind kind = {
        .counted = {must_strdup(metadata->provider), must_strdup(metadata->name), id, 0},
        .is_timed = !is_rundown};
    if (strcmp(metadata->provider, SAMPLER_PROVIDER) == 0)
        kind.take = wants(trace, PROFILE_CPU) ? take_sample : NULL;
    else if ((is_runtime || is_rundown) && (id == METHOD_LOADED || id == METHOD_GONE))
        kind.take = trace->options.kind == PROFILE_GC || trace->options.kind == PROFILE_NONE
                        ? NULL
                        : take_method;
    else if ((is_runtime || is_rundown) && id == RUNTIME_INFORMATION)
        kind.take = take_version;
    else if (is_runtime && id == ALLOCATION_TICK)
        kind.take = wants(trace, PROFILE_ALLOC) ? take_allocation : NULL;
    else if (is_runtime && id == EXCEPTION_THROWN)
        kind.take = wants(trace, PROFILE_EXCEPTIONS) ? take_exception : NULL;
    else if (is_runtime && wants(trace, PROFILE_GC))
        kind.take = take_gc_event;
    return kind;
}

void profile_decoder_add(profile_decoder *trace, const nettrace_event *event,
                         uint32_t pointer_size) {
    uint32_t id = event->metadata->id;
    if (id >= trace->kind_capacity)
        trace->kinds = array_reserve(trace->kinds, &trace->kind_capacity, (size_t)id + 1,
                                     sizeof *trace->kinds);
    struct digest_kind *kind = &trace->kinds[id];
    if (!kind->counted.count)
        *kind = describe(trace, event->metadata);
    kind->counted.count++;
    trace->pointer_size = pointer_size;
    if (kind->is_timed && (!trace->first_ns || event->time_ns < trace->first_ns))
        trace->first_ns = event->time_ns;
    if (kind->is_timed && event->time_ns > trace->last_ns)
        trace->last_ns = event->time_ns;
    if (kind->take)
        kind->take(trace, event);
}

profile_decoder *profile_decoder_new(profile_options options) {
    profile_decoder *trace = must_alloc(sizeof *trace);
    trace->options = options;
    trace->tracker = gc_tracker_new(note_collection, trace);
    return trace;
}

void profile_decoder_free(profile_decoder *trace) {
    if (!trace)
        return;
    for (size_t i = 0; i < trace->kind_capacity; i++) {
        free(trace->kinds[i].counted.provider);
        free(trace->kinds[i].counted.name);
    }
    for (size_t i = 0; i < trace->thread_ids.count; i++)
        free(trace->threads[i].course.items);
    free(trace->kinds);
    symbols_free(&trace->symbols);
    interned_free(&trace->labels);
    interned_free(&trace->stacks);
    interned_free(&trace->thread_ids);
    free(trace->weights);
    free(trace->threads);
    free(trace->collections.items);
    buffer_free(&trace->scratch);
    gc_tracker_free(trace->tracker);
    free(trace);
}
