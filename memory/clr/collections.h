/* The framework's collections, as a count and their items. */
#pragma once

#include "memory/clr/values.h"

typedef struct {
    const struct collection_shape *shape;
    clr_value store;
    const clr_type *base; /* the framework's class, from which the value's own may derive */
    uint64_t count;
    uint32_t parts; /* how many counts that is the sum of, as a measure of the work */
} item_source;

/* False for anything else, and for one whose fields are not the known ones. A delegate with several
 * targets is a collection of them. */
bool items_open(clr_runtime *clr, clr_value value, item_source *found);
/* Quicker, for another object of the type that is the `store` of `like`. */
item_source items_of_another(clr_runtime *clr, const item_source *like, uint64_t address);
bool items_have_keys(const item_source *collection);

typedef struct {
    void *context;
    /* False ends the walk. */
    bool (*visit)(void *context, clr_value key, clr_value item);
    uint64_t skipped;     /* how many to pass over first */
    uint64_t *steps_left; /* shared by all walks, since a damaged list may have no end */
} item_walk;

/* In the order of a foreach. */
void items_walk(clr_runtime *clr, const item_source *collection, item_walk walk);
