/* The shape of a curve's floor over time: is it a slope, and does it go on? */
#pragma once

#include "analysis/curve.h"
#include "base/clock.h"

/* The least data from which a trend is judged. */
#define TREND_MIN_SECONDS 8
#define TREND_MIN_POINTS 5

/* In order of how much each looks like a leak. Callers compare by this order. */
typedef enum {
    TREND_FLAT,     /* the floor has not grown by enough to count */
    TREND_NO_SLOPE, /* it grew, but is on no slope now and has not been level for long */
    TREND_STOPPED,  /* it grew, and has been level for twice as long as it ever paused */
    TREND_UNCLEAR,  /* it still grows, but ever more slowly or in a few steps */
    TREND_NEW,      /* it began to climb too recently to judge */
    TREND_RISING,
} trend_shape;

typedef struct {
    trend_shape shape;
    int64_t from_ns, to_ns; /* of the growth */
    double from, to;        /* the floor at those times */
    double rate;            /* per second */
} trend;

/* Growth below `counts_from` does not count. */
trend trend_of(const curve *line, double counts_from);

static inline double trend_seconds(const trend *growth) {
    return ns_to_seconds(growth->to_ns - growth->from_ns);
}
