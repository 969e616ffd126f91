/* Round tick values for charts, and their labels. */
#pragma once

#include "base/format.h"

#include <stddef.h>

typedef enum {
    AXIS_SIZE,
    AXIS_SIZE_RATE,
    AXIS_COUNT,
    AXIS_PERCENT,
} axis_unit;

/* It has `steps + 1` ticks, from `low` to `high`, which is above `low`. */
typedef struct {
    axis_unit unit;
    double low, high, step;
    size_t steps;
} value_axis;

/* Covers [least, most] in at most `max_steps` (2 or more) steps of 1, 2, 2.5 or 5 times a power of
 * ten. Only percentages get steps below 1. Pass 0 as `least` to start there. NaN counts as 0, and
 * values are clamped to 1e18. */
value_axis axis_of_values(axis_unit unit, double least, double most, size_t max_steps);
double axis_tick(const value_axis *axis, size_t index);
/* From 0 at `low` to 1 at `high`, and never outside that. */
double axis_share(const value_axis *axis, double value);
/* All of an axis's labels have the same unit, and as many decimals as tell them apart. */
short_text axis_label(const value_axis *axis, size_t index);
/* Any value, for a legend. Sizes get `digits` significant ones. */
short_text axis_value_text(axis_unit unit, double value, int digits);

/* Tick `i` is at `first_ms + i * step_ms`, in Unix time. */
typedef struct {
    int64_t first_ms, step_ms;
    size_t count;
} time_axis;

/* The nearest time that a calendar can show: from 1970 to 9999. */
int64_t axis_calendar_ms(double unix_ms);
/* At most `max_ticks` (1 or more) round UTC times in [from_ms, to_ms], 1 s or more apart. */
time_axis axis_of_time(int64_t from_ms, int64_t to_ms, size_t max_ticks);
/* 09:30:15, 09:30, or Jan 31 at midnight. */
short_text axis_time_label(const time_axis *axis, size_t index);
