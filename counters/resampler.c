#include "counters/resampler.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

struct accumulator {
    double span_s;
    double sum;
    double weight;
    bool is_mean;   /* some tick had other than one measurement, so it is not a polled value */
    double ahead_s; /* how early the last sample was, so that the pace holds on average */
};

bool resampler_add(resampler *pace, sample *tick, double weight) {
    pace->by_series = array_reserve(pace->by_series, &pace->capacity, (size_t)tick->series->id + 1,
                                    sizeof *pace->by_series);
    accumulator *so_far = &pace->by_series[tick->series->id];
    bool is_level = tick->series->kind == SERIES_LEVEL;
    bool is_first = so_far->span_s == 0;
    so_far->span_s += tick->span_s;
    so_far->sum += is_level ? tick->value * weight : tick->value;
    so_far->weight += weight;
    so_far->is_mean |= weight != 1;

    double ahead_s = pace->interval_s + so_far->ahead_s - so_far->span_s;
    /* At our own interval, hold back only a doubled tick, not a short one after a late one. */
    bool is_early =
        tick->at_our_pace ? so_far->span_s < pace->interval_s / 10 : ahead_s > tick->span_s / 2;
    if (is_early || so_far->span_s <= 0)
        return false;
    if (!is_level)
        tick->value = so_far->sum;
    else if (!is_first && so_far->is_mean && so_far->weight > 0)
        tick->value = so_far->sum / so_far->weight;
    /* After a freeze, or where every tick is a sample, there is nothing to make up for. */
    bool keeps_pace = !tick->at_our_pace && tick->span_s < pace->interval_s * 0.9;
    tick->span_s = so_far->span_s;
    *so_far = (accumulator){.ahead_s = keeps_pace ? ahead_s : 0};
    return isfinite(tick->value);
}

void resampler_free(resampler *pace) {
    free(pace->by_series);
    pace->by_series = NULL;
    pace->capacity = 0;
}
