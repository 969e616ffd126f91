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
static uint32_t *lay_out(const dominator_tree *tree, const uint32_t *counts, uint32_t count) {
    uint32_t *next_free = graph_numbers(count);
    uint32_t *order = graph_numbers(count);
    next_free[0] = 0;
    for (uint32_t number = 1; number <= count; number++) {
        uint32_t place = next_free[tree->dominators[number]];
        next_free[tree->dominators[number]] += counts[number];
        next_free[number] = place + 1;
        order[place] = number;
    }
    free(next_free);
    return order;
}

void retained_measure(heap_summary *summary, const heap_graph *graph, const dominator_tree *tree,
                      const uint32_t *steps) {
    uint64_t *retained = graph->sizes;
    uint32_t *counts = graph_zeros((size_t)graph->count + 1);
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
    /* An instance under another of its type is in that one's figure already. */
    uint32_t *order = lay_out(tree, counts, graph->count);
    uint32_t *counted_until = must_alloc(summary->type_count * sizeof *counted_until);
    for (uint32_t place = 0; place < graph->count; place++) {
        uint32_t object = tree->objects[order[place]];
        uint32_t type = graph->types[object];
        if (place < counted_until[type])
            continue;
        counted_until[type] = place + counts[order[place]];
        summary->types[type].retained += retained[object];
    }
    free(counted_until);
    free(order);
    free(counts);
}
