/* The result of analysing a heap: its types, what holds most, and the paths from the roots. */
#pragma once

#include "analysis/interned.h"
#include "base/buffer.h"

#define HEAP_DOMINATORS 10
#define HEAP_HOLDERS 10
#define NO_FIELD 0
/* The name of a delegate's reference to its target is this and the method. */
#define HEAP_CALLS "calls "

typedef enum {
    ROOT_HANDLE,
    ROOT_PINNED,
    ROOT_STACK,
    ROOT_FINALIZER,
    ROOT_RUNTIME,
    ROOT_UNKNOWN,
    ROOT_STACK_WORD, /* found by scanning a stack, so it may be stale */
    ROOT_STATIC,     /* last, because each of these has a name of its own */
} root_kind;

typedef struct {
    root_kind kind;
    char *name;          /* "static field Cache", "thread stack"... */
    char *owner, *field; /* of a static, as far as they are known; else NULL */
    bool is_per_thread;
    bool may_be_own; /* a static that is not known to be the framework's */
} heap_root;

/* Names are the target's text. */
typedef struct {
    char *name;      /* as C# writes it: List<Order>. With namespaces if that is ambiguous */
    char *full_name; /* always with them */
    char *bare_name; /* the full name without its outer types; NULL if it has none */
    unsigned traits; /* as in type_traits.h */
    uint64_t count, bytes;
    uint64_t retained; /* what would be freed with all its instances; 0 without the graph */
    int64_t count_delta, bytes_delta;
    uint32_t id; /* its own, whatever the order */
} heap_type;

/* A path from a root, by types and fields. It stands for every object that is reached this way. */
typedef struct {
    uint32_t parent;     /* the step before; its own place in a root */
    uint32_t label;      /* a type's id; in a root, a place in `roots` */
    unsigned field : 29; /* that leads here: a number in `field_names` plus 1, or NO_FIELD */
    bool repeats : 1;    /* as in a linked list */
    bool is_cut : 1;     /* steps after it may be left out */
    bool has_items : 1;  /* its objects are collections whose source gave their counts */
    uint32_t count;
    uint64_t bytes, items;
    uint64_t bytes_beyond; /* with all the paths that go on from here */
    uint64_t retained;
} heap_step;

/* One object, and all that would be freed with it. */
typedef struct {
    uint32_t step; /* its path */
    uint64_t retained, objects;
} heap_dominator;

/* A field, a static or another root, and the objects that it holds. Each object has one holder. */
typedef struct {
    uint32_t step;    /* of the field's value */
    uint32_t biggest; /* the step that has most of its bytes */
    uint64_t bytes, objects;
} heap_holder;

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
    uint64_t stack_word_objects, stack_word_bytes; /* that only a ROOT_STACK_WORD holds */

    heap_type *types; /* by retained size; with deltas, by growth */
    size_t type_count;
    uint32_t *type_places; /* by id */

    heap_step *steps;
    size_t step_count;
    heap_root *roots; /* each has the step of the same place */
    size_t root_count;
    interned field_names;
    heap_dominator dominators[HEAP_DOMINATORS];
    size_t dominator_count;
    heap_holder holders[HEAP_HOLDERS];
    size_t holder_count;
} heap_summary;

/* Accepts NULL. */
void heap_summary_free(heap_summary *summary);
void heap_summary_sort(heap_summary *summary);

/* Sets the deltas, adds the types that have gone, and orders by growth. A dump's types that a
 * snapshot cannot tell apart are compared together, and the biggest of them gets the change. */
void heap_summary_diff(heap_summary *summary, const heap_summary *older);

static inline const heap_type *heap_type_of(const heap_summary *summary, uint32_t id) {
    return &summary->types[summary->type_places[id]];
}
