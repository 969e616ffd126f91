/* The objects of a heap and their references, in flat arrays. */
#pragma once

#include "base/big_array.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NO_OBJECT UINT32_MAX
#define HUGE_SIZE (1U << 31)
#define REACHED (1U << 31)

typedef struct {
    uint32_t object;
    uint32_t name; /* a place in the summary's `roots` */
} graph_root;

/* A graph that may take more than `bytes` is kept in files with no name in `folder`. With zero, it
 * is always in memory. */
typedef struct {
    double bytes;
    const char *folder; /* borrowed */
} graph_room;

/* Object i refers to targets[first_target[i]] up to, but not with, targets[first_target[i + 1]]. */
typedef struct {
    const char *folder; /* as big_array.h takes it. `huge_sizes` is no such array */
    uint32_t count;
    uint32_t *labels; /* its type; once its path is found, REACHED plus its step, which has that */
    uint32_t *sizes;  /* from HUGE_SIZE on, that plus a place in `huge_sizes` */
    struct {
        uint64_t *items;
        size_t count, capacity;
    } huge_sizes;
    uint32_t *first_target, *targets;
    uint32_t *fields; /* beside `targets`, as in heap_step; NULL if the source gave none */
    /* Static fields come first, and words of stacks last: paths prefer roots in that order. Once
     * the paths are found, the roots reach every object. */
    graph_root *roots;
    size_t root_count, named_roots, sure_roots;
} heap_graph;

/* By object. The number after the last object's stands for all the roots together. */
typedef struct {
    uint32_t *parents; /* on its shortest path */
    bool *is_tangled;  /* it is at either end of a reference that the tree lacks */
} graph_tree;

static inline uint32_t graph_step_of(const heap_graph *graph, uint32_t object) {
    return graph->labels[object] & ~REACHED;
}

static inline uint64_t graph_size_of(const heap_graph *graph, uint32_t object) {
    uint32_t size = graph->sizes[object];
    return size < HUGE_SIZE ? size : graph->huge_sizes.items[size - HUGE_SIZE];
}

uint32_t graph_add_huge_size(heap_graph *graph, uint64_t size);

/* What `sizes` has for an object of that size. */
static inline uint32_t graph_pack_size(heap_graph *graph, uint64_t size) {
    return size < HUGE_SIZE ? (uint32_t)size : graph_add_huge_size(graph, size);
}

void graph_tree_free(graph_tree *tree);
void graph_free(heap_graph *graph);

/* A big_array of zeros, with room for two more than `count`. */
uint32_t *graph_numbers(const heap_graph *graph, size_t count) __attribute__((returns_nonnull));
