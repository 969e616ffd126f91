#include "analysis/limits.h"

#include <math.h>

/* The GC's default in a container. */
#define GC_SHARE_OF_LIMIT 0.75
/* `memory` and the sizes are read at slightly different times. */
#define SHARE_TOLERANCE 0.02

static double latest(const history *past, vital_id id) {
    return value_history_latest(&past->vitals[id]);
}

/* Whether a cgroup sets the memory limit, rather than the size of the machine. */
static bool is_set_by_cgroup(const history *past) {
    return latest(past, VITAL_LIMIT) < 0.99 * past->map.limits.physical_memory;
}

double limit_of_gc(const history *past) {
    if (past->vitals[VITAL_HEAP_LIMIT].count || past->vitals[VITAL_MEMORY].count)
        return latest(past, VITAL_HEAP_LIMIT) > 0 ? latest(past, VITAL_HEAP_LIMIT) : NAN;
    /* A recording from before those vitals. */
    if (past->map.limits.gc_heap > 0)
        return past->map.limits.gc_heap;
    return is_set_by_cgroup(past) ? GC_SHARE_OF_LIMIT * latest(past, VITAL_LIMIT) : NAN;
}

static tightest_limit filled(limit_kind kind, double used, double bytes) {
    return (tightest_limit){kind, used / bytes, used, bytes};
}

/* The runtime's figures lag, so what the process has gained since may all be the heap's. */
static double most_heap(const history *past, double heap) {
    const value_history *sizes = &past->vitals[VITAL_HEAP];
    const history_point *then =
        sizes->count
            ? value_history_at(&past->vitals[VITAL_PRIVATE], sizes->items[sizes->count - 1].last_ns)
            : NULL;
    return fmax(heap, 0) + fmax(latest(past, VITAL_PRIVATE) - (then ? then->least : 0), 0);
}

tightest_limit limit_tightest(const history *past) {
    /* With no limit of its own, the cgroup may be the whole machine. */
    double used = fmax(latest(past, VITAL_USED),
                       is_set_by_cgroup(past) ? latest(past, VITAL_CONTAINER) : NAN);
    double heap = fmax(latest(past, VITAL_HEAP), latest(past, VITAL_HEAP_COMMITTED));
    tightest_limit own = filled(LIMIT_OF_MEMORY, used, latest(past, VITAL_LIMIT));
    tightest_limit gc = filled(LIMIT_OF_GC, heap, limit_of_gc(past));
    double share = latest(past, VITAL_MEMORY) / 100;
    if (isnan(share))
        return gc.share > own.share ? gc : own;

    /* `memory` does not say whose share it is, so it goes to the limit that can account for it. */
    double charged = latest(past, VITAL_CONTAINER) / own.bytes;
    double expected = is_set_by_cgroup(past) && !isnan(charged) ? charged : own.share;
    bool is_own = share <= expected * (1 + SHARE_TOLERANCE) ||
                  fabs(share - charged) <= share * SHARE_TOLERANCE;
    if (!is_own && share <= most_heap(past, heap) / gc.bytes + SHARE_TOLERANCE)
        return filled(LIMIT_OF_GC, share * gc.bytes, gc.bytes);
    if (is_own || share <= own.share + SHARE_TOLERANCE)
        return filled(LIMIT_OF_MEMORY, share * own.bytes, own.bytes);
    return (tightest_limit){LIMIT_OF_OTHER_CGROUP, share, NAN, NAN};
}

const char *limit_name(limit_kind kind) {
    static const char *const names[] = {[LIMIT_OF_MEMORY] = "memory limit",
                                        [LIMIT_OF_GC] = "GC's limit",
                                        [LIMIT_OF_OTHER_CGROUP] = "cgroup limit"};
    return names[kind];
}
