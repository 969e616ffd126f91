/* One chart of values over time, with its heading and its legend. */
#pragma once

#include "analysis/verdict.h"
#include "output/html/plot.h"

#define FIGURE_MAX_CURVES 7

/* Every text is our own, and is written as it is. */
typedef struct {
    const char *id, *title, *about;
    axis_unit unit;
    const char *size; /* tall, medium or short */
    /* If above 0, the axis starts near the least value instead of at 0, and spans this or more. */
    double least_range;
    plot curves[FIGURE_MAX_CURVES]; /* none is empty; the first is drawn on top */
    size_t curve_count;
    const value_history *limit, *gc_limit; /* may be NULL */
    const finding *seen;                   /* whose span is marked; may be NULL */
    const char *caveat;                    /* may be NULL */
} figure;

void figure_add(buffer *out, const figure *chart, const timeline *times);

/* A lane of marks for each generation. Some collection must have been seen. */
void figure_add_collections(buffer *out, const timeline *times);
