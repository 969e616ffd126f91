#include "analysis/stacks/sampled.h"

#include "base/memory.h"

static stack_thread read_thread(stack_summary *summary, const profile *sampled,
                                const thread_timeline *timeline) {
    stack_thread thread = {.os_id = timeline->id, .awaited_lock = STACKS_NONE};
    uint32_t first = timeline->items[0].node;
    uint32_t frames[PROFILE_MAX_DEPTH];
    size_t count = 0;
    for (uint32_t at = first; at && count < ARRAY_LEN(frames); at = sampled->nodes[at].parent)
        frames[count++] =
            stacks_add_frame(summary, sampled->frames[sampled->nodes[at].frame].name, false);
    for (size_t i = 0; i < timeline->count; i++)
        thread.has_moved |= timeline->items[i].node && timeline->items[i].node != first;
    thread.stack = stacks_add_stack(summary, frames, count);
    thread.gap = count >= SAMPLER_MAX_DEPTH ? STACK_TOO_DEEP : STACK_WHOLE;
    return thread;
}

stack_summary *stacks_from_profile(const profile *sampled) {
    stack_summary *summary = stack_summary_new("sampler");
    for (size_t i = 0; i < sampled->thread_count; i++) {
        stack_thread thread = read_thread(summary, sampled, &sampled->threads[i]);
        *(stack_thread *)ARRAY_PUSH(&summary->threads) = thread;
    }
    if (sampled->is_cut)
        stacks_set_shortfall(summary, "the trace was cut short, so methods may lack their names");
    if (sampled->lost_events)
        stacks_set_shortfall(summary, "the runtime's buffer overflowed, so threads may be missing");
    if (!sampled->thread_count)
        stacks_set_shortfall(summary, "the sampler saw no thread in managed code");
    stack_summary_finish(summary);
    return summary;
}
