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

/* Goes through the tree depth first. What an object retains is then the rise of `bytes` between
 * entering and leaving it. */
typedef struct {
    heap_summary *summary;
    const heap_graph *graph;
    /* How many instances are entered and not left. One beneath another is in that one's figure. */
    uint32_t *open_of_type, *open_of_step;
    uint64_t bytes, objects;
} tree_walk;

static inline void enter(tree_walk *walk, uint32_t object) {
    uint32_t place = graph_step_of(walk->graph, object);
    uint32_t type = walk->summary->steps[place].label;
    heap_step *step = &walk->summary->steps[place];
    uint64_t size = graph_size_of(walk->graph, object);
    if (!walk->open_of_type[type]++)
        walk->summary->types[type].retained -= walk->bytes;
    if (!walk->open_of_step[place]++)
        step->retained -= walk->bytes;
    step->count++;
    step->bytes += size;
    walk->bytes += size;
    walk->objects++;
}

static inline void leave(tree_walk *walk, uint32_t object) {
    uint32_t place = graph_step_of(walk->graph, object);
    uint32_t type = walk->summary->steps[place].label;
    if (!--walk->open_of_type[type])
        walk->summary->types[type].retained += walk->bytes;
    if (!--walk->open_of_step[place])
        walk->summary->steps[place].retained += walk->bytes;
}

/* The same as entering and leaving it, for most objects. */
static inline void pass_leaf(tree_walk *walk, uint32_t object) {
    uint32_t place = graph_step_of(walk->graph, object);
    heap_step *step = &walk->summary->steps[place];
    uint64_t size = graph_size_of(walk->graph, object);
    if (!walk->open_of_type[step->label])
        walk->summary->types[step->label].retained += size;
    if (!walk->open_of_step[place])
        step->retained += size;
    step->count++;
    step->bytes += size;
    walk->bytes += size;
    walk->objects++;
}

/* In `next`, the last child has this bit and its parent in place of a sibling. */
#define UPWARD (1U << 31)

/* Returns each object's first child plus 1, and turns `parents` into `next`. Siblings come in the
 * order of their numbers, which keeps the walk near to where it has just been. */
static uint32_t *link_children(const heap_graph *graph, uint32_t *parents) {
    uint32_t *children = graph_numbers(graph, graph->count);
    for (uint32_t object = graph->count; object-- > 0;) {
        uint32_t parent = parents[object];
        parents[object] = children[parent] ? children[parent] - 1 : parent | UPWARD;
        children[parent] = object + 1;
    }
    return children;
}

static void walk_beneath(tree_walk *walk, uint32_t top, const uint32_t *children,
                         const uint32_t *next) {
    for (uint32_t at = top;;) {
        for (; children[at]; at = children[at] - 1)
            enter(walk, at);
        for (pass_leaf(walk, at); at != top && (next[at] & UPWARD); leave(walk, at))
            at = next[at] & ~UPWARD;
        if (at == top)
            return;
        at = next[at];
    }
}

static void add_up_steps(heap_summary *summary) {
    heap_step *steps = summary->steps;
    for (size_t step = summary->step_count; step-- > summary->root_count;) {
        steps[step].bytes_beyond += steps[step].bytes;
        steps[steps[step].parent].bytes_beyond += steps[step].bytes_beyond;
    }
    summary->stack_word_bytes = steps[ROOT_STACK_WORD].bytes_beyond;
}

void retained_measure(heap_summary *summary, const heap_graph *graph, graph_tree *tree) {
    uint32_t *children = link_children(graph, tree->parents);
    tree_walk walk = {.summary = summary,
                      .graph = graph,
                      .open_of_type = must_alloc(summary->type_count * sizeof(uint32_t)),
                      .open_of_step = must_alloc(summary->step_count * sizeof(uint32_t))};
    for (uint32_t top = children[graph->count] - 1; !(top & UPWARD); top = tree->parents[top]) {
        heap_dominator before = {.retained = walk.bytes, .objects = walk.objects};
        walk_beneath(&walk, top, children, tree->parents);
        offer_dominator(summary,
                        (heap_dominator){graph_step_of(graph, top), walk.bytes - before.retained,
                                         walk.objects - before.objects});
    }
    free(walk.open_of_type);
    free(walk.open_of_step);
    big_array_free(children);
    add_up_steps(summary);
}
