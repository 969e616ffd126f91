/* A GC's limit, and where it keeps the memory that counts against it, as seen from outside. */
#pragma once

#include "proc/cgroup.h"
#include "proc/usage.h"

typedef struct {
    gc_limit limit;
    bool has_segments;
    bool is_surely_unlimited;
    address_range heap; /* looked for only under a limit; empty if it was not found */
} gc_extent;

/* Neither changes once the GC has started. A major version of 0 is an unknown one. Blocks. */
gc_extent gc_extent_read(const process *target, const cgroup *group, unsigned runtime_major);

typedef struct {
    double committed; /* by the GC, in bytes: garbage and free space too; NaN without a `heap` */
    double mappings;  /* of the whole process */
} mapping_count;

/* One pass over /proc/PID/maps. Both are NaN if that cannot be read. */
mapping_count gc_extent_count(const gc_extent *extent, const process *target);

/* The limit that a GC with regions has, going by the length of its range. */
double gc_limit_from_range(double length, unsigned runtime_major, double physical);
