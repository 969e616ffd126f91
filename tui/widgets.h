/* Small things that several tabs draw. */
#pragma once

#include "base/format.h"
#include "counters/value_history.h"
#include "tui/frame.h"

/* A stretch of time cut into columns, whose edges stay put while it moves on. */
typedef struct {
    int64_t end_ns, column_ns;
    int columns;
    int64_t hold_ns; /* a longer time between two values is a gap */
} time_grid;

time_grid time_grid_of(int64_t now_ns, double window_s, double interval_s, int columns);
/* Its `count` is 0 where nothing is known. */
history_point time_grid_point(const time_grid *grid, const value_history *values, int column);
/* Negative for a time before the grid. */
int time_grid_column(const time_grid *grid, int64_t time_ns);

/* `share` is from 0 to 1. With `shows_rest`, the empty part is drawn too. */
void pen_bar(pen *at, int width, double share, bool shows_rest, cell_style style);
/* Scaled from the least value to the greatest; with `from_zero`, from 0. */
void pen_sparkline(pen *at, const time_grid *grid, const value_history *values, bool from_zero,
                   cell_style style);

/* Returns how many lines it takes, also past the area. */
int draw_wrapped(frame *screen, area part, int line, cell_style style, const char *printable);

/* At most 9 columns, formatted by unit: 56.6 MB, 12.5%, 1,234 or 12.3 M. "-" for NaN. */
short_text brief_value(double value, const char *unit);
bool unit_is_bytes(const char *unit);
/* 09:30:15, in UTC. */
short_text time_of_day(int64_t unix_ms);
