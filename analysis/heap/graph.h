/* The objects of a heap and their references, in flat arrays. */
#pragma once

#include "base/big_array.h"

#include <stddef.h>
#include <stdint.h>

#define NO_OBJECT UINT32_MAX

typedef struct {
    uint32_t object;
    uint32_t name; /* a place in the summary's `roots` */
} graph_root;

/* Object i refers to targets[first_target[i]] up to, but not with, targets[first_target[i + 1]]. */
typedef struct {
    const char *folder; /* as big_array.h takes it. `roots` is not such an array */
    uint32_t count;
    uint32_t *types;
    uint64_t *sizes;
    uint32_t *first_target, *targets;
    uint32_t *fields; /* beside `targets`, as in heap_step; NULL if the source gave none */
    /* Static fields come first, and words of stacks last: paths prefer roots in that order. Once
     * the paths are found, the roots reach every object. */
    graph_root *roots;
    size_t root_count, named_roots, sure_roots;
} heap_graph;

void graph_free(heap_graph *graph);

/* A big_array of zeros, with room for two more than `count`. */
uint32_t *graph_numbers(const heap_graph *graph, size_t count) __attribute__((returns_nonnull));
