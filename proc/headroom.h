/* The limits that a process can hit, how near it is to each, and what it can still afford. */
#pragma once

#include "proc/gc_extent.h"

typedef enum {
    RESOURCE_GC_HEAP, /* what the GC has committed */
    RESOURCE_MEMORY,  /* of the tightest cgroup */
    RESOURCE_FDS,
    RESOURCE_THREADS,
    RESOURCE_MAPPINGS,
    RESOURCE_COUNT,
} resource;

/* What could not be read is NaN, and forbids nothing. */
typedef struct {
    gauge of[RESOURCE_COUNT];
} headroom;

headroom headroom_unknown(void);

/* These block. */
headroom headroom_read(const process *target, const gc_extent *gc);
/* Also finds `gc`. */
headroom headroom_read_with_gc(const process *target, unsigned runtime_major, gc_extent *gc);

/* What we may have a runtime do. */
typedef enum {
    WORK_QUESTION,
    WORK_COUNTERS, /* with GC events */
    WORK_METERS,   /* and those */
    WORK_TRACE,
    WORK_WALK,
    WORK_DUMP,
    WORK_PERF_MAP,
    WORK_KEEP_COUNTERS, /* that are open */
    WORK_KEEP_METERS,
    WORK_COUNT,
} work_kind;

/* Fails, and names the limit, unless the process can afford that and still go
 * on and exit. A capture's buffer and file come on top. */
bool headroom_allows(const headroom *room, work_kind work, error *err);

/* The same for WORK_QUESTION, reading only what that needs. */
bool headroom_allows_question(const process *target, error *err);

/* Whether some limit is so near that it is worth reading often. */
bool headroom_is_short(const headroom *room);

/* How much is used of the limit that is nearest, from 0 to 1 or more. */
double headroom_fullest_share(const headroom *room);
