/* Which parts of a process go where in a core, and which of them must be copied while it stands
 * still. Pages that it has never touched stay holes in the file. */
#pragma once

#include "memory/image/stop.h"
#include "proc/maps.h"

#include <stdatomic.h>

typedef struct {
    uint64_t address, size;
    uint64_t offset; /* from the start of the first segment in the file */
    const maps_entry *mapping;
} core_part;

typedef struct {
    core_part *items;
    size_t count, capacity;
    uint64_t bytes;
} core_part_list;

typedef struct {
    maps_list maps;
    core_part_list segments;
    core_part_list changing;   /* the process's own pages */
    core_part_list unchanging; /* the pages of its code that are as their files have them */
} core_plan;

/* `threads` may be empty, for an estimate. Free the plan either way. */
bool core_plan_make(core_plan *plan, const process *target, const stopped_threads *threads,
                    const atomic_bool *is_cancelled, error *err);
void core_plan_free(core_plan *plan);
