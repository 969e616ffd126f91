#include "counters/sample.h"

#include <float.h>
#include <math.h>

static double scaled(const sample *taken, double seconds) {
    return fmax(-DBL_MAX, fmin(DBL_MAX, taken->value / taken->span_s * seconds));
}

double sample_per_second(const sample *taken) {
    return taken->series->kind == SERIES_LEVEL ? taken->value : scaled(taken, 1);
}

double sample_per_interval(const sample *taken, double interval_s) {
    if (taken->series->kind == SERIES_LEVEL || taken->at_our_pace ||
        fabs(taken->span_s / interval_s - 1) <= 0.05)
        return taken->value;
    return scaled(taken, interval_s);
}
