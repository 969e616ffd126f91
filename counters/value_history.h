/* The values of one series over time, in bounded memory. When it is full, neighbouring points
 * merge, old ones sooner than new ones, and a merged point keeps its least and greatest value. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define VALUE_HISTORY_MIN_POINTS 16

typedef struct {
    int64_t first_ns, last_ns;
    float least, most, mean;
    uint32_t count; /* how many values were merged into it */
} history_point;

/* Zero is empty. Points are in order of time, and do not overlap. */
typedef struct {
    history_point *items;
    size_t count, capacity;
    double latest, least, most; /* exact, over all time; unset while it is empty */
    double thinned_by;
} value_history;

/* `value` is finite. A time before the last one counts as the last one. */
void value_history_add(value_history *values, size_t max_points, int64_t time_ns, double value);
value_history value_history_copy(const value_history *values);
void value_history_free(value_history *values);

/* The points that overlap [from_ns, to_ns), merged into one. Its `count` is 0 if there are none. */
history_point value_history_between(const value_history *values, int64_t from_ns, int64_t to_ns);
/* The last point that starts at or before `time_ns`; NULL if there is none. */
const history_point *value_history_at(const value_history *values, int64_t time_ns);
/* NaN while it is empty. */
double value_history_latest(const value_history *values);
