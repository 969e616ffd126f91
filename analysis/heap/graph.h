/* The objects of a heap and their references, in flat arrays. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define NO_OBJECT UINT32_MAX

typedef struct {
    uint32_t object;
    uint32_t name; /* a place in the summary's `root_names` */
} graph_root;

/* Object i refers to targets[first_target[i]] up to, but not with, targets[first_target[i + 1]]. */
typedef struct {
    uint32_t count;
    uint32_t *types;
    uint64_t *sizes;
    uint32_t *first_target, *targets;
    uint32_t *fields; /* beside `targets`, as in heap_step; NULL if the source gave none */
    /* The first `named_roots` are static fields, which paths prefer to any other root. Together
     * the roots reach every object. */
    graph_root *roots;
    size_t root_count, named_roots;
} heap_graph;

/* Gives a root called `name` to each object that none reaches. */
void graph_adopt_orphans(heap_graph *graph, uint32_t name);
void graph_free(heap_graph *graph);

/* Not zeroed, so that pages cost nothing until they are used. */
uint32_t *graph_numbers(size_t count) __attribute__((returns_nonnull));
uint32_t *graph_zeros(size_t count) __attribute__((returns_nonnull));
void *graph_resize(void *items, size_t count, size_t item_size) __attribute__((returns_nonnull));
