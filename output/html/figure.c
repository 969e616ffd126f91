#include "output/html/figure.h"

#include <math.h>
#include <string.h>

/* A limit further above the peak than this would flatten the curves. */
#define NEAR_LIMIT_FACTOR 2.5

static bool is_zoomed(const figure *chart) {
    return chart->least_range > 0;
}

static int digits_of(const figure *chart) {
    return is_zoomed(chart) ? 6 : 3;
}

static value_axis axis_of(const figure *chart) {
    double least = is_zoomed(chart) ? INFINITY : 0;
    double most = -INFINITY;
    for (size_t i = 0; i < chart->curve_count; i++) {
        least = fmin(least, chart->curves[i].values->least);
        most = fmax(most, chart->curves[i].values->most);
    }
    double room = fmax(chart->least_range - (most - least), 0) / 2;
    least = fmax(least - room, fmin(least, 0));
    size_t max_steps = strcmp(chart->size, "tall") == 0 ? 6 : 4;
    return axis_of_values(chart->unit, least, most + room, max_steps);
}

static bool is_limit_near(const figure *chart, const value_history *limit) {
    for (size_t i = 0; i < chart->curve_count; i++)
        if (limit->most <= chart->curves[i].values->most * NEAR_LIMIT_FACTOR)
            return true;
    return false;
}

static void add_value_ticks(buffer *out, const value_axis *axis) {
    for (size_t i = 0; i <= axis->steps; i++) {
        double y = 100 - 100 * (double)i / (double)axis->steps;
        buffer_printf(out,
                      "<line class=\"%s\" x2=\"100%%\" y1=\"%.2f%%\" y2=\"%.2f%%\"/>"
                      "<text class=\"y\" x=\"-8\" y=\"%.2f%%\" dy=\"4\">%s</text>",
                      i ? "grid" : "base", y, y, y, axis_label(axis, i).text);
    }
}

static void add_span(buffer *out, const finding *seen, const timeline *times) {
    double left = timeline_x(times, seen->from_ns) * 100.0 / PLOT_WIDTH;
    double width = fmax(timeline_x(times, seen->to_ns) * 100.0 / PLOT_WIDTH - left, 0.4);
    buffer_printf(out,
                  "<rect class=\"span\" x=\"%.2f%%\" width=\"%.2f%%\" height=\"100%%\"/>"
                  "<rect class=\"span-edge\" x=\"%.2f%%\" y=\"100%%\" width=\"%.2f%%\" "
                  "height=\"3\"/>",
                  left, width, left, width);
}

static void add_legend(buffer *out, const figure *chart) {
    buffer_add_text(out, "<table class=\"legend\"><thead><tr><td></td><th>Last</th><th>Peak</th>"
                         "</tr></thead><tbody>");
    for (size_t i = 0; i < chart->curve_count; i++) {
        const plot *shown = &chart->curves[i];
        buffer_printf(out,
                      "<tr><th><svg class=\"key %s\"><path class=\"%s\" d=\"%s\"/></svg>%s</th>"
                      "<td>%s</td><td>%s</td></tr>\n",
                      shown->pen, shown->as_dots ? "dots" : "line",
                      shown->as_dots ? "M11 6h0" : "M0 6h22", shown->label,
                      axis_value_text(chart->unit, shown->values->latest, digits_of(chart)).text,
                      axis_value_text(chart->unit, shown->values->most, digits_of(chart)).text);
    }
    if (chart->seen)
        buffer_printf(
            out,
            "<tr><th colspan=\"3\"><svg class=\"key\"><rect class=\"span\" width=\"22\" "
            "height=\"12\"/><rect class=\"span-edge\" y=\"9\" width=\"22\" height=\"3\"/></svg>"
            "%s seen</th></tr>",
            finding_kinds[chart->seen->kind].title);
    buffer_add_text(out, "</tbody></table>");
}

static void add_figure(buffer *out, const figure *chart, const timeline *times) {
    static const char *const unit_names[] = {
        [AXIS_SIZE] = "B", [AXIS_SIZE_RATE] = "B/s", [AXIS_COUNT] = "", [AXIS_PERCENT] = "%"};
    value_axis axis = axis_of(chart);
    buffer_printf(out,
                  "<figure id=\"%s\" data-low=\"%.12g\" data-high=\"%.12g\" data-unit=\"%s\" "
                  "data-digits=\"%d\"><figcaption><h3>%s</h3> %s",
                  chart->id, axis.low, axis.high, unit_names[chart->unit], digits_of(chart),
                  chart->title, chart->about);
    if (axis.low > 0)
        buffer_add_text(out, " <strong>The axis does not start at zero.</strong>");
    if (chart->limit)
        buffer_printf(out, " The limit, %s, is far above the chart.",
                      axis_value_text(chart->unit, chart->limit->latest, 3).text);
    if (chart->gc_limit)
        buffer_printf(out, " The GC's limit, %s, is far above the chart.",
                      axis_value_text(chart->unit, chart->gc_limit->latest, 3).text);
    if (chart->caveat)
        buffer_printf(out, " %s", chart->caveat);
    buffer_add_text(out, "</figcaption>\n");

    timeline_begin_chart(out, times, chart->size, chart->title);
    add_value_ticks(out, &axis);
    if (chart->seen)
        add_span(out, chart->seen, times);
    timeline_begin_curves(out);
    for (size_t i = chart->curve_count; i-- > 0;)
        plot_add(out, &chart->curves[i], times, &axis);
    timeline_end_chart(out, times);
    add_legend(out, chart);
    buffer_add_text(out, "</figure>\n");
}

void figure_add(buffer *out, const figure *chart, const timeline *times) {
    figure drawn = *chart;
    if (chart->limit && chart->curve_count < FIGURE_MAX_CURVES &&
        is_limit_near(chart, chart->limit)) {
        drawn.curves[drawn.curve_count++] = (plot){"Limit", "limit", chart->limit, false};
        drawn.limit = NULL;
    }
    if (chart->gc_limit && drawn.curve_count < FIGURE_MAX_CURVES &&
        is_limit_near(chart, chart->gc_limit)) {
        drawn.curves[drawn.curve_count++] =
            (plot){"GC's limit", "gc-limit", chart->gc_limit, false};
        drawn.gc_limit = NULL;
    }
    add_figure(out, &drawn, times);
}
