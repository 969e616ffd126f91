/* The shape of a curve's floor over time: is it a slope, and does it go on? */
#pragma once

#include "analysis/curve.h"

/* No trend is told from less. */
#define TREND_MIN_SECONDS 8
#define TREND_MIN_POINTS 5

typedef enum {
    TREND_FLAT,    /* it has not grown by as much as counts */
    TREND_SETTLED, /* it grew, in a jump or on a slope, and no longer does */
    TREND_UNCLEAR, /* it still grows, but ever more slowly, in a few steps or only of late */
    TREND_RISING,
} trend_shape;

typedef struct {
    trend_shape shape;
    bool has_stopped;       /* for twice as long as it ever paused while it grew */
    bool is_new;            /* unclear because it has only just begun */
    int64_t from_ns, to_ns; /* of the growth */
    double from, to;        /* the floor at those times */
    double rate;            /* per second */
} trend;

/* Growth below `counts_from` does not count. */
trend trend_of(const curve *line, double counts_from);
