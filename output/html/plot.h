/* One value_history as SVG paths, of a size that does not grow with the value_history. */
#pragma once

#include "output/html/timeline.h"

typedef struct {
    const char *label;
    const char *pen; /* its class in the style sheet */
    const value_history *values;
    bool as_dots; /* values at moments, with nothing between them */
} plot;

/* A line through the means, broken where samples are missing, over a band from the least to the
 * greatest value wherever one point stands for several. */
void plot_add(buffer *out, const plot *shown, const timeline *times, const value_axis *axis);
