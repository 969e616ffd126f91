/* The values of one series over time, in bounded memory. When it is full, neighbouring points
 * merge, old ones sooner than new ones, and a merged point keeps its least and greatest value. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRACK_MIN_POINTS 16

typedef struct {
    int64_t first_ns, last_ns;
    float least, most, mean;
    uint32_t count; /* of the values that it stands for */
} track_point;

/* Zero is empty. Points are in order of time, and do not overlap. */
typedef struct {
    track_point *items;
    size_t count, capacity;
    double latest, least, most; /* exact, over all time; unset while it is empty */
    double thinned_by;
} track;

/* `value` is finite. A time before the last one counts as the last one. */
void track_add(track *values, size_t max_points, int64_t time_ns, double value);
track track_copy(const track *values);
void track_free(track *values);

/* All that reaches into [from_ns, to_ns) as one point, whose `count` is 0 if nothing does. */
track_point track_between(const track *values, int64_t from_ns, int64_t to_ns);
/* The last point that starts at or before `time_ns`; NULL if there is none. */
const track_point *track_at(const track *values, int64_t time_ns);
/* NaN while it is empty. */
double track_latest(const track *values);

static inline int64_t track_point_middle_ns(const track_point *point) {
    return point->first_ns + (point->last_ns - point->first_ns) / 2;
}
