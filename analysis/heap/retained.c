#include "analysis/heap/retained.h"

#include "base/memory.h"

#include <stdlib.h>

static void offer_dominator(heap_summary *summary, heap_dominator candidate) {
    size_t place = summary->dominator_count;
    for (; place > 0 && summary->dominators[place - 1].retained < candidate.retained; place--)
        if (place < HEAP_DOMINATORS)
            summary->dominators[place] = summary->dominators[place - 1];
    if (place < HEAP_DOMINATORS)
        summary->dominators[place] = candidate;
    summary->dominator_count += summary->dominator_count < HEAP_DOMINATORS;
}

/* Lays the tree out so that what each number dominates follows it. */
static uint32_t *lay_out(const heap_graph *graph, const dominator_tree *tree,
                         const uint32_t *counts) {
    uint32_t count = graph->count;
    uint32_t *next_free = graph_numbers(graph, count);
    uint32_t *order = graph_numbers(graph, count);
    next_free[0] = 0;
    for (uint32_t number = 1; number <= count; number++) {
        uint32_t place = next_free[tree->dominators[number]];
        next_free[tree->dominators[number]] += counts[number];
        next_free[number] = place + 1;
        order[place] = number;
    }
    big_array_free(next_free);
    return order;
}

void retained_measure(heap_summary *summary, const heap_graph *graph, const dominator_tree *tree,
                      const uint32_t *steps) {
    uint64_t *retained = graph->sizes;
    uint32_t *counts = graph_numbers(graph, (size_t)graph->count + 1);
    for (uint32_t number = graph->count; number > 0; number--) {
        uint32_t object = tree->objects[number];
        uint32_t dominator = tree->dominators[number];
        counts[dominator] += ++counts[number];
        if (dominator)
            retained[tree->objects[dominator]] += retained[object];
        else
            offer_dominator(summary,
                            (heap_dominator){steps[object], retained[object], counts[number]});
    }
    /* An instance under another of its type, or of its step, is in that one's figure already. */
    uint32_t *order = lay_out(graph, tree, counts);
    uint32_t *type_ends = must_alloc(summary->type_count * sizeof *type_ends);
    uint32_t *step_ends = must_alloc(summary->step_count * sizeof *step_ends);
    for (uint32_t place = 0; place < graph->count; place++) {
        uint32_t object = tree->objects[order[place]];
        uint32_t type = graph->types[object];
        uint32_t step = steps[object];
        if (place >= type_ends[type]) {
            type_ends[type] = place + counts[order[place]];
            summary->types[type].retained += retained[object];
        }
        if (place >= step_ends[step]) {
            step_ends[step] = place + counts[order[place]];
            summary->steps[step].retained += retained[object];
        }
    }
    free(type_ends);
    free(step_ends);
    big_array_free(order);
    big_array_free(counts);
}
