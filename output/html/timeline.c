#include "output/html/timeline.h"

#include "output/markup.h"

#include <math.h>
#include <stdio.h>

#define MAX_TIME_TICKS 8
/* So that a single sample has an axis to stand on. */
#define LEAST_SPAN_NS 2e9
/* Marks nearer to each other than this share a label. */
#define MARK_LABEL_WIDTH (PLOT_WIDTH / 10)

static int64_t unix_ms_at(const history *past, double steady_ns) {
    return axis_calendar_ms((double)past->first.unix_ms +
                            (steady_ns - (double)past->first.steady_ns) / 1e6);
}

timeline timeline_of(const history *past) {
    timeline times = {.past = past,
                      .from_ns = (double)past->first.steady_ns,
                      .to_ns = (double)past->last.steady_ns};
    /* A capture that ends the run comes after the last sample. */
    for (size_t i = 0; i < past->mark_count; i++)
        times.to_ns = fmax(times.to_ns, (double)past->marks[i].time.steady_ns);
    times.to_ns = fmax(times.to_ns, times.from_ns + LEAST_SPAN_NS);
    times.from_ms = unix_ms_at(past, times.from_ns);
    times.to_ms = unix_ms_at(past, times.to_ns);
    times.ticks = axis_of_time(times.from_ms, times.to_ms, MAX_TIME_TICKS);
    return times;
}

int timeline_x(const timeline *times, int64_t steady_ns) {
    double share = ((double)steady_ns - times->from_ns) / (times->to_ns - times->from_ns);
    return (int)round(fmin(fmax(share, 0), 1) * PLOT_WIDTH);
}

short_text timeline_date(const timeline *times, int64_t steady_ns) {
    short_text iso = format_time_iso(unix_ms_at(times->past, (double)steady_ns));
    short_text out;
    snprintf(out.text, sizeof out.text, "%.10s %.8s", iso.text, iso.text + 11);
    return out;
}

short_text timeline_time(const timeline *times, int64_t steady_ns) {
    short_text date = timeline_date(times, steady_ns);
    bool one_day = times->from_ms / 86400000 == times->to_ms / 86400000;
    short_text out;
    snprintf(out.text, sizeof out.text, "%.19s", date.text + (one_day ? 11 : 0));
    return out;
}

static void add_ticks(buffer *out, const timeline *times) {
    const time_axis *ticks = &times->ticks;
    double span_ms = fmax((double)(times->to_ms - times->from_ms), 1);
    for (size_t i = 0; i < ticks->count; i++) {
        int64_t unix_ms = ticks->first_ms + (int64_t)i * ticks->step_ms;
        double x = (double)(unix_ms - times->from_ms) / span_ms * 100;
        /* A narrow page leaves out the less round half of the labels. */
        bool is_minor = ticks->count > 4 && unix_ms / ticks->step_ms % 2;
        buffer_printf(out,
                      "<line class=\"grid\" x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"100%%\"/>"
                      "<text class=\"x%s\" x=\"%.2f%%\" y=\"100%%\" dy=\"18\">%s</text>",
                      x, x, is_minor ? " minor" : "", x, axis_time_label(ticks, i).text);
    }
}

void timeline_begin_chart(buffer *out, const timeline *times, const char *size, const char *title) {
    buffer_printf(out, "<div class=\"plot %s\"><svg role=\"img\" aria-label=\"%s over time\">",
                  size, title);
    add_ticks(out, times);
}

void timeline_begin_curves(buffer *out) {
    buffer_printf(out, "\n<svg viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\">", PLOT_WIDTH,
                  PLOT_HEIGHT);
}

static const char *mark_class(event_kind kind) {
    return kind == EVENT_FIRED ? "fired" : "captured";
}

static void add_mark_lines(buffer *out, const timeline *times, event_kind kind) {
    bool any = false;
    for (size_t i = 0; i < times->past->mark_count; i++) {
        const history_mark *mark = &times->past->marks[i];
        if (mark->kind != kind)
            continue;
        if (!any)
            buffer_printf(out, "<path class=\"%s\" d=\"", mark_class(kind));
        any = true;
        buffer_printf(out, "M%d 0V%d", timeline_x(times, mark->time.steady_ns), PLOT_HEIGHT);
    }
    if (any)
        buffer_add_text(out, "\"/>");
}

static void add_mark_labels(buffer *out, const timeline *times) {
    const history *past = times->past;
    for (size_t first = 0, end = 0; first < past->mark_count; first = end) {
        int x = timeline_x(times, past->marks[first].time.steady_ns);
        while (end < past->mark_count &&
               timeline_x(times, past->marks[end].time.steady_ns) - x < MARK_LABEL_WIDTH)
            end++;
        buffer_printf(out, "<text class=\"number\" x=\"%.2f%%\" y=\"-4\">%zu",
                      x * 100.0 / PLOT_WIDTH, first + 1);
        /* Ranges of large numbers would run into each other on a narrow page. */
        if (end > first + 1)
            buffer_printf(out, "<tspan%s>–%zu</tspan>", end > 9 ? " class=\"minor\"" : "", end);
        buffer_add_text(out, "</text>");
    }
}

void timeline_end_chart(buffer *out, const timeline *times) {
    add_mark_lines(out, times, EVENT_FIRED);
    add_mark_lines(out, times, EVENT_CAPTURED);
    buffer_add_text(out, "</svg>");
    add_mark_labels(out, times);
    buffer_add_text(out, "</svg></div>\n");
}

void timeline_add_mark_list(buffer *out, const timeline *times) {
    const history *past = times->past;
    if (!past->mark_count)
        return;
    buffer_add_text(out, "<section id=\"marks\"><h2>Rules and captures</h2>\n");
    if (past->mark_count == HISTORY_MAX_MARKS)
        buffer_printf(out, "<p class=\"aside\">Only the latest %d are kept.</p>",
                      HISTORY_MAX_MARKS);
    buffer_add_text(out, "<table><thead><tr><th>No.</th><th>UTC</th><th>Event</th>"
                         "<th>Rule and file</th></tr></thead><tbody>\n");
    for (size_t i = 0; i < past->mark_count; i++) {
        const history_mark *mark = &past->marks[i];
        buffer_printf(out,
                      "<tr><td>%zu</td><td>%s</td><td><svg class=\"key upright\">"
                      "<path class=\"%s\" d=\"M3 -1v14\"/></svg>%s</td><td>",
                      i + 1, timeline_time(times, mark->time.steady_ns).text,
                      mark_class(mark->kind), mark->kind == EVENT_FIRED ? "Fired" : "Captured");
        if (mark->rule)
            markup_add_element(out, "code", NULL, mark->rule);
        if (mark->path)
            markup_add_element(out, "code", NULL, mark->path);
        buffer_add_text(out, "</td></tr>\n");
    }
    buffer_add_text(out, "</tbody></table></section>\n");
}
