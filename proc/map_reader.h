/* Takes a memory map of a process. This blocks, and holds up the process's own calls to mmap. */
#pragma once

#include "proc/map_tally.h"
#include "proc/process.h"

#include <stdatomic.h>

typedef enum {
    MAP_TAKEN,
    MAP_MISSED,     /* the process is ending or its layout changing, or we gave up */
    MAP_UNREADABLE, /* errno has the cause */
} map_outcome;

/* Gives up soon after another thread sets `cancelled`. */
map_outcome map_read(const process *target, gc_layout *layout, const atomic_bool *cancelled,
                     memory_map *map);
