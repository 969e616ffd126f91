/* The GC's heap, object by object: dead ones and free space too. */
#pragma once

#include "memory/clr/objects.h"

/* What a walk could not read. All zero for a whole one. */
typedef struct {
    uint64_t bytes;         /* of all regions, read or not */
    uint64_t missing_bytes; /* that the image lacks */
    uint64_t broken_bytes;  /* skipped, because no object began where one should */
    bool lacks_regions;     /* the GC's lists could not be followed, so `bytes` is too low */
} clr_walk_result;

/* `size` is as clr_object_size gives it. False ends the walk. */
typedef bool (*clr_object_visitor)(void *context, clr_object object, uint64_t size);

/* In order of address. */
clr_walk_result clr_walk_heap(clr_runtime *clr, clr_object_visitor visit, void *context);
/* Appends why the walk's figures are too low, if they may be, and returns whether it did. */
bool clr_add_walk_shortfall(buffer *out, const clr_runtime *clr, const clr_walk_result *walk);

typedef struct {
    uint64_t start, end;
} clr_region;

typedef struct {
    clr_region *items;
    size_t count, capacity;
    bool is_whole;
} clr_region_list;

/* The parts that hold objects, by address and without overlaps. The caller frees `items`. */
clr_region_list clr_regions(clr_runtime *clr);

#define CLR_GENERATION_COUNT 5
#define CLR_FIRST_MEASURED_MAJOR 8

typedef struct {
    uint64_t in_use;                              /* as GC.GetTotalMemory has it */
    uint64_t of_generation[CLR_GENERATION_COUNT]; /* with free space: 0, 1, 2, large, pinned */
} clr_heap_sizes;

/* Whether we know where its GC counts free space. */
bool clr_can_measure_heap(clr_runtime *clr);
/* From the GC's lists alone. False if they do not add up, as while it changes them. */
bool clr_measure_heap(clr_runtime *clr, clr_heap_sizes *sizes);

/* The objects that await their finalizer. */
void clr_each_finalizable(clr_runtime *clr, void (*visit)(void *context, uint64_t object),
                          void *context);
