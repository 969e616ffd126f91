/* A working copy of one or more value histories, and outlier-proof statistics over it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t time_ns;
    double least, most;
} curve_point;

/* In order of time. Zero is empty. */
typedef struct {
    curve_point *items;
    size_t count, capacity;
} curve;

/* `time_ns` may not be before the last point's. */
void curve_add(curve *line, int64_t time_ns, double least, double most);
/* The points from `from_ns` on. They are borrowed from `line`, and must not be freed. */
curve curve_since(const curve *line, int64_t from_ns);
void curve_mix(curve *line, const curve *other);
void curve_free(curve *line);

/* The floor: at each point, the lowest value from there to the end. It never falls, and neither the
 * GC's saw-tooth nor a spike makes it rise. */
curve curve_floor(const curve *line);
/* Lifts each point that is lower than both of its neighbours. */
void curve_lift_dips(curve *line);

/* Each of these gives NaN where there is no point. */
/* `least` at that time, interpolated between the points on either side. */
double curve_at(const curve *line, int64_t time_ns);
double curve_peak(const curve *line, int64_t from_ns, int64_t to_ns);
/* Weighted by time, not by points: the median of the peaks of equal slices of the time. */
double curve_median(const curve *line, int64_t from_ns, int64_t to_ns);
/* The median distance of those slices from `middle`. */
double curve_spread(const curve *line, double middle);
/* Per second: the median of the slopes between all pairs of evenly spaced values (Theil-Sen). */
double curve_slope(const curve *line, int64_t from_ns, int64_t to_ns);

/* The largest drop from any point to a later one; 0 if the line never falls. */
double curve_largest_fall(const curve *line);

/* Both are 0 while it is empty. */
int64_t curve_start_ns(const curve *line);
int64_t curve_end_ns(const curve *line);

/* For qsort. */
int compare_doubles(const void *left, const void *right);

static inline int64_t time_between(int64_t from_ns, int64_t to_ns, double share) {
    return from_ns + (int64_t)((double)(to_ns - from_ns) * share);
}
