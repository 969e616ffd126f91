/* Lengauer and Tarjan's algorithm, in its simple form. Finding the dominators from the
 * semidominators by walking up the tree would be shorter, but is quadratic on a long list whose
 * nodes an array also holds.
 *
 * It runs only on the tangled objects and those above them. Any other object has one way in, so its
 * parent dominates it, and nothing beneath it leads anywhere else. */
#include "analysis/heap/dominators.h"

#include "analysis/heap/heap_builder.h"

#include <assert.h>
#include <string.h>

/* All by number: 0 stands for the roots, and an object's number is above its dominator's. A
 * reference that the search went along is in `parents`, and not in `sources`. Nor is one that leads
 * straight back, as in a doubly linked list or a tree whose nodes know their parents. */
typedef struct {
    uint32_t count;    /* with number 0 */
    uint32_t *objects; /* with the two marks below */
    uint32_t *parents;
    uint32_t *first_source, *sources;
} numbered_graph;

#define LEADS_BACK (1U << 31)
#define IS_A_SOURCE (1U << 30)
static_assert(HEAP_MAX_OBJECTS < IS_A_SOURCE, "the marks lie above any object");

static inline uint32_t object_of(const numbered_graph *numbered, uint32_t number) {
    return numbered->objects[number] & (IS_A_SOURCE - 1);
}

/* Also tangles the objects above each tangled one. Returns how many there are then. */
static uint32_t spread_tangles(const heap_graph *graph, const graph_tree *tree) {
    bool *is_tangled = tree->is_tangled;
    const bool *end = is_tangled + graph->count;
    uint32_t count = 0;
    is_tangled[graph->count] = true;
    for (bool *at = is_tangled; (at = *at ? at : memchr(at, true, (size_t)(end - at) + 1)) != end;
         at++) {
        count++;
        for (uint32_t above = tree->parents[at - is_tangled]; !is_tangled[above];
             above = tree->parents[above]) {
            is_tangled[above] = true;
            count += is_tangled + above < at;
        }
    }
    return count;
}

/* A tangled object's place in the tree's `parents` is free until its dominator is known. */
#define NUMBERED (1U << 31)

/* Whether a reference can lower a semidominator. That of a number just below the roots is 0. */
static inline bool matters(const numbered_graph *numbered, uint32_t from, uint32_t to) {
    return numbered->parents[to] && numbered->parents[to] != from && from != to;
}

static inline void count_source(numbered_graph *numbered, uint32_t from, uint32_t to) {
    if (to == numbered->parents[from]) {
        numbered->objects[from] |= LEADS_BACK;
    } else if (matters(numbered, from, to)) {
        numbered->objects[from] |= IS_A_SOURCE;
        numbered->first_source[to]++;
    }
}

/* Whether the search has yet to go there. If it has been there, `from` is counted as a source. */
static inline bool is_new(numbered_graph *numbered, const graph_tree *tree, uint32_t from,
                          uint32_t object) {
    if (!tree->is_tangled[object])
        return false;
    uint32_t known = tree->parents[object];
    if (known & NUMBERED)
        count_source(numbered, from, known & ~NUMBERED);
    return !(known & NUMBERED);
}

static inline uint32_t give_number(numbered_graph *numbered, graph_tree *tree, uint32_t parent,
                                   uint32_t object) {
    uint32_t number = numbered->count++;
    tree->parents[object] = NUMBERED | number;
    numbered->objects[number] = object;
    numbered->parents[number] = parent;
    return number;
}

typedef struct {
    uint32_t number, edge;
} fork_in_search;

/* Depth first. It comes back only to an object that had a second new target, so a long list takes
 * no room in `forks`, which has a place for each number. */
static void number_beneath(numbered_graph *numbered, const heap_graph *graph, graph_tree *tree,
                           uint32_t top, fork_in_search *forks) {
    const uint32_t *first_target = graph->first_target;
    const uint32_t *targets = graph->targets;
    size_t fork_count = 0;
    uint32_t object = top;
    uint32_t at = give_number(numbered, tree, 0, top);
    for (uint32_t edge = first_target[top];;) {
        uint32_t end = first_target[object + 1];
        while (edge < end && !is_new(numbered, tree, at, targets[edge]))
            edge++;
        if (edge < end) {
            object = targets[edge++];
            while (edge < end && !is_new(numbered, tree, at, targets[edge]))
                edge++;
            if (edge < end)
                forks[fork_count++] = (fork_in_search){at, edge};
            at = give_number(numbered, tree, at, object);
            edge = first_target[object];
        } else if (fork_count) {
            at = forks[--fork_count].number;
            edge = forks[fork_count].edge;
            object = object_of(numbered, at);
        } else {
            return;
        }
    }
}

/* Each list is filled from its end. */
static inline void note_source(numbered_graph *numbered, const graph_tree *tree, uint32_t from,
                               uint32_t object) {
    uint32_t to = tree->is_tangled[object] ? tree->parents[object] & ~NUMBERED : 0;
    if (to != numbered->parents[from] && matters(numbered, from, to))
        numbered->sources[--numbered->first_source[to]] = from;
}

static void note_sources(numbered_graph *numbered, const heap_graph *graph,
                         const graph_tree *tree) {
    for (size_t i = 0; i < graph->root_count; i++)
        note_source(numbered, tree, 0, graph->roots[i].object);
    for (uint32_t number = 1; number < numbered->count; number++) {
        if (!(numbered->objects[number] & IS_A_SOURCE))
            continue;
        uint32_t object = object_of(numbered, number);
        for (uint32_t edge = graph->first_target[object], end = graph->first_target[object + 1];
             edge < end; edge++)
            note_source(numbered, tree, number, graph->targets[edge]);
    }
}

static numbered_graph number_graph(heap_graph *graph, graph_tree *tree) {
    big_array_free(graph->fields);
    uint32_t count = spread_tangles(graph, tree) + 1;
    numbered_graph numbered = {1, graph_numbers(graph, count), graph_numbers(graph, count),
                               graph_numbers(graph, count), NULL};
    fork_in_search *forks = big_array_new(graph->folder, count, sizeof *forks);
    for (size_t i = 0; i < graph->root_count; i++)
        if (is_new(&numbered, tree, 0, graph->roots[i].object))
            number_beneath(&numbered, graph, tree, graph->roots[i].object, forks);
    big_array_free(forks);
    for (uint32_t i = 1, sum = 0; i <= count; i++)
        numbered.first_source[i] = sum += numbered.first_source[i];
    numbered.sources = graph_numbers(graph, numbered.first_source[count]);
    note_sources(&numbered, graph, tree);
    big_array_free(graph->targets);
    big_array_free(graph->first_target);
    graph->targets = graph->first_target = graph->fields = NULL;
    return numbered;
}

/* The forest of the numbers above `linked`. Paths in it are compressed in place of `parents`. */
typedef struct {
    uint32_t *ancestors, *labels, *semis;
    uint32_t linked;
} forest;

/* The number with the least semidominator on the way up from `start`. On the way the links are
 * turned round, which is the way back down. */
static uint32_t evaluate(const forest *links, uint32_t start) {
    uint32_t *ancestors = links->ancestors;
    if (start <= links->linked)
        return start;
    uint32_t at = start;
    uint32_t below = 0;
    while (ancestors[at] > links->linked) {
        uint32_t above = ancestors[at];
        ancestors[at] = below;
        below = at;
        at = above;
    }
    while (below) {
        uint32_t lower = ancestors[below];
        if (links->semis[links->labels[at]] < links->semis[links->labels[below]])
            links->labels[below] = links->labels[at];
        ancestors[below] = ancestors[at];
        at = below;
        below = lower;
    }
    return links->labels[start];
}

/* Until a number is reached, its label heads the list of those whose semidominator it is. Their
 * `dominators` link that list. */
static void settle_waiting(const forest *links, uint32_t *dominators, uint32_t number) {
    for (uint32_t waiting = links->labels[number], next = 0; waiting; waiting = next) {
        uint32_t least = evaluate(links, waiting);
        next = dominators[waiting];
        dominators[waiting] = links->semis[least] < number ? least : number;
    }
}

void dominators_find(heap_graph *graph, graph_tree *tree) {
    numbered_graph numbered = number_graph(graph, tree);
    uint32_t *dominators = graph_numbers(graph, numbered.count);
    forest links = {numbered.parents, graph_numbers(graph, numbered.count),
                    graph_numbers(graph, numbered.count), 0};
    for (uint32_t number = numbered.count - 1; number > 0; number--) {
        links.linked = number;
        settle_waiting(&links, dominators, number);
        uint32_t parent = numbered.parents[number];
        /* Until now, this is the inverse of the least that a child has led back. */
        uint32_t semi = ~links.semis[number] < parent ? ~links.semis[number] : parent;
        for (uint32_t i = numbered.first_source[number]; i < numbered.first_source[number + 1];
             i++) {
            uint32_t source = numbered.sources[i];
            uint32_t least = source < number ? source : links.semis[evaluate(&links, source)];
            semi = least < semi ? least : semi;
        }
        links.semis[number] = semi;
        if ((numbered.objects[number] & LEADS_BACK) && ~semi > links.semis[parent])
            links.semis[parent] = ~semi;
        links.labels[number] = number;
        dominators[number] = links.labels[semi];
        links.labels[semi] = number;
    }
    links.linked = 0;
    settle_waiting(&links, dominators, 0);
    dominators[0] = 0;
    numbered.objects[0] = graph->count;
    for (uint32_t number = 1; number < numbered.count; number++) {
        if (dominators[number] != links.semis[number])
            dominators[number] = dominators[dominators[number]];
        tree->parents[object_of(&numbered, number)] = object_of(&numbered, dominators[number]);
    }
    big_array_free(dominators);
    big_array_free(numbered.objects);
    big_array_free(links.labels);
    big_array_free(links.semis);
    big_array_free(numbered.parents);
    big_array_free(numbered.first_source);
    big_array_free(numbered.sources);
}
