/* The overview's figures, side by side: the generations, the memory map, and what the app does. */
#include "analysis/memory_parts.h"
#include "base/memory.h"
#include "tui/tabs.h"

#include <math.h>

#define OUTDATED_SHARE 0.25

enum {
    BARS = PANEL_HEIGHT - 1,
    GAP = 2,
    BYTES_WIDTH = 8,
    NARROWEST = 24,
    /* The generations' panel is this much wider, for its long heading. */
    GENERATIONS_EXTRA = 3,
    /* From this height the overview has charts, so sparklines are left out. */
    ROOMY_SCREEN = 48,
};

static void draw_bars(frame *screen, area part, const char *const labels[BARS],
                      const double bytes[BARS], int label_width, cell_style style) {
    double total = 0;
    for (int i = 0; i < BARS; i++)
        total += fmax(bytes[i], 0);
    for (int i = 0; i < BARS; i++) {
        pen at = pen_at(screen, part, 1 + i);
        pen_left(&at, label_width, STYLE_PLAIN, labels[i]);
        pen_right(&at, BYTES_WIDTH, isnan(bytes[i]) ? STYLE_FAINT : STYLE_PLAIN,
                  brief_value(bytes[i], "B").text);
        at.column++;
        pen_bar(&at, at.end - at.column, bytes[i] / total, false, style);
    }
}

static short_text age_of(const model *known, int64_t time_ns) {
    return format_duration(fmax(round(ns_to_seconds(known->now.steady_ns - time_ns)), 1));
}

static void draw_generations(const view *state, frame *screen, area part) {
    static const char *const labels[BARS] = {"gen 0", "gen 1", "gen 2", "LOH", "POH"};
    const model *known = view_shown(state);
    const gc_record *last = history_collection(known->past, 0);
    double bytes[BARS];
    for (int i = 0; i < BARS; i++)
        bytes[i] = value_history_latest(&known->past->vitals[VITAL_GEN0 + i]);
    pen at = pen_at(screen, part, 0);
    pen_text(&at, STYLE_BOLD, "Heap");
    if (last)
        pen_printf(&at, STYLE_FAINT, " as of the GC %s ago", age_of(known, last->end_ns).text);
    else
        pen_text(&at, STYLE_FAINT,
                 !isnan(bytes[2])         ? " as of an earlier GC"
                 : known->runtime_tick_ns ? " no GC yet"
                 : state->lacks_runtime   ? " not read"
                                          : " no data yet");
    draw_bars(screen, part, labels, bytes, 6, STYLE_FIRST_CURVE);
}

static void draw_map(const view *state, frame *screen, area part) {
    static const char *const labels[BARS] = {"GC heap", "code", "stacks", "native", "files"};
    const model *known = view_shown(state);
    memory_parts parts = memory_parts_of(known->past);
    for (map_part each = 0; each < MAP_PART_COUNT; each++)
        if (parts.basis == PARTS_UNKNOWN || (parts.basis == PARTS_UNSPLIT && each == MAP_GC_HEAP))
            parts.bytes[each] = NAN;
    pen at = pen_at(screen, part, 0);
    double since = value_history_latest(&known->past->vitals[VITAL_USED]) - parts.total;
    bool is_outdated = parts.basis != PARTS_UNKNOWN && fabs(since) > OUTDATED_SHARE * parts.total;
    pen_text(&at, STYLE_BOLD,
             is_outdated                    ? "Map"
             : parts.basis > PARTS_MEASURED ? "Map, estimated"
                                            : "Memory map");
    if (parts.basis == PARTS_UNKNOWN)
        pen_text(&at, STYLE_FAINT, " none yet");
    else
        pen_printf(&at, STYLE_FAINT, " %s ago",
                   age_of(known, known->past->map_time.steady_ns).text);
    if (is_outdated)
        pen_printf(&at, STYLE_WARNING, " %s", format_change(format_size, since).text);
    draw_bars(screen, part, labels, parts.bytes, 7, is_outdated ? STYLE_FAINT : STYLE_THIRD_CURVE);
}

static void draw_figure(const view *state, pen *at, const char *label, vital_id id, double high) {
    const model *known = view_shown(state);
    const value_history *values = &known->past->vitals[id];
    bool is_stale = vitals[id].source != FROM_KERNEL && model_silent_seconds(known) > 0;
    double value = is_stale ? NAN : value_history_latest(values);
    pen_left(at, 15, STYLE_PLAIN, label);
    pen_right(at, 9,
              isnan(value)    ? STYLE_FAINT
              : value >= high ? STYLE_ALERT
                              : STYLE_PLAIN,
              brief_value(value, vitals[id].unit).text);
    pen_text(at, STYLE_ALERT, value >= high ? "!" : " ");
    if (at->end - at->column < 8 || at->screen->height >= ROOMY_SCREEN)
        return;
    time_grid grid = time_grid_of(known->now.steady_ns, view_window_seconds(state),
                                  known->interval_s, at->end - at->column);
    pen_sparkline(at, &grid, values, true, STYLE_FIRST_CURVE);
}

static void draw_requests(const model *known, frame *screen, area part) {
    request_load load = model_silent_seconds(known) > 0 ? (request_load){NAN, NAN, NAN, NAN}
                                                        : known->past->requests;
    buffer text = {0};
    pen at = pen_at(screen, part, 4);
    pen_left(&at, 15, STYLE_PLAIN, "requests");
    buffer_printf(&text, "%s%s", brief_value(round(load.per_second * 10) / 10, "").text,
                  isnan(load.per_second) ? "" : "/s");
    pen_right(&at, 9, STYLE_PLAIN, text.data);
    if (at.end - at.column >= 14 && !isnan(load.active))
        pen_printf(&at, STYLE_FAINT, " %s active", brief_value(load.active, "").text);
    at = pen_at(screen, part, 5);
    pen_left(&at, 15, STYLE_PLAIN, "latency, p95");
    pen_right(&at, 9, STYLE_PLAIN, isnan(load.p95_s) ? "-" : format_duration(load.p95_s).text);
    if (at.end - at.column >= 14 && !isnan(load.median_s))
        pen_printf(&at, STYLE_FAINT, " median %s", format_duration(load.median_s).text);
    buffer_free(&text);
}

static void draw_activity(const view *state, frame *screen, area part) {
    static const struct {
        const char *label;
        vital_id id;
        double high;
    } figures[BARS + 1] = {{"allocation", VITAL_ALLOC, INFINITY},
                           {"GC pause", VITAL_GC_PAUSE, HIGH_PAUSE_PERCENT},
                           {"CPU", VITAL_CPU, INFINITY},
                           {"busiest thread", VITAL_CPU_THREAD, SATURATED_PERCENT},
                           {"threads", VITAL_THREADS, INFINITY},
                           {"exceptions/s", VITAL_EXCEPTIONS, INFINITY}};
    const model *known = view_shown(state);
    bool serves = known->past->requests_time.steady_ns != 0;
    for (int i = 0; i < (serves ? 4 : BARS + 1); i++) {
        pen at = pen_at(screen, part, i);
        draw_figure(state, &at, figures[i].label, figures[i].id, figures[i].high);
    }
    if (serves)
        draw_requests(known, screen, part);
}

void draw_panels(const view *state, frame *screen, area part) {
    static void (*const panels[])(const view *, frame *, area) = {draw_generations, draw_map,
                                                                  draw_activity};
    int all = (int)ARRAY_LEN(panels);
    int count = part.width >= 3 * NARROWEST + 2 * GAP + GENERATIONS_EXTRA + 1 ? 3
                : part.width > 2 * NARROWEST + GAP                            ? 2
                                                                              : 1;
    int width =
        (part.width - 1 - (count - 1) * GAP - (count == all ? GENERATIONS_EXTRA : 0)) / count;
    area own = part;
    for (int i = all - count; i < all; i++) {
        own.width = i + 1 == all ? part.left + part.width - own.left
                                 : width + (i ? 0 : GENERATIONS_EXTRA + 1);
        panels[i](state, screen, own);
        own.left += own.width + GAP - (i ? 0 : 1);
    }
}
