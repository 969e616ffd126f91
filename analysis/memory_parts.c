#include "analysis/memory_parts.h"

#include <math.h>

const map_part_info map_parts[MAP_PART_COUNT] = {
    [MAP_GC_HEAP] = {"gc_heap", "GC heap"},  [MAP_CODE] = {"code", "JIT and loader"},
    [MAP_STACKS] = {"stacks", "Stacks"},     [MAP_NATIVE] = {"native", "Other native"},
    [MAP_FILES] = {"files", "Mapped files"},
};

static double vital_near(const history *past, vital_id id, int64_t time_ns) {
    const value_history *values = &past->vitals[id];
    const history_point *point = value_history_at(values, time_ns);
    return point ? point->mean : values->count ? values->items[0].mean : NAN;
}

memory_parts memory_parts_of(const history *past) {
    memory_parts parts = {.basis = PARTS_UNKNOWN};
    if (!past->map_time.steady_ns)
        return parts;
    for (map_part part = 0; part < MAP_PART_COUNT; part++) {
        parts.bytes[part] = fmax(past->map.bytes[part], 0);
        parts.total += parts.bytes[part];
    }
    parts.basis = PARTS_MEASURED;
    if (past->map.found_gc_heap)
        return parts;
    /* The committed size is as of the last GC, and the heap may have outgrown it since. */
    double heap = fmax(vital_near(past, VITAL_HEAP_COMMITTED, past->map_time.steady_ns),
                       vital_near(past, VITAL_HEAP, past->map_time.steady_ns));
    parts.basis = isnan(heap) ? PARTS_UNSPLIT : PARTS_ESTIMATED;
    parts.bytes[MAP_GC_HEAP] = fmin(fmax(heap, 0), parts.bytes[MAP_NATIVE]);
    parts.bytes[MAP_NATIVE] -= parts.bytes[MAP_GC_HEAP];
    return parts;
}

const char *memory_parts_caveat(const memory_parts *parts) {
    if (parts->basis == PARTS_ESTIMATED)
        return "This runtime's layout does not show the GC's range, so the GC heap is what the GC "
               "has committed, and other native memory is the rest.";
    if (parts->basis == PARTS_UNSPLIT)
        return "This runtime's layout does not show the GC's range and its counters were not read, "
               "so the GC heap counts as other native memory.";
    return NULL;
}
