/* Gives each reachable string one holder that a person can act on. A field that refers to it comes
 * first. Else it is the field that holds the outermost of the collections in which it lies. */
#pragma once

#include "memory/clr/reachable.h"

typedef enum {
    HELD_DIRECTLY,
    HELD_AS_ITEM,
    HELD_AS_KEY,
} holding_way;

typedef struct {
    const clr_field *field; /* NULL for a root that is no static */
    clr_root_kind root;
    holding_way way;
} string_holder;

typedef void (*holder_visitor)(void *context, uint64_t string, string_holder holder);

/* At most once for each string. It takes 1/128 of the heap's size. */
void string_holders_find(clr_runtime *clr, const clr_reachable *reachable, holder_visitor visit,
                         void *context);
/* The caller frees it. */
char *string_holder_name(clr_runtime *clr, string_holder holder);
