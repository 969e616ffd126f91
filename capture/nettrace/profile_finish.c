/* From a digest to its profile. */
#include "base/clock.h"
#include "base/memory.h"
#include "capture/nettrace/profile_decoder_state.h"

#include <stdlib.h>

#define USUAL_SAMPLE_S 0.001

static int by_kind(const void *left, const void *right) {
    const event_count *a = left;
    const event_count *b = right;
    int order = strcmp(a->provider, b->provider);
    order = order ? order : (a->id > b->id) - (a->id < b->id);
    return order ? order : strcmp(a->name, b->name);
}

/* A stream may describe one kind of event more than once. */
static void count_events(profile_decoder *trace, profile *found) {
    event_count *all = found->events = must_realloc(NULL, trace->kind_capacity, sizeof *all);
    size_t count = 0;
    for (size_t i = 0; i < trace->kind_capacity; i++) {
        if (trace->kinds[i].counted.count)
            all[count++] = trace->kinds[i].counted;
        trace->kinds[i].counted = (event_count){0};
    }
    qsort(all, count, sizeof *all, by_kind);
    for (size_t i = 0; i < count; i++) {
        event_count *last = found->event_kind_count ? &all[found->event_kind_count - 1] : NULL;
        if (last && by_kind(last, &all[i]) == 0) {
            last->count += all[i].count;
            free(all[i].provider);
            free(all[i].name);
        } else {
            all[found->event_kind_count++] = all[i];
        }
    }
}

static void take_course(const profile_decoder *trace, sampled_thread *thread, const uint32_t *nodes,
                        profile *found) {
    thread_course *course = &thread->course;
    *(thread_step *)ARRAY_PUSH(course) =
        (thread_step){thread->last_ns + seconds_to_ns(found->sample_s), 0};
    size_t count = 0;
    for (size_t i = 0; i < course->count; i++) {
        thread_step step = {course->items[i].time_ns - trace->first_sample_ns,
                            course->items[i].node ? nodes[course->items[i].node - 1] : 0};
        if (step.node != (count ? course->items[count - 1].node : 0))
            course->items[count++] = step;
    }
    course->count = count;
    if (!count)
        return;
    found->threads[found->thread_count++] = *course;
    *course = (thread_course){0};
}

static profile_kind choose_kind(const profile_decoder *trace) {
    profile_kind kind = trace->options.kind == PROFILE_ANY ? PROFILE_CPU : trace->options.kind;
    while (trace->options.kind == PROFILE_ANY && kind < PROFILE_NONE && !trace->has[kind])
        kind++;
    return kind;
}

profile *profile_decoder_finish(profile_decoder *trace, uint64_t lost_events, bool saw_end_mark) {
    profile *found = must_alloc(sizeof *found);
    gc_tracker_flush(trace->tracker);
    *found = (profile){
        .kind = choose_kind(trace),
        .seconds = ns_to_seconds(trace->last_ns - trace->first_ns),
        .lost_events = lost_events,
        .is_cut = !saw_end_mark,
        .sample_s = trace->between_samples_s > 0 ? trace->between_samples_s / trace->sample_pairs
                                                 : USUAL_SAMPLE_S,
        .threads = must_realloc(NULL, trace->thread_ids.count, sizeof(thread_course)),
        .collections = trace->collections.items,
        .collection_count = trace->collections.count,
        .start_ns = trace->first_ns};
    trace->collections.items = NULL;
    count_events(trace, found);
    uint32_t *nodes = call_tree_build(trace, found);
    for (size_t i = 0;
         i < trace->thread_ids.count && trace->options.keeps_courses && found->kind == PROFILE_CPU;
         i++)
        take_course(trace, &trace->threads[i], nodes, found);
    free(nodes);
    profile_decoder_free(trace);
    return found;
}
