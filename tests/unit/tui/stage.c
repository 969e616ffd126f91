#include "tui/stage.h"

#include <locale.h>

view state;
frame screen;
stream in;
moment now = {100 * NS_PER_S, INT64_C(1800000000000)};

static series_table *table;
static triggers *rules;
static rule parsed[RULES_MAX_COUNT];
static buffer text;

static void ignore(void *context, const rule_reading *reading) {
    (void)context;
    (void)reading;
}

void stage_begin(void) {
    cr_assert_not_null(setlocale(LC_CTYPE, "C.UTF-8"));
    table = series_table_new();
    rules = triggers_new(&(trigger_config){.max_dumps = 1, .interval_s = 1},
                         (trigger_callbacks){NULL, ignore, ignore});
    state = (view){.live = model_new(1), .dump_type = "full", .dump_folder = "."};
    screen.unicode = true;
    model_subscribe(state.live, &in);
    stream_target(&in, (target_label){7, "Shop", "8.0.15", now.unix_ms - 3600000, NULL}, now);
    tell(EVENT_ATTACHED, "attached");
}

void stage_end(void) {
    for (size_t i = 0; i < triggers_count(rules); i++)
        rule_free(&parsed[i]);
    frame_free(&screen);
    view_free(&state);
    triggers_free(rules);
    series_table_free(table);
    buffer_free(&text);
}

void note(const char *name, const char *tags, double value) {
    const series *measured = series_intern(
        table, &(series){.source = SOURCE_METER, .provider = "Shop", .name = name, .tags = tags});
    sample taken = sample_of_level(measured, now, value);
    stream_sample(&in, &taken);
}

void tick(double heap, double rss) {
    double values[VITAL_COUNT];
    vitals_clear(values);
    values[VITAL_HEAP] = heap;
    values[VITAL_HEAP_COMMITTED] = heap * 1.5;
    values[VITAL_RSS] = values[VITAL_USED] = values[VITAL_PRIVATE] = rss;
    values[VITAL_LIMIT] = 2e9;
    now = (moment){now.steady_ns + NS_PER_S, now.unix_ms + 1000};
    stream_vitals(&in, values, now, true);
    for (vital_id id = 0; id < VITAL_COUNT; id++) {
        sample taken = sample_of_level(series_by_id(table, id), now, values[id]);
        if (!isnan(values[id]))
            triggers_observe(rules, &taken);
    }
    stream_tick(&in, TICK_OF_KERNEL, now);
    if (!isnan(heap))
        stream_tick(&in, TICK_OF_RUNTIME, now);
}

void tell(event_kind kind, const char *said) {
    stream_event event = {.kind = kind, .time = now};
    stream_emit(&in, event);
    model_note_event(state.live, &event, said);
}

void add_rule(const char *condition) {
    error failure;
    rule *place = &parsed[triggers_count(rules)];
    cr_assert(rule_parse(condition, CAPTURE_OF_DUMP, place, &failure));
    triggers_add(rules, place);
}

view_wish type(const char *keys) {
    view_wish wish = WISH_NONE;
    for (; *keys; keys++)
        wish = view_press(&state, (keypress)*keys);
    return wish;
}

void draw(int width, int height) {
    bool unicode = screen.unicode;
    frame_free(&screen);
    screen = frame_new(width, height, unicode);
    model_note_rules(state.live, rules, now.steady_ns);
    layout_view(&state, &screen);
}

const char *line(int row) {
    buffer_truncate(&text, 0);
    frame_add_row_text(&screen, row, &text);
    return buffer_text(&text);
}

const char *picture(void) {
    buffer_truncate(&text, 0);
    for (int row = 0; row < screen.height; row++) {
        frame_add_row_text(&screen, row, &text);
        buffer_add_char(&text, '\n');
    }
    return buffer_text(&text);
}
