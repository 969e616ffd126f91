/* Finds a sudden rise in a curve of sizes: a spike that came back, or a jump that has not. */
#pragma once

#include "analysis/curve.h"

typedef struct {
    enum {
        SPIKE_NONE, /* the other fields mean nothing */
        SPIKE_CAME_BACK,
        SPIKE_STAYED, /* a jump */
    } kind;
    int64_t from_ns, peak_ns, to_ns; /* before the rise, at its top, and after it */
    double base, peak;
} spike;

spike spike_detect(const curve *line);
