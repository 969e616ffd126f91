/* Turns the runtime's ticks into one sample per interval of ours. The runtime has one timer for
 * all its clients and the shortest interval wins; .NET Core 3.1 and 5 also tick twice at times. */
#pragma once

#include "counters/sample.h"

typedef struct accumulator accumulator;

typedef struct {
    double interval_s;
    accumulator *by_series;
    size_t capacity;
} resampler;

/* `weight` is how many measurements a level is the mean of. Returns true when an interval is
 * complete, and then `tick` has been rewritten to cover that whole interval. */
bool resampler_add(resampler *pace, sample *tick, double weight);
void resampler_free(resampler *pace);
