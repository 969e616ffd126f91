/* The latest memory map, ready to show. If the GC's address range was not found, the GC's committed
 * size stands in for the GC heap. */
#pragma once

#include "counters/history.h"

typedef struct {
    double bytes[MAP_PART_COUNT];
    double total;
    enum {
        PARTS_UNKNOWN,   /* there is no map, and the rest is unset */
        PARTS_MEASURED,  /* all of it is from the map */
        PARTS_ESTIMATED, /* the GC heap is what it has committed, taken out of native memory */
        PARTS_UNSPLIT,   /* the GC heap is 0 here, and counts as native */
    } basis;
} memory_parts;

memory_parts memory_parts_of(const history *past);

typedef struct {
    const char *key; /* in JSON */
    const char *label;
} map_part_info;
extern const map_part_info map_parts[MAP_PART_COUNT];

/* A sentence on how the GC heap was estimated; NULL if it was measured or there is no map. */
const char *memory_parts_caveat(const memory_parts *parts);
