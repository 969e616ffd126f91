#include "tui/widgets.h"

#include "base/clock.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>

enum {
    SQUARE = 0x25a0,
    SMALL_SQUARE = 0x25aa,
    LOWEST_BLOCK = 0x2581,
    MIDDLE_DOT = 0xb7,
};

time_grid time_grid_of(int64_t now_ns, double window_s, double interval_s, int columns) {
    int64_t column_ns = seconds_to_ns(window_s / fmax(columns, 1));
    return (time_grid){(now_ns / column_ns + 1) * column_ns, column_ns, columns,
                       seconds_to_ns(2.5 * interval_s)};
}

history_point time_grid_point(const time_grid *grid, const value_history *values, int column) {
    int64_t from_ns = grid->end_ns - (grid->columns - column) * grid->column_ns;
    history_point point = value_history_between(values, from_ns, from_ns + grid->column_ns);
    const history_point *before = point.count ? NULL : value_history_at(values, from_ns);
    if (!before || from_ns - before->last_ns > grid->hold_ns)
        return point;
    point = *before;
    const history_point *next = before + 1 < values->items + values->count ? before + 1 : NULL;
    if (next && next->first_ns - before->last_ns <= grid->hold_ns)
        point.most = (float)(point.most + ((double)next->most - point.most) *
                                              (double)(from_ns - before->last_ns) /
                                              (double)(next->first_ns - before->last_ns));
    return point;
}

int time_grid_column(const time_grid *grid, int64_t time_ns) {
    int64_t back = time_ns < grid->end_ns ? (grid->end_ns - 1 - time_ns) / grid->column_ns : 0;
    return back < grid->columns ? grid->columns - 1 - (int)back : -1;
}

/* A bar is lower than its row, so that the bars of two rows stay apart. */
void pen_bar(pen *at, int width, double share, bool shows_rest, cell_style style) {
    int halves = share > 0 ? (int)fmax(round(fmin(share, 1) * width * 2), 1) : 0;
    for (int i = 0; i < width; i++, halves -= 2) {
        if (halves > 0)
            pen_glyph(at, halves > 1 ? SQUARE : SMALL_SQUARE, halves > 1 ? '#' : '|', style);
        else
            pen_glyph(at, shows_rest ? MIDDLE_DOT : ' ', shows_rest ? '.' : ' ', STYLE_FAINT);
    }
}

void pen_sparkline(pen *at, const time_grid *grid, const value_history *values, bool from_zero,
                   cell_style style) {
    history_point all =
        value_history_between(values, grid->end_ns - grid->columns * grid->column_ns, INT64_MAX);
    double least = from_zero ? 0 : all.least;
    for (int column = 0; column < grid->columns; column++) {
        history_point point = time_grid_point(grid, values, column);
        /* The top eighth is left free, so that the sparklines of two rows stay apart. */
        double share = all.most > least ? (point.most - least) / (all.most - least) : 0;
        int level = (int)round(fmin(fmax(share, 0), 1) * 6);
        if (point.count)
            pen_glyph(at, (uint32_t)(LOWEST_BLOCK + level), "_.-=+*#"[level], style);
        else
            pen_glyph(at, ' ', ' ', STYLE_PLAIN);
    }
}

int draw_wrapped(frame *screen, area part, int line, cell_style style, const char *printable) {
    buffer text = {0};
    int count = 0;
    do {
        pen at = pen_at(screen, part, line + count++);
        frame_next_line(screen, &printable, part.width, &text);
        pen_text(&at, style, buffer_text(&text));
    } while (*printable);
    buffer_free(&text);
    return count;
}

bool unit_is_bytes(const char *unit) {
    return strcmp(unit, "B") == 0 || strcmp(unit, "By") == 0;
}

static short_text brief_number(double value) {
    short_text out;
    double size = fabs(value);
    if (size >= 1e15 || (size < 0.001 && size > 0)) {
        snprintf(out.text, sizeof out.text, "%.2g", value);
    } else if (size >= 999999.5) {
        int thousands = size >= 999.5e9 ? 4 : size >= 999.5e6 ? 3 : 2;
        snprintf(out.text, sizeof out.text, "%.3g %c", value / pow(1000, thousands),
                 "MGT"[thousands - 2]);
    } else {
        double scale = size >= 10000 ? 1 : size >= 100 ? 10 : size >= 1 ? 100 : 1000;
        out = format_grouped(round(value * scale) / scale);
    }
    return out;
}

short_text brief_value(double value, const char *unit) {
    short_text out = {"-"};
    if (!isfinite(value))
        return out;
    if (fabs(value) < 1e17 && (unit_is_bytes(unit) || strcmp(unit, "B/s") == 0))
        snprintf(out.text, sizeof out.text, "%.20s%s", format_size(value).text,
                 unit[1] == '/' ? "/s" : "");
    else if (strcmp(unit, "%") == 0 && fabs(value) < 1e5)
        snprintf(out.text, sizeof out.text, "%.*f%%", fabs(value) < 9.95, value);
    else
        out = brief_number(value);
    return out;
}

short_text time_of_day(int64_t unix_ms) {
    short_text out;
    snprintf(out.text, sizeof out.text, "%.8s", strchr(format_time_iso(unix_ms).text, 'T') + 1);
    return out;
}
