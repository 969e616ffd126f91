#include "analysis/limits.h"
#include "analysis/trend.h"
#include "base/memory.h"
#include "tui/chart.h"
#include "tui/tabs.h"

#include <math.h>

enum {
    ROOMY_HEIGHT = 34,
    SMALL_CHART_WIDTH = 38,
    SMALL_CHART_HEIGHT = 10,
    EVIDENCE_WIDTH = 140,
    LEAST_HEIGHT_FOR_ENDING = 6,
};

static const vital_id memory_curves[CURVE_SHAPES] = {VITAL_HEAP, VITAL_HEAP_COMMITTED, VITAL_RSS};

static void draw_verdict(model *known, frame *screen, area part) {
    const verdict *judged = model_verdict(known);
    const finding *leading = judged->finding_count ? &judged->findings[0] : NULL;
    pen at = pen_at(screen, part, 0);
    if (judged->kind == KIND_UNDECIDED && history_seconds(known->past) < TREND_MIN_SECONDS) {
        pen_printf(&at, STYLE_FAINT, "The first verdict takes %d s.", TREND_MIN_SECONDS);
        return;
    }
    cell_style style = judged->kind == KIND_STEADY      ? STYLE_GOOD
                       : judged->kind == KIND_UNDECIDED ? STYLE_BOLD
                       : judged->kind == KIND_SPIKE     ? STYLE_WARNING
                                                        : STYLE_ALERT;
    pen_text(&at, style, finding_kinds[judged->kind].title);
    at.column += 2;
    if (leading && leading->kind != KIND_SPIKE) {
        pen_printf(&at, STYLE_PLAIN, "+%s", finding_rate_text(leading).text);
        if (!isnan(leading->seconds_left) && !judged->ran_out)
            pen_printf(&at, STYLE_PLAIN, ", %s to %s", format_duration(leading->seconds_left).text,
                       leading->limit);
    } else {
        const char *text = leading              ? leading->evidence
                           : judged->missing[0] ? judged->missing
                                                : judged->summary;
        const char *stop = strstr(text, ". ");
        pen_printf(&at, STYLE_PLAIN, "%.*s", (int)(stop ? (size_t)(stop + 1 - text) : strlen(text)),
                   text);
    }
    for (size_t i = 1; i < judged->finding_count; i++)
        pen_printf(&at, STYLE_WARNING, "  Also: %s", finding_kinds[judged->findings[i].kind].title);
    for (size_t i = 0; i < judged->note_count; i++)
        pen_printf(&at, STYLE_WARNING, "  %s", finding_kinds[judged->notes[i].kind].title);

    const char *details = leading              ? leading->evidence
                          : judged->missing[0] ? judged->missing
                                               : judged->summary;
    const char *rest = leading && leading->kind != KIND_SPIKE ? details : strstr(details, ". ");
    area text = {part.top + 1, part.left, part.height - 2,
                 part.width < EVIDENCE_WIDTH ? part.width : EVIDENCE_WIDTH};
    int lines =
        rest ? draw_wrapped(screen, text, 0, STYLE_FAINT, rest + (rest == details ? 0 : 2)) : 0;
    at =
        pen_at(screen, part, part.height > 1 ? 1 + (lines < text.height ? lines : text.height) : 1);
    if (leading)
        pen_printf(&at, STYLE_FAINT, "Next: %s", leading->next_step);
}

static void pen_vital(pen *at, const model *known, vital_id id, const char *label) {
    bool is_stale = vitals[id].source != FROM_KERNEL && model_silent_seconds(known) > 0;
    pen_printf(at, STYLE_PLAIN, "%s ", label);
    pen_text(at, is_stale ? STYLE_FAINT : STYLE_BOLD,
             brief_value(value_history_latest(&known->past->vitals[id]), vitals[id].unit).text);
    pen_text(at, STYLE_FAINT, is_stale && known->past->vitals[id].count ? "? " : "  ");
    at->column++;
}

static void add_levels(chart *content, const model *known) {
    /* Thresholds are drawn for the charted vitals, and for those that stay close to them. */
    const vital_set charted = VITAL_BIT(VITAL_HEAP) | VITAL_BIT(VITAL_HEAP_BEFORE) |
                              VITAL_BIT(VITAL_HEAP_AFTER) | VITAL_BIT(VITAL_HEAP_LIVE) |
                              VITAL_BIT(VITAL_HEAP_COMMITTED) | VITAL_BIT(VITAL_RSS) |
                              VITAL_BIT(VITAL_USED);
    for (size_t i = 0; i < known->rule_count && content->level_count + 2 < CHART_MAX_LEVELS; i++) {
        const rule_status *status = &known->rules[i];
        vital_id id = status->rule->vital;
        if (id != VITAL_NONE && (charted & VITAL_BIT(id)) && !(status->rule->window_s > 0) &&
            status->phase != RULE_HAS_NO_VALUE)
            content->levels[content->level_count++] =
                (chart_level){status->threshold, status->rule->text};
    }
    double limit = value_history_latest(&known->past->vitals[VITAL_LIMIT]);
    if (limit <= 2 * value_history_latest(&known->past->vitals[VITAL_RSS]))
        content->levels[content->level_count++] = (chart_level){limit, "limit"};
    if (!isnan(limit_of_gc(known->past)))
        content->levels[content->level_count++] =
            (chart_level){limit_of_gc(known->past), limit_name(LIMIT_OF_GC)};
}

static void draw_memory(const view *state, frame *screen, area part) {
    static const char *const labels[CURVE_SHAPES] = {"heap", "committed", "rss"};
    const model *known = view_shown(state);
    chart content = {
        .known = known, .window_s = view_window_seconds(state), .unit = "B", .has_marks = true};
    pen at = pen_at(screen, part, 0);
    for (curve_shape shape = 0; shape < CURVE_SHAPES; shape++) {
        content.curves[shape] = &known->past->vitals[memory_curves[shape]];
        if (shape == CURVE_LINE && part.width < 56)
            continue;
        pen_curve_key(&at, shape);
        pen_vital(&at, known, memory_curves[shape], labels[shape]);
    }
    if (part.width >= 120)
        pen_vital(&at, known, VITAL_HEAP_LIVE, "survived the last gen 2 GC");
    pen_marks_key(&at);
    add_levels(&content, known);
    chart_draw(screen, (area){part.top + 1, part.left, part.height - 1, part.width}, &content);
}

static void draw_small_charts(const view *state, frame *screen, area part) {
    static const struct {
        vital_id id;
        const char *label;
    } all[] = {{VITAL_ALLOC, "Allocation"},
               {VITAL_GC_PAUSE, "GC pause"},
               {VITAL_CPU, "CPU"},
               {VITAL_THREADS, "Threads"}};
    const model *known = view_shown(state);
    int count = (int)ARRAY_LEN(all);
    while (count > 1 && count * SMALL_CHART_WIDTH > part.width)
        count--;
    int width = (part.width + 2) / count;
    for (int i = 0; i < count; i++) {
        area own = {part.top, part.left + i * width, 1, width - 2};
        pen at = pen_at(screen, own, 0);
        pen_vital(&at, known, all[i].id, all[i].label);
        chart content = {.known = known,
                         .window_s = view_window_seconds(state),
                         .unit = vitals[all[i].id].unit,
                         .curves[CURVE_AREA] = &known->past->vitals[all[i].id]};
        chart_draw(screen, (area){own.top + 1, own.left, part.height - 1, own.width}, &content);
    }
}

static void draw_figures_alone(model *known, frame *screen, area part) {
    static const vital_id chosen[] = {VITAL_HEAP, VITAL_RSS, VITAL_GC_PAUSE, VITAL_CPU};
    int line = 0;
    pen at = pen_at(screen, part, line);
    for (size_t i = 0; i < ARRAY_LEN(chosen); i++) {
        if (i && at.column + 16 > part.left + part.width)
            at = pen_at(screen, part, ++line);
        pen_vital(&at, known, chosen[i], vitals[chosen[i]].name);
    }
    if (++line < part.height)
        draw_verdict(known, screen, (area){part.top + line, part.left, 1, part.width});
    draw_gauges(known, screen,
                (area){part.top + line + 1, part.left, part.height - line - 1, part.width});
}

static area take_top(area *rest, int height, int gap) {
    area taken = {rest->top, rest->left, height, rest->width};
    rest->top += height + gap;
    rest->height -= height + gap;
    return taken;
}

static area take_bottom(area *rest, int height, int gap) {
    rest->height -= height + gap;
    return (area){rest->top + rest->height + gap, rest->left, height, rest->width};
}

static void draw_ending(model *known, frame *screen, area *rest) {
    if (!known->past->exited || rest->height < LEAST_HEIGHT_FOR_ENDING)
        return;
    const verdict *judged = model_verdict(known);
    area part = {rest->top, rest->left, 2, rest->width};
    int lines =
        draw_wrapped(screen, part, 0, judged->ran_out ? STYLE_ALERT : STYLE_BOLD, judged->ending);
    take_top(rest, lines < part.height ? lines : part.height, 0);
}

void draw_overview(view *state, frame *screen, area part) {
    model *known = view_shown(state);
    draw_ending(known, screen, &part);
    if (part.height < CHART_MIN_HEIGHT + 4 || part.width < 30) {
        draw_figures_alone(known, screen, part);
        return;
    }
    int gap = part.height >= ROOMY_HEIGHT - 8;
    int gauges = (int)fmin(gauge_count(known), fmax(part.height / 5.0, 2));
    part.top += gap;
    part.height -= gap;
    draw_verdict(known, screen, take_top(&part, part.height >= ROOMY_HEIGHT ? 4 : 1, gap));
    draw_gauges(known, screen, take_bottom(&part, gauges, gap));
    if (part.height >= PANEL_HEIGHT + CHART_MIN_HEIGHT + 2)
        draw_panels(state, screen, take_bottom(&part, PANEL_HEIGHT, gap));
    if (part.height >= 2 * SMALL_CHART_HEIGHT + 4)
        draw_small_charts(state, screen, take_bottom(&part, SMALL_CHART_HEIGHT, gap));
    draw_memory(state, screen, part);
}
