/* A method's GCInfo, for x86-64: which registers and words of its frame hold references at each
 * point of its code. */
#pragma once

#include "base/cursor.h"

#define GC_INFO_MAX_SLOTS 65536

typedef enum {
    SLOT_FROM_CALLER_SP,
    SLOT_FROM_SP,
    SLOT_FROM_FP,
    SLOT_IN_REGISTER,
} gc_slot_base;

typedef struct {
    gc_slot_base base;
    int32_t offset; /* or the register's number */
} gc_slot;

typedef struct {
    int major;       /* of the runtime */
    uint32_t offset; /* from the method's start: of a return address, unless `is_interrupted` */
    bool is_interrupted;
} gc_point;

typedef struct {
    gc_slot *items;
    size_t count, capacity;
    uint64_t budget; /* of reads, over all calls */
} gc_slot_list;

/* Replaces the list with the live slots. False if the method has no record of that point, as in a
 * prologue, or if the bytes are damaged. */
bool gc_info_find_live(span info, gc_point point, gc_slot_list *live);
