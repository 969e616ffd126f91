#include "tui/chart.h"

#include "analysis/axis.h"
#include "base/text.h"

#include <math.h>

enum {
    BRAILLE = 0x2800,
    FULL_BLOCK = 0x2588,
    /* A threshold more than this many times the curves' peak would flatten them. */
    NEAR_LEVEL = 3,
};

/* A label names the middle of its row, where its tick is, and the axis is a row too. */
typedef struct {
    frame *screen;
    area plot;
    time_grid grid;
    value_axis axis;
    int rows_per_step;
    int label_width;
} canvas;

static cell_style style_of(curve_shape shape) {
    return (cell_style)(STYLE_FIRST_CURVE + shape);
}

/* In rows above the plot's lower edge. */
static double height_of(const canvas *on, double value) {
    return (value - on->axis.low) / on->axis.step * on->rows_per_step - 0.5;
}

static double height_within(const canvas *on, double value) {
    return fmin(fmax(height_of(on, value), 0), on->plot.height - 0.01);
}

static int row_of(const canvas *on, double value) {
    return on->plot.top + on->plot.height - 1 - (int)height_within(on, value);
}

static void find_range(const canvas *on, const chart *content, double *least, double *most) {
    *least = INFINITY;
    *most = -INFINITY;
    for (curve_shape shape = 0; shape < CURVE_SHAPES; shape++) {
        int64_t from_ns =
            on->grid.end_ns - on->grid.columns * on->grid.column_ns - on->grid.hold_ns;
        history_point all = content->curves[shape]
                                ? value_history_between(content->curves[shape], from_ns, INT64_MAX)
                                : (history_point){0};
        *least = all.count ? fmin(*least, all.least) : *least;
        *most = all.count ? fmax(*most, all.most) : *most;
    }
    if (*least > *most)
        *least = *most = 0;
    if (!content->floats || *least < *most / 2 || *least == *most)
        *least = fmin(*least, 0);
    double peak = *most;
    for (size_t i = 0; i < content->level_count; i++)
        if (content->levels[i].value <= NEAR_LEVEL * peak)
            *most = fmax(*most, content->levels[i].value);
}

/* Of the axes whose ticks fall on whole rows, the one that leaves the least room unused. */
static void choose_axis(canvas *on, const chart *content) {
    double least = 0;
    double most = 0;
    find_range(on, content, &least, &most);
    axis_unit unit = unit_is_bytes(content->unit)                          ? AXIS_SIZE
                     : strcmp(content->unit, "B/s") == 0                   ? AXIS_SIZE_RATE
                     : strcmp(content->unit, "%") == 0 || most - least < 5 ? AXIS_PERCENT
                                                                           : AXIS_COUNT;
    double best_top = INFINITY;
    for (int steps = 2; steps == 2 || (steps <= on->plot.height / 2 + 1 && steps <= 8); steps++) {
        value_axis axis = axis_of_values(unit, least, most, (size_t)steps);
        double used_steps =
            most > axis.low ? fmax((most - axis.low) / axis.step, 1) : (double)axis.steps;
        double rows = fmax(floor((on->plot.height + 0.5) / used_steps), 1);
        double top = axis.low + axis.step * (on->plot.height + 0.5) / rows;
        /* A second label is worth some room. */
        double waste = 2 * on->rows_per_step > on->plot.height ? 1.4 : 1.1;
        if (steps == 2 || (rows >= 2 && top - axis.low <= waste * (best_top - axis.low))) {
            on->axis = axis;
            on->rows_per_step = (int)rows;
            best_top = fmin(top, best_top);
        }
    }
}

static void draw_value_axis(const canvas *on, const chart *content) {
    area labels = {on->plot.top, on->plot.left - on->label_width - 2, on->plot.height + 1,
                   on->label_width + 2};
    for (int up = 0; up <= on->plot.height; up++) {
        bool is_tick = up % on->rows_per_step == 0;
        short_text label =
            is_tick ? axis_label(&on->axis, (size_t)(up / on->rows_per_step)) : (short_text){""};
        if (is_tick && on->axis.unit == AXIS_PERCENT && strcmp(content->unit, "%") != 0)
            label = format_grouped(axis_tick(&on->axis, (size_t)(up / on->rows_per_step)));
        pen at = pen_at(on->screen, labels, on->plot.height - up);
        pen_right(&at, on->label_width, STYLE_FAINT, label.text);
        at.column++;
        pen_glyph(&at, !up ? 0x2514 : is_tick ? 0x2524 : 0x2502, is_tick ? '+' : '|', STYLE_FAINT);
    }
}

static void draw_time_axis(const canvas *on, const chart *content) {
    int axis_row = on->plot.top + on->plot.height;
    for (int column = 0; column < on->plot.width; column++)
        frame_set(on->screen, axis_row, on->plot.left + column, 0x2500, '-', STYLE_FAINT);
    int parts = on->plot.width >= 48 ? 4 : on->plot.width >= 24 ? 2 : 1;
    pen at = pen_at(on->screen, (area){axis_row + 1, on->plot.left, 1, on->plot.width}, 0);
    pen_at_end(&at, STYLE_FAINT, content->known->past->exited ? "exit" : "now");
    for (int part = 0; part < parts; part++) {
        short_text back = format_duration(content->window_s * (parts - part) / parts);
        at.column =
            on->plot.left + on->plot.width * part / parts - (part ? (int)strlen(back.text) / 2 : 0);
        pen_printf(&at, STYLE_FAINT, "-%s", back.text);
    }
}

static void draw_area(const canvas *on, const value_history *values) {
    for (int column = 0; column < on->plot.width; column++) {
        history_point point = time_grid_point(&on->grid, values, column);
        int eighths = point.count ? (int)fmax(round(height_within(on, point.most) * 8), 1) : 0;
        for (int row = on->plot.top + on->plot.height - 1; eighths > 0; row--, eighths -= 8)
            frame_set(on->screen, row, on->plot.left + column,
                      (uint32_t)(0x2580 + (eighths < 8 ? eighths : 8)),
                      "___ooo###"[eighths < 8 ? eighths : 8], style_of(CURVE_AREA));
    }
}

static bool is_area(const canvas *on, int row, int column) {
    return frame_get(on->screen, row, column).style == style_of(CURVE_AREA);
}

/* The line is drawn behind the filled area. */
static void draw_line(const canvas *on, const value_history *values) {
    int before = -1;
    for (int column = on->plot.left; column < on->plot.left + on->plot.width; column++) {
        history_point point = time_grid_point(&on->grid, values, column - on->plot.left);
        int now = point.count ? row_of(on, point.most) : -1;
        before = before < 0 ? now : before;
        int upper = now < before ? now : before;
        int lower = now < before ? before : now;
        for (int row = upper; row <= lower && point.count; row++) {
            uint32_t glyph = upper == lower ? 0x2500
                             : row == upper ? (now == upper ? 0x256d : 0x256e)
                             : row == lower ? (now == upper ? 0x256f : 0x2570)
                                            : 0x2502;
            if (!is_area(on, row, column))
                frame_set(on->screen, row, column, glyph, row == now ? '-' : ' ',
                          style_of(CURVE_LINE));
        }
        before = now;
    }
}

/* Braille has four heights to a row. Where the curve is inside the area, it is put just over it. */
static void draw_dots(const canvas *on, const value_history *values, const value_history *below) {
    static const uint32_t pairs[] = {0xc0, 0x24, 0x12, 0x09};
    for (int column = 0; column < on->plot.width; column++) {
        history_point point = time_grid_point(&on->grid, values, column);
        if (!point.count)
            continue;
        int dot = (int)(height_within(on, point.most) * 4);
        int row = on->plot.top + on->plot.height - 1 - dot / 4;
        if (below && row > on->plot.top && is_area(on, row, on->plot.left + column) &&
            point.most >= time_grid_point(&on->grid, below, column).most) {
            row--;
            dot = 0;
        }
        frame_set(on->screen, row, on->plot.left + column, BRAILLE + pairs[dot % 4], '*',
                  style_of(CURVE_DOTS));
    }
}

/* A threshold that is off the scale runs along the top, with an arrow. */
static void draw_level(const canvas *on, const chart_level *level) {
    int row = row_of(on, level->value);
    int end = on->plot.left + on->plot.width;
    bool is_above = height_of(on, level->value) > on->plot.height;
    pen at = {on->screen, row, on->plot.left + 1, on->plot.left + on->plot.width * 3 / 4};
    for (int column = on->plot.left; column < end; column++) {
        cell there = frame_get(on->screen, row, column);
        if (there.style == STYLE_ALERT && there.glyph != 0x254c && there.glyph != '=')
            at.column = column + 2;
        else if (there.glyph == ' ' || there.glyph == '#')
            frame_set(on->screen, row, column, 0x254c, '=', STYLE_ALERT);
        else if (there.glyph == FULL_BLOCK)
            frame_set(on->screen, row, column, 0x254c, '=', STYLE_IN_FIRST_CURVE);
    }
    pen_printf(&at, STYLE_ALERT, " %s%s ",
               !is_above             ? ""
               : on->screen->unicode ? "\u2191 "
                                     : "^ ",
               level->label);
}

/* The top row shows one threshold: the lowest of those that lie on it or above it. */
static void draw_levels(const canvas *on, const chart *content) {
    const chart_level *top = NULL;
    for (const chart_level *level = content->levels; level < content->levels + content->level_count;
         level++) {
        if (row_of(on, level->value) > on->plot.top)
            draw_level(on, level);
        else if (!top || level->value < top->value)
            top = level;
    }
    if (top)
        draw_level(on, top);
}

static void mark(const canvas *on, int64_t time_ns, uint32_t glyph, char ascii, cell_style style) {
    int column = time_grid_column(&on->grid, time_ns);
    if (column >= 0)
        frame_set(on->screen, on->plot.top + on->plot.height, on->plot.left + column, glyph, ascii,
                  style);
}

/* Rarer kinds of mark are drawn last, so they cover the others. */
static void draw_marks(const canvas *on, const history *past) {
    for (size_t i = 0; i < past->gc_after.count; i++)
        mark(on, past->gc_after.items[i].last_ns, 0x2534, '\'', STYLE_FAINT);
    for (size_t i = 0; i < past->gen2_live.count; i++)
        mark(on, past->gen2_live.items[i].last_ns, 0x25b2, '^', STYLE_PLAIN);
    for (size_t i = 0; i < past->mark_count; i++)
        if (past->marks[i].kind == EVENT_CAPTURED)
            mark(on, past->marks[i].time.steady_ns, 'D', 'D', STYLE_ALERT);
}

void chart_draw(frame *screen, area part, const chart *content) {
    int labels = unit_is_bytes(content->unit) ? 8 : strcmp(content->unit, "%") == 0 ? 5 : 10;
    canvas on = {
        .screen = screen,
        .label_width = labels,
        .plot = {part.top, part.left + labels + 2, part.height - 2, part.width - labels - 2}};
    if (part.height < CHART_MIN_HEIGHT || on.plot.width < 4)
        return;
    on.grid = time_grid_of(content->known->now.steady_ns, content->window_s,
                           content->known->interval_s, on.plot.width);
    choose_axis(&on, content);
    draw_value_axis(&on, content);
    draw_time_axis(&on, content);
    if (content->curves[CURVE_AREA])
        draw_area(&on, content->curves[CURVE_AREA]);
    if (content->curves[CURVE_LINE])
        draw_line(&on, content->curves[CURVE_LINE]);
    if (content->curves[CURVE_DOTS])
        draw_dots(&on, content->curves[CURVE_DOTS], content->curves[CURVE_AREA]);
    draw_levels(&on, content);
    if (content->has_marks)
        draw_marks(&on, content->known->past);
}

void pen_curve_key(pen *at, curve_shape shape) {
    static const uint32_t glyphs[] = {0x2586, 0x2500, BRAILLE + 0x24};
    pen_glyph(at, glyphs[shape], "#-*"[shape], style_of(shape));
    pen_text(at, STYLE_PLAIN, " ");
}

void pen_marks_key(pen *at) {
    pen_at_end(at, STYLE_FAINT,
               at->screen->unicode ? "\u2534 GC  \u25b2 gen 2  D dump" : "' GC  ^ gen 2  D dump");
}
