/* One measurement of a series. */
#pragma once

#include "base/clock.h"
#include "counters/series.h"

typedef struct {
    const series *series;
    moment time;
    double value;     /* always finite */
    double span_s;    /* for SERIES_INCREASE: over how long; above 0 */
    double total;     /* a Meter's counter so far; NaN for the rest */
    bool at_our_pace; /* the runtime ticks at our interval, though this tick may have been late */
    struct exception_report *exception; /* of SOURCE_EXCEPTIONS */
} sample;

typedef void (*sample_callback)(void *context, const sample *taken);

static inline sample sample_of_level(const series *measured, moment time, double value) {
    return (sample){.series = measured, .time = time, .value = value, .total = __builtin_nan("")};
}

/* A level as it is, and an increase per second. */
double sample_per_second(const sample *taken);

/* A level as it is, and an increase over one interval. At our own interval the increase is not
 * scaled, so that the samples add up to the total. At another client's interval it is scaled,
 * unless its span is within 5% of ours. */
double sample_per_interval(const sample *taken, double interval_s);
