#include "tui/table.h"

#include "base/format.h"
#include "counters/labels.h"

#include <math.h>
#include <stdio.h>

enum {
    INDENT = 4,
    TAG_INDENT = 8,
    MAX_TAGS = 8,
    MAX_TAG_WIDTH = 40,
    WHOLE_WIDTH = 15, /* 999,999,999,999 */
    FRACTION_WIDTH = 4,
    FIGURE_WIDTH = 1 + WHOLE_WIDTH + FRACTION_WIDTH,
    NARROW_FIGURE_WIDTH = 12,
    MAX_TABLE_WIDTH = 120, /* beyond this the eye loses the line between a name and its value */
};

typedef struct {
    buffer text;
    const char *keys[MAX_TAGS], *values[MAX_TAGS];
    size_t count;
} tag_list;

typedef struct {
    const view *state;
    frame *screen; /* NULL when only counting */
    size_t top, first, count;
    size_t line; /* of the whole table */
    size_t figure_width, names_end;
    buffer name;
} painter;

/* The runtime does not escape tags, so a comma counts only if a key seems to follow it. */
static void split_tags(tag_list *tags, const series *measured) {
    buffer_truncate(&tags->text, 0);
    label_add_tags(&tags->text, measured);
    tags->count = 0;
    /* An EventCounter's metadata is "k:v,k:v". */
    const char *stops = measured->source == SOURCE_EVENT_COUNTER ? ",:" : ",=";
    for (char *at = tags->text.size ? tags->text.data : NULL; at;) {
        char *equals = strchr(at, stops[1]);
        tags->keys[tags->count] = equals ? at : "";
        if (equals) {
            *equals = '\0';
            at = equals + 1;
        }
        tags->values[tags->count++] = at;
        at = tags->count < MAX_TAGS ? strchr(at, ',') : NULL;
        while (at && at[1 + strcspn(at + 1, stops)] != stops[1])
            at = strchr(at + 1, ',');
        if (at)
            *at++ = '\0';
    }
}

static const view_row *row_at(const view *state, size_t place) {
    return &state->rows[state->order.items[place]];
}

/* Takes the next line of the table, and says whether it is on screen, and where. */
static bool next_line(painter *paint, size_t *row) {
    size_t line = paint->line++;
    *row = paint->top + line - paint->first;
    return paint->screen && line >= paint->first && line < paint->first + paint->count;
}

static void put_figure(const painter *paint, size_t row, size_t column, double value) {
    if (isnan(value))
        return;
    short_text figure = format_grouped(value);
    /* A number cut short would read as a smaller one. */
    bool is_roomy = paint->figure_width == FIGURE_WIDTH;
    if (is_roomy ? strcspn(figure.text, ".") > WHOLE_WIDTH
                 : strlen(figure.text) >= NARROW_FIGURE_WIDTH)
        snprintf(figure.text, sizeof figure.text, "%.4g", value);
    size_t whole = strchr(figure.text, 'e') ? strlen(figure.text) : strcspn(figure.text, ".");
    size_t point = column + paint->figure_width;
    if (is_roomy)
        point -= FRACTION_WIDTH;
    else
        whole = strlen(figure.text);
    frame_put(paint->screen, row, point > column + whole ? point - whole : column + 1,
              paint->screen->width, figure.text);
}

static void put_figures(const painter *paint, size_t row, const view_row *shown) {
    if (shown->shown.is_stale) {
        frame_put(paint->screen, row, paint->names_end + paint->figure_width - strlen("no data"),
                  paint->screen->width, "no data");
        return;
    }
    put_figure(paint, row, paint->names_end, shown->shown.value);
    if (paint->state->show_deltas)
        put_figure(paint, row, paint->names_end + paint->figure_width, shown->shown.delta);
}

static void paint_provider(painter *paint, const series *measured) {
    size_t row = 0;
    if (!next_line(paint, &row))
        return;
    buffer_truncate(&paint->name, 0);
    buffer_printf(&paint->name, "[%s]", measured->provider);
    frame_put(paint->screen, row, 0, paint->screen->width, paint->name.data);
    paint->screen->lines[row].style = STYLE_BOLD;
}

static void paint_name(painter *paint, const view_row *shown, bool with_figures) {
    size_t row = 0;
    if (!next_line(paint, &row))
        return;
    buffer_truncate(&paint->name, 0);
    label_add_name(&paint->name, shown->series,
                   shown->series->source == SOURCE_METER ? 0 : paint->state->interval_s);
    frame_put(paint->screen, row, paint->names_end > 30 ? INDENT : 1,
              with_figures ? paint->names_end : paint->screen->width, buffer_text(&paint->name));
    if (with_figures)
        put_figures(paint, row, shown);
}

static bool is_same_counter(const series *a, const series *b) {
    return strcmp(a->provider, b->provider) == 0 && strcmp(a->display_name, b->display_name) == 0;
}

static bool have_same_keys(const tag_list *a, const tag_list *b) {
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = strcmp(a->keys[i], b->keys[i]) == 0;
    return same;
}

static void widen(const painter *paint, size_t widths[MAX_TAGS], const char *const *cells,
                  size_t count) {
    for (size_t i = 0; i < count && paint->screen; i++) {
        size_t width = frame_text_width(paint->screen, cells[i]);
        if (width > widths[i])
            widths[i] = width < MAX_TAG_WIDTH ? width : MAX_TAG_WIDTH;
    }
}

/* The widest column gives way first, so that the last one, often the percentile, stays in sight. */
static void squeeze(size_t widths[MAX_TAGS], size_t count, size_t room) {
    for (;;) {
        size_t total = TAG_INDENT + count - 1;
        size_t widest = 0;
        for (size_t i = 0; i < count; i++) {
            total += widths[i];
            widest = widths[i] > widths[widest] ? i : widest;
        }
        if (total <= room || widths[widest] <= 2)
            return;
        widths[widest]--;
    }
}

/* With no `cells`, a rule under each heading. */
static void paint_cells(painter *paint, const size_t widths[MAX_TAGS], const char *const *cells,
                        size_t count, const view_row *shown) {
    static const char dashes[MAX_TAG_WIDTH + 1] = "----------------------------------------";
    size_t row = 0;
    if (!next_line(paint, &row))
        return;
    for (size_t i = 0, column = TAG_INDENT; i < count; column += widths[i++] + 1) {
        size_t end = column + widths[i] < paint->names_end ? column + widths[i] : paint->names_end;
        frame_put(paint->screen, row, column, end,
                  cells ? cells[i] : dashes + MAX_TAG_WIDTH - widths[i]);
    }
    if (shown)
        put_figures(paint, row, shown);
}

/* Paints the series from `start` that share its counter and keys; returns the place after them. */
static size_t paint_tagged(painter *paint, size_t start, const tag_list *heading) {
    const view *state = paint->state;
    size_t widths[MAX_TAGS] = {0};
    tag_list tags = {0};
    size_t end = start;
    widen(paint, widths, heading->keys, heading->count);
    for (; end < state->order.count; end++) {
        split_tags(&tags, row_at(state, end)->series);
        if (!is_same_counter(row_at(state, start)->series, row_at(state, end)->series) ||
            !have_same_keys(heading, &tags))
            break;
        widen(paint, widths, tags.values, tags.count);
    }
    squeeze(widths, heading->count, paint->names_end);
    paint_cells(paint, widths, heading->keys, heading->count, NULL);
    paint_cells(paint, widths, NULL, heading->count, NULL);
    for (size_t place = start; place < end; place++) {
        split_tags(&tags, row_at(state, place)->series);
        paint_cells(paint, widths, tags.values, tags.count, row_at(state, place));
    }
    buffer_free(&tags.text);
    return end;
}

static void paint_all(painter *paint) {
    const view *state = paint->state;
    tag_list tags = {0};
    for (size_t place = 0; place < state->order.count;) {
        const view_row *shown = row_at(state, place);
        const series *before = place ? row_at(state, place - 1)->series : NULL;
        split_tags(&tags, shown->series);
        if (!before || strcmp(before->provider, shown->series->provider) != 0)
            paint_provider(paint, shown->series);
        if (!tags.count || !before || !is_same_counter(before, shown->series))
            paint_name(paint, shown, !tags.count);
        place = tags.count ? paint_tagged(paint, place, &tags) : place + 1;
    }
    buffer_free(&tags.text);
    buffer_free(&paint->name);
}

size_t table_count_lines(const view *state) {
    painter paint = {.state = state};
    paint_all(&paint);
    return paint.line;
}

static void put_heading(const painter *paint, size_t row, size_t column, const char *text) {
    size_t end = column + paint->figure_width;
    frame_put(paint->screen, row, end - strlen(text), end, text);
}

void table_draw(const view *state, frame *screen, size_t row, size_t first, size_t count) {
    size_t width = screen->width < MAX_TABLE_WIDTH ? screen->width : MAX_TABLE_WIDTH;
    size_t figures = state->show_deltas ? 2 : 1;
    painter paint = {
        .state = state, .screen = screen, .top = row + 1, .first = first, .count = count};
    paint.figure_width = width >= 36 + figures * FIGURE_WIDTH ? FIGURE_WIDTH : NARROW_FIGURE_WIDTH;
    paint.names_end =
        width > figures * paint.figure_width + 8 ? width - figures * paint.figure_width : 8;
    frame_put(screen, row, 0, paint.names_end, "Name");
    put_heading(&paint, row, paint.names_end,
                paint.figure_width == FIGURE_WIDTH ? "Current Value" : "Value");
    if (state->show_deltas)
        put_heading(&paint, row, paint.names_end + paint.figure_width, "Last Delta");
    if (row < screen->height)
        screen->lines[row].style = STYLE_BOLD;
    paint_all(&paint);
}
