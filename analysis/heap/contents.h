/* A heap as its source gave it, for storing. The builder lends it out before the analysis. */
#pragma once

#include "analysis/heap/graph.h"
#include "analysis/heap/summary.h"

typedef struct {
    uint64_t handle, module;
    char *name; /* in the runtime's syntax; NULL until the source gives it */
    uint64_t count, bytes;
} source_type;

/* As heap_builder_add_static took them. `owner` may be NULL. */
typedef struct {
    char *owner, *field;
} source_static;

typedef struct {
    uint32_t object, count;
} item_count;

typedef struct {
    const heap_graph *graph;   /* its labels are places in `types` */
    const uint64_t *addresses; /* by object */
    const source_type *types;
    size_t type_count;
    const source_static *statics; /* beside the summary's roots, from ROOT_STATIC on */
    const item_count *item_counts;
    size_t collections;
    const heap_summary *summary; /* so far it has the totals, roots, fields' names and gap */
} heap_contents;

/* Zero stores nothing. `store` is called once, on the thread that finishes the builder. */
typedef struct {
    void *context;
    void (*store)(void *context, const heap_contents *heap);
} heap_store;
