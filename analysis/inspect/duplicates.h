/* The strings that a heap has more than once. */
#pragma once

#include "base/buffer.h"

typedef struct {
    char *text; /* its start; the target's */
    uint64_t length, copies, wasted;
    uint64_t address; /* of one of the copies */
    bool is_cut;
    char *holder;  /* of the most copies, such as Order.Status or Cache.Items[*]; NULL if unknown */
    uint64_t held; /* how many that is */
} duplicate_string;

typedef struct {
    uint64_t strings, bytes;     /* all that are reachable */
    uint64_t duplicated, wasted; /* texts that have copies, and the bytes of all but one of each */
    duplicate_string *items;     /* the most wasteful first */
    size_t count;
    buffer shortfall; /* empty if nothing is missing */
} duplicate_list;

void duplicate_list_free(duplicate_list *list);
