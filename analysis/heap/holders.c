#include "analysis/heap/holders.h"

#include "analysis/heap/hops.h"
#include "base/memory.h"

#include <stdlib.h>

/* A step with less than this part of the heap goes with the step before it, which bounds the work.
 */
#define LEAST_PART 10000

static void offer(heap_summary *summary, heap_holder candidate) {
    size_t place = summary->holder_count;
    for (; place > 0 && summary->holders[place - 1].bytes < candidate.bytes; place--)
        if (place < HEAP_HOLDERS)
            summary->holders[place] = summary->holders[place - 1];
    if (place < HEAP_HOLDERS)
        summary->holders[place] = candidate;
    summary->holder_count += summary->holder_count < HEAP_HOLDERS;
}

void holders_find(heap_summary *summary) {
    const heap_step *steps = summary->steps;
    uint32_t *holder_of = must_realloc(NULL, summary->step_count, sizeof *holder_of);
    heap_holder *by_step = must_alloc(summary->step_count * sizeof *by_step);
    for (uint32_t step = (uint32_t)summary->root_count; step < summary->step_count; step++) {
        holder_of[step] =
            steps[step].parent < summary->root_count ? step : holder_of[steps[step].parent];
        if (steps[step].bytes > summary->bytes / LEAST_PART) {
            hop_list list = hops_of(summary, step, true);
            holder_of[step] = (uint32_t)(list.hops[list.holder].step - steps);
        }
        heap_holder *holder = &by_step[holder_of[step]];
        if (!holder->objects || steps[step].bytes > steps[holder->biggest].bytes)
            holder->biggest = step;
        holder->step = holder_of[step];
        holder->objects += steps[step].count;
        holder->bytes += steps[step].bytes;
    }
    for (size_t step = 0; step < summary->step_count; step++)
        if (by_step[step].bytes > summary->bytes / LEAST_PART &&
            steps[by_step[step].biggest].bytes > summary->bytes / LEAST_PART)
            offer(summary, by_step[step]);
    free(by_step);
    free(holder_of);
}
