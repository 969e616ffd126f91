/* The time axis that all charts share, and the rules and captures that are marked on it. */
#pragma once

#include "analysis/axis.h"
#include "base/buffer.h"
#include "counters/history.h"

/* Curves are drawn in a box of this size, which is then stretched to fit. The script reads values
 * back from their points, hence the fine height. */
#define PLOT_WIDTH 10000
#define PLOT_HEIGHT 100000

typedef struct {
    const history *past;
    double from_ns, to_ns; /* doubles, since the difference could overflow an int64 */
    int64_t from_ms, to_ms;
    time_axis ticks;
} timeline;

timeline timeline_of(const history *past);
/* From 0 to PLOT_WIDTH. */
int timeline_x(const timeline *times, int64_t steady_ns);
/* 2026-01-31 09:30:15, in UTC. */
short_text timeline_date(const timeline *times, int64_t steady_ns);
/* The same, but without the day if all is on one. */
short_text timeline_time(const timeline *times, int64_t steady_ns);

/* Opens a chart's SVG. Positions in it are percentages, so that its text keeps its size. */
void timeline_begin_chart(buffer *out, const timeline *times, const char *size, const char *title);
/* Opens the stretched box, inside a chart. */
void timeline_begin_curves(buffer *out);
/* Draws the marks over the curves, and closes both. */
void timeline_end_chart(buffer *out, const timeline *times);

/* The table of the marks; nothing if there are none. */
void timeline_add_mark_list(buffer *out, const timeline *times);
