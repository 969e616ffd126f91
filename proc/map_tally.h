/* Sorts the mappings of one pass over smaps into the parts of a memory map. */
#pragma once

#include "proc/gc_range.h"
#include "proc/usage.h"

/* What is carried from one map of a process to the next. Starts zeroed. */
typedef struct {
    bool has_segments; /* known beforehand: there is no range to look for */
    address_range range;
    bool is_confirmed; /* by two passes, after which it is kept, since it never moves */
} gc_layout;

/* Regions came with .NET 7. A major version of 0 is an unknown one. */
static inline bool gc_has_segments(unsigned runtime_major) {
    return runtime_major > 0 && runtime_major < 7;
}

/* Set `layout` and zero the rest. */
typedef struct {
    gc_layout *layout;
    gc_search search;
    mapping previous;
    map_part previous_part;
    uint64_t bytes[MAP_PART_COUNT];
    uint64_t range_seen;
    /* The GC's side tables. */
    mapping last_reserve;
    uint64_t bytes_since_reserve, tables_end;
    bool in_code_area;
} map_tally;

/* The callback for a smaps_parser, with the tally as its context. */
void map_tally_add(void *context, const mapping *area);

/* Fills all of `map` but its limits. False if this pass has changed the layout, so that it takes
 * another to get the figures. */
bool map_tally_finish(map_tally *tally, memory_map *map);
