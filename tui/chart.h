/* Curves over time, with a labelled axis. Each has a shape of its own, so none needs its colour. */
#pragma once

#include "tui/model.h"
#include "tui/widgets.h"

#define CHART_MAX_LEVELS 9
/* With the axis and its times. */
#define CHART_MIN_HEIGHT 4

typedef enum {
    CURVE_AREA,
    CURVE_LINE,
    CURVE_DOTS,
    CURVE_SHAPES,
} curve_shape;

typedef struct {
    double value;
    const char *label;
} chart_level;

typedef struct {
    const model *known;
    double window_s;
    const char *unit;
    const value_history *curves[CURVE_SHAPES]; /* NULL for none */
    bool floats;                               /* the axis need not start at 0 */
    bool has_marks;                            /* of GCs, rules and captures */
    chart_level levels[CHART_MAX_LEVELS];
    size_t level_count;
} chart;

void chart_draw(frame *screen, area part, const chart *content);
void pen_curve_key(pen *at, curve_shape shape);
/* At the pen's end, if there is room. */
void pen_marks_key(pen *at);
