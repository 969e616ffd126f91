#include "output/html/plot.h"

#include "analysis/curve.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

#define LINE_COLUMNS 400
#define DOT_COLUMNS 160
/* A silence of this many usual intervals is a gap. Less is only a late sample. */
#define GAP_INTERVALS 3.5
/* A band that is thinner everywhere would hide behind its line. */
#define LEAST_BAND (PLOT_HEIGHT / 200)

/* The points that fall in one column of the chart. */
typedef struct {
    int x, top, bottom, middle;
    bool after_gap;
} column;

typedef struct {
    column *items;
    size_t count, capacity;
} column_list;

/* `index` is 1 or more. */
static double silence_before(const value_history *values, size_t index) {
    return (double)values->items[index].first_ns - (double)values->items[index - 1].last_ns;
}

static double usual_interval(const value_history *values) {
    if (values->count < 2)
        return 0;
    size_t count = values->count - 1;
    double *silences = must_realloc(NULL, count, sizeof *silences);
    for (size_t i = 0; i < count; i++)
        silences[i] = silence_before(values, i + 1);
    qsort(silences, count, sizeof *silences, compare_doubles);
    double median = silences[(count - 1) / 2];
    free(silences);
    return median;
}

/* Memory maps get rarer as a run goes on, so a silence is also compared with the one before it,
 * unless that one was a gap itself. */
static bool is_after_gap(const value_history *values, size_t index, double usual) {
    double earlier = index > 1 ? silence_before(values, index - 1) : 0;
    double earliest = index > 2 ? silence_before(values, index - 2) : 0;
    if (earlier > GAP_INTERVALS * fmax(usual, earliest))
        earlier = 0;
    return silence_before(values, index) > GAP_INTERVALS * fmax(usual, earlier);
}

static int y_of(const value_axis *axis, double value) {
    return (int)round((1 - axis_share(axis, value)) * PLOT_HEIGHT);
}

static column_list columns_of(const plot *shown, const timeline *times, const value_axis *axis) {
    const value_history *values = shown->values;
    int width = PLOT_WIDTH / (shown->as_dots ? DOT_COLUMNS : LINE_COLUMNS);
    /* Rules poll some vitals in bursts; a rest between bursts lasts a tick at most. */
    double usual = fmax(usual_interval(values), usual_interval(&times->past->vitals[VITAL_FDS]));
    column_list columns = {0};
    for (size_t first = 0, end = 0; first < values->count; first = end) {
        int left = timeline_x(times, values->items[first].first_ns);
        double least = INFINITY, most = -INFINITY, sum = 0, count = 0;
        for (; end < values->count; end++) {
            const history_point *point = &values->items[end];
            if (timeline_x(times, point->first_ns) / width != left / width)
                break;
            least = fmin(least, point->least);
            most = fmax(most, point->most);
            sum += (double)point->mean * point->count;
            count += point->count;
        }
        int right = timeline_x(times, values->items[end - 1].last_ns);
        *(column *)ARRAY_PUSH(&columns) =
            (column){(left + right) / 2, y_of(axis, most), y_of(axis, least),
                     y_of(axis, sum / count), first == 0 || is_after_gap(values, first, usual)};
    }
    return columns;
}

static size_t end_of_run(const column_list *columns, size_t first) {
    size_t end = first + 1;
    while (end < columns->count && !columns->items[end].after_gap)
        end++;
    return end;
}

static void add_point(buffer *out, bool starts, int x, int y) {
    buffer_printf(out, "%c%d,%d", starts ? 'M' : ' ', x, y);
}

static void add_band(buffer *out, const column_list *columns) {
    const column *items = columns->items;
    bool shows = false;
    for (size_t i = 0; i < columns->count; i++)
        shows |= items[i].bottom - items[i].top >= LEAST_BAND;
    if (!shows)
        return;
    buffer_add_text(out, "<path class=\"band\" d=\"");
    for (size_t first = 0, end = 0; first < columns->count; first = end) {
        end = end_of_run(columns, first);
        for (size_t i = first; i < end; i++)
            add_point(out, i == first, items[i].x, items[i].top);
        for (size_t i = end; i-- > first;)
            add_point(out, false, items[i].x, items[i].bottom);
        buffer_add_char(out, 'z');
    }
    buffer_add_text(out, "\"/>");
}

/* A stroke of no length, whose round cap stays round however the box is stretched. */
static void add_dot(buffer *out, int x, int y) {
    add_point(out, true, x, y);
    buffer_add_text(out, "h0");
}

static void add_line(buffer *out, const column_list *columns) {
    const column *items = columns->items;
    buffer alone = {0};
    buffer_add_text(out, "<path class=\"line\" d=\"");
    for (size_t i = 0; i < columns->count; i++) {
        add_point(out, items[i].after_gap, items[i].x, items[i].middle);
        if (items[i].after_gap && end_of_run(columns, i) == i + 1)
            add_dot(&alone, items[i].x, items[i].middle);
    }
    buffer_add_text(out, "\"/>");
    if (alone.size)
        buffer_printf(out, "<path class=\"dots alone\" d=\"%s\"/>", buffer_text(&alone));
    buffer_free(&alone);
}

static void add_dots(buffer *out, const column_list *columns) {
    buffer_printf(out, "<path class=\"dots%s\" d=\"",
                  columns->count > DOT_COLUMNS / 3 ? " many" : "");
    for (size_t i = 0; i < columns->count; i++) {
        const column *each = &columns->items[i];
        add_dot(out, each->x, each->top);
        if (each->bottom - each->top >= LEAST_BAND)
            add_dot(out, each->x, each->bottom);
    }
    buffer_add_text(out, "\"/>");
}

void plot_add(buffer *out, const plot *shown, const timeline *times, const value_axis *axis) {
    column_list columns = columns_of(shown, times, axis);
    buffer_printf(out, "<g class=\"%s\">", shown->pen);
    if (shown->as_dots) {
        add_dots(out, &columns);
    } else {
        add_band(out, &columns);
        add_line(out, &columns);
    }
    buffer_add_text(out, "</g>\n");
    free(columns.items);
}
