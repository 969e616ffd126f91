#include "memory/clr/collections.h"

#include "base/memory.h"

#define MAX_LOCKS 4096

struct clr_collection {
    const char *type;
    const char *count, *less; /* fields; `count` is NULL for a count that is kept for each lock */
};

static const clr_collection collections[] = {
    {"System.Collections.Generic.List`1", "_size", NULL},
    {"System.Collections.Generic.Dictionary`2", "_count", "_freeCount"},
    {"System.Collections.Generic.HashSet`1", "_count", "_freeCount"},
    {"System.Collections.Generic.Queue`1", "_size", NULL},
    {"System.Collections.Generic.Stack`1", "_size", NULL},
    {"System.Collections.Generic.LinkedList`1", "count", NULL},
    {"System.Collections.Generic.SortedSet`1", "count", NULL},
    {"System.Collections.Generic.SortedList`2", "_size", NULL},
    {"System.Collections.Generic.PriorityQueue`2", "_size", NULL},
    {"System.Collections.ArrayList", "_size", NULL},
    {"System.Collections.Hashtable", "_count", NULL},
    {"System.Collections.Concurrent.ConcurrentDictionary`2", NULL, NULL},
};

const clr_collection *clr_collection_of(clr_runtime *clr, const clr_type *type) {
    for (size_t i = 0; i < ARRAY_LEN(collections); i++)
        if (clr_type_is(clr, type, collections[i].type))
            return &collections[i];
    return NULL;
}

static int64_t count_by_locks(clr_runtime *clr, clr_object dictionary) {
    clr_object counts =
        clr_field_object(clr, clr_field_object(clr, dictionary, "_tables"), "_countPerLock");
    uint32_t locks = clr_object_length(clr, counts);
    int64_t count = 0;
    if (!locks || locks > MAX_LOCKS)
        return -1;
    for (uint32_t i = 0; i < locks; i++)
        count += image_u32(clr->space, clr_item_address(clr, counts, i));
    return count;
}

int64_t clr_collection_count(clr_runtime *clr, const clr_collection *kind, clr_object object) {
    if (!kind->count)
        return count_by_locks(clr, object);
    int64_t count = (int32_t)clr_field_integer(clr, object, kind->count, -1);
    return count - (kind->less ? (int32_t)clr_field_integer(clr, object, kind->less, 0) : 0);
}
