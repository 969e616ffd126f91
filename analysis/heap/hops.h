/* A path as a person reads it: with the internals of collections folded away, and with the field
 * that holds what piles up and its owner picked out. */
#pragma once

#include "analysis/heap/paths.h"

typedef struct {
    const heap_step *step;
    enum {
        HOP_FIELD,
        HOP_ITEM,   /* of the collection before it */
        HOP_INSIDE, /* a part of that collection, at which the path ends */
    } kind;
    const heap_step *handlers; /* of a multicast delegate; else NULL */
} path_hop;

typedef struct {
    const heap_step *root;
    path_hop hops[HEAP_MAX_PATH + 1]; /* the first is the root's object */
    size_t count;
    size_t holder;   /* the value of the field to fix: most often a collection */
    bool has_owner;  /* the hop before `holder` has that field; a static has none */
    size_t start;    /* the hops before it are plumbing */
    bool is_service; /* `start` is one that dependency injection keeps */
} hop_list;

/* `step` is no root. Without `folds`, each step is a hop and none is plumbing. */
hop_list hops_of(const heap_summary *summary, uint32_t step, bool folds);

unsigned step_traits(const heap_summary *summary, const heap_step *step);
/* Whether the collection's type names that of its item. */
bool step_names_item(const heap_summary *summary, const heap_step *collection,
                     const heap_step *item);
