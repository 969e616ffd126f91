/* The result of analysing a heap: its types, what holds most, and the paths from the roots. */
#pragma once

#include "analysis/interned.h"
#include "base/buffer.h"

#define HEAP_DOMINATORS 10
#define NO_FIELD 0

/* Names are the target's text. */
typedef struct {
    char *name;      /* as C# writes it: List<Order>. With namespaces if that is ambiguous */
    char *full_name; /* always with them */
    uint64_t count, bytes;
    uint64_t retained; /* what would be freed with all its instances; 0 without the graph */
    int64_t count_delta, bytes_delta;
    uint32_t id; /* its own, whatever the order */
} heap_type;

/* A path from a root, by types and fields. It stands for every object that is reached this way. */
typedef struct {
    uint32_t parent;     /* the step before; its own place in a root */
    uint32_t label;      /* a type's id; in a root, a place in `root_names` */
    unsigned field : 30; /* that leads here: a number in `field_names` plus 1, or NO_FIELD */
    bool repeats : 1;    /* as in a linked list */
    bool is_cut : 1;     /* steps after it may be left out */
    uint32_t count;
    uint64_t bytes;
} heap_step;

/* One object, and all that would be freed with it. */
typedef struct {
    uint32_t step; /* its path */
    uint64_t retained, objects;
} heap_dominator;

/* Why a snapshot is incomplete. */
typedef enum {
    HEAP_WHOLE,
    HEAP_OVERFLOWED, /* the runtime's buffer */
    HEAP_CUT_SHORT,
    HEAP_INCONSISTENT,
} heap_gap;

typedef struct {
    bool complete;
    heap_gap gap;
    char shortfall[200]; /* the gap in words; empty if complete */
    bool has_graph, has_deltas;
    bool counts_all; /* dead objects and free space too */
    uint64_t objects, bytes;
    int64_t objects_delta, bytes_delta;

    heap_type *types; /* by retained size; with deltas, by growth */
    size_t type_count;
    uint32_t *type_places; /* by id */

    heap_step *steps;
    size_t step_count;
    char **root_names; /* "static field Cache", "stack"... */
    size_t root_count, first_static;
    interned field_names;
    heap_dominator dominators[HEAP_DOMINATORS];
    size_t dominator_count;
} heap_summary;

/* Accepts NULL. */
void heap_summary_free(heap_summary *summary);
void heap_summary_sort(heap_summary *summary);

/* Sets the deltas, adds the types that have gone, and orders by growth. */
void heap_summary_diff(heap_summary *summary, const heap_summary *older);

static inline const heap_type *heap_type_of(const heap_summary *summary, uint32_t id) {
    return &summary->types[summary->type_places[id]];
}
