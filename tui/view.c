#include "tui/view.h"

#include "base/memory.h"
#include "base/text.h"
#include "tui/table_lines.h"

#include <math.h>
#include <stdlib.h>

#define HOUR_S 3600.0
#define DAY_S (24 * HOUR_S)

static const double windows_s[] = {10,         20,         40,         60,          120,
                                   240,        480,        1200,       2400,        HOUR_S,
                                   2 * HOUR_S, 4 * HOUR_S, 8 * HOUR_S, 16 * HOUR_S, DAY_S,
                                   2 * DAY_S,  4 * DAY_S,  8 * DAY_S,  16 * DAY_S,  64 * DAY_S};

static void free_page(text_page *page) {
    free(page->report);
    free(page->rows.items);
    buffer_free(&page->wrapped);
}

void view_free(view *state) {
    free_page(&state->stacks);
    free_page(&state->findings);
    table_state_free(&state->table);
    heap_summary_free(state->heap.summary);
    profile_free(state->profile.found);
    free(state->profile.ranked);
    model_free(state->live);
    model_free(state->frozen);
    buffer_free(&state->typed);
    buffer_free(&state->remark);
    *state = (view){0};
}

static size_t window_holding(double seconds) {
    size_t step = 0;
    while (step + 1 < ARRAY_LEN(windows_s) && windows_s[step] < seconds)
        step++;
    return step;
}

static size_t window_fitting_all(const view *state) {
    const model *known = view_shown(state);
    return window_holding(fmax(history_seconds(known->past), 40 * known->interval_s));
}

double view_window_seconds(const view *state) {
    return state->window_s > 0 ? state->window_s : windows_s[window_fitting_all(state)];
}

/* Zooming out to the whole run makes the window grow with the run again. */
static void zoom(view *state, bool closer) {
    size_t step = window_holding(view_window_seconds(state));
    step = closer ? step - (step > 0) : step + (step + 1 < ARRAY_LEN(windows_s));
    state->window_s = step == window_fitting_all(state) ? 0 : windows_s[step];
}

void view_remark(view *state, const char *text) {
    buffer_truncate(&state->remark, 0);
    text_add_printable(&state->remark, text);
}

void view_answer_rule(view *state, const char *refusal) {
    view_remark(state, refusal         ? refusal
                       : state->paused ? "The rule is added, and shows once you resume."
                                       : "");
    if (!refusal)
        state->mode = MODE_NORMAL;
}

void view_set_paused(view *state, bool paused) {
    if (paused == state->paused)
        return;
    state->paused = paused;
    model_free(state->frozen);
    state->frozen = paused && !state->replay.is_on ? model_copy(state->live) : NULL;
}

static void edit(buffer *text, keypress key) {
    size_t size = text->size;
    if (key == PRESS_BACKSPACE && size) {
        while (--size > 0 && (text->data[size] & 0xc0) == 0x80)
            continue;
        buffer_truncate(text, size);
    } else if (key == PRESS_CLEAR_LINE) {
        buffer_truncate(text, 0);
    } else if (key < PRESS_UP && !text_is_control(key) && size < RULE_MAX_LENGTH) {
        text_add_codepoint(text, key);
    }
}

static view_wish press_while_typing(view *state, keypress key) {
    bool is_filter = state->mode == MODE_FILTER;
    buffer *text = is_filter ? &state->table.filter : &state->typed;
    if (key == PRESS_ENTER && !is_filter && text->size)
        return WISH_RULE;
    edit(text, key == PRESS_ESCAPE ? PRESS_CLEAR_LINE : key);
    if (key == PRESS_ENTER || key == PRESS_ESCAPE)
        state->mode = MODE_NORMAL;
    return WISH_NONE;
}

static void begin_asking(view *state, view_mode mode) {
    buffer_truncate(&state->typed, 0);
    if (state->replay.is_on)
        view_remark(state, "This is a recording: there is no process.");
    else if (state->live->past->exited || state->has_ended)
        view_remark(state, "The process has exited.");
    else if (state->lacks_runtime)
        view_remark(state,
                    "This run reads only the kernel's vitals, and does not talk to the runtime.");
    else if (mode != MODE_RULE && state->dump.is_running)
        view_remark(state, "A capture is under way.");
    else
        state->mode = mode;
}

static void show_tab(view *state, unsigned tab) {
    state->tab = tab % TAB_COUNT;
    state->mode = MODE_NORMAL;
}

static void press_in_counters(view *state, keypress key) {
    table_state *table = &state->table;
    table_lines_update(table, view_shown(state));
    const table_line *line = table_cursor_line(table);
    if (key == PRESS_ENTER && state->mode == MODE_CHART)
        state->mode = MODE_NORMAL;
    else if (key == PRESS_ENTER && line && line->kind == LINE_SERIES)
        state->mode = MODE_CHART;
    else if ((key == PRESS_ENTER || key == 'f') && line && state->mode != MODE_CHART)
        table_toggle_fold(table, view_shown(state));
    else
        table_move_cursor(table, scroll_step(&table->place, key), state->mode == MODE_CHART);
}

void view_show_snapshot(view *state, heap_summary *summary) {
    heap_state last = state->heap;
    if (last.summary && last.summary->complete && last.pid == state->live->past->pid)
        heap_summary_diff(summary, last.summary);
    heap_summary_free(last.summary);
    state->heap = (heap_state){.summary = summary,
                               .pid = state->live->past->pid,
                               .taken_ms = state->live->now.unix_ms,
                               .older_ms = last.taken_ms};
    if (state->mode == MODE_PATHS)
        state->mode = MODE_NORMAL;
}

static void press_in_heap(view *state, keypress key) {
    heap_state *heap = &state->heap;
    if (!heap->summary || !heap->summary->type_count)
        return;
    if (key == PRESS_ENTER) {
        state->mode = state->mode == MODE_PATHS ? MODE_NORMAL : MODE_PATHS;
        heap->paths.top = 0;
    } else if (state->mode == MODE_PATHS) {
        heap->paths.top += scroll_step(&heap->paths, key);
    } else if (key == 'h') {
        heap->is_in_holders = !heap->is_in_holders && heap->summary->holder_count;
    } else if (heap->is_in_holders) {
        heap->holders.cursor += scroll_step(&heap->holders, key);
        scroll_fit_cursor(&heap->holders, (int)heap->summary->holder_count, heap->holders.page);
    } else {
        heap->types.cursor += scroll_step(&heap->types, key);
        scroll_fit_cursor(&heap->types, (int)heap->summary->type_count, heap->types.page);
    }
}

static void rank(profile_state *shown, frame_order order) {
    free(shown->ranked);
    shown->order = order;
    shown->ranked = profile_rank(shown->found, order, &shown->count);
    shown->list = (scroll){0};
}

static frame_order first_order(profile_kind kind) {
    return profile_has_labels(kind)       ? LABELS_BY_TOTAL
           : kind == PROFILE_NATIVE_ALLOC ? METHODS_BY_BLAME
                                          : METHODS_BY_SELF;
}

static frame_order next_order(const profile_state *shown) {
    return shown->order == METHODS_BY_SELF    ? METHODS_BY_TOTAL
           : shown->order == METHODS_BY_TOTAL ? first_order(shown->found->kind)
                                              : METHODS_BY_SELF;
}

void view_show_profile(view *state, profile *found) {
    profile_free(state->profile.found);
    state->profile.found = found;
    state->profile.taken_ms = state->live->now.unix_ms;
    rank(&state->profile, first_order(found->kind));
    if (state->mode == MODE_PROFILE_STACKS)
        state->mode = MODE_NORMAL;
}

static void press_in_profile(view *state, keypress key) {
    profile_state *shown = &state->profile;
    if (!shown->count)
        return;
    if (key == PRESS_ENTER) {
        state->mode = state->mode == MODE_PROFILE_STACKS ? MODE_NORMAL : MODE_PROFILE_STACKS;
        shown->stacks.top = 0;
    } else if (state->mode == MODE_PROFILE_STACKS) {
        shown->stacks.top += scroll_step(&shown->stacks, key);
    } else if (key == 'o') {
        rank(shown, next_order(shown));
    } else {
        shown->list.cursor += scroll_step(&shown->list, key);
        scroll_fit_cursor(&shown->list, (int)shown->count, shown->list.page);
    }
}

static view_wish press_to_choose_profile(view *state, keypress key) {
    static const keypress keys[] = {[PROFILE_CPU] = 'c',
                                    [PROFILE_ALLOC] = 'a',
                                    [PROFILE_EXCEPTIONS] = 'e',
                                    [PROFILE_NATIVE_CPU] = 'k',
                                    [PROFILE_NATIVE_ALLOC] = 'm'};
    state->mode = MODE_NORMAL;
    for (profile_kind kind = PROFILE_CPU; kind < ARRAY_LEN(keys); kind++) {
        state->profile.wanted = kind;
        if (keys[kind] && key == keys[kind])
            return WISH_PROFILE;
    }
    return WISH_NONE;
}

void view_show_stacks(view *state, char *report, size_t deadlocks) {
    free_page(&state->stacks);
    state->stacks = (text_page){.alerts = deadlocks};
    state->stacks.report = report;
}

void view_show_findings(view *state, char *report, bool is_final) {
    free_page(&state->findings);
    state->findings = (text_page){0};
    state->findings.report = report;
    if (!state->is_investigating || (is_final && state->mode == MODE_NORMAL))
        state->mode = MODE_FINDINGS;
    state->is_investigating = !is_final;
}

/* The first press shows what there is, and one more asks for a new one. */
static void press_to_investigate(view *state) {
    if (state->findings.report && state->mode != MODE_FINDINGS)
        state->mode = MODE_FINDINGS;
    else if (!state->is_investigating)
        begin_asking(state, MODE_CONFIRM_INVESTIGATION);
}

static void press_in_tab(view *state, keypress key) {
    if (state->mode == MODE_FINDINGS)
        state->findings.place.top += scroll_step(&state->findings.place, key);
    else if (state->tab == TAB_COUNTERS)
        press_in_counters(state, key);
    else if (state->tab == TAB_HEAP)
        press_in_heap(state, key);
    else if (state->tab == TAB_PROFILE)
        press_in_profile(state, key);
    else if (state->tab == TAB_STACKS)
        state->stacks.place.top += scroll_step(&state->stacks.place, key);
    else if (state->tab == TAB_COLLECTIONS)
        state->collections.top += scroll_step(&state->collections, key);
    else if (state->tab == TAB_EVENTS) /* counted from its end */
        state->events.top -= scroll_step(&state->events, key);
}

static view_wish press_in_replay(view *state, keypress key) {
    bool scrolls = state->tab != TAB_OVERVIEW;
    static const struct {
        keypress key;
        view_wish wish;
    } wishes[] = {{PRESS_LEFT, WISH_BACK}, {PRESS_RIGHT, WISH_FORWARD},
                  {'<', WISH_SLOWER},      {',', WISH_SLOWER},
                  {'>', WISH_FASTER},      {'.', WISH_FASTER},
                  {'[', WISH_START},       {']', WISH_END}};
    for (size_t i = 0; i < ARRAY_LEN(wishes); i++)
        if (wishes[i].key == key)
            return wishes[i].wish;
    return scrolls             ? WISH_NONE
           : key == PRESS_HOME ? WISH_START
           : key == PRESS_END  ? WISH_END
                               : WISH_NONE;
}

static view_wish press_anywhere(view *state, keypress key) {
    if (key == 'q')
        return WISH_QUIT;
    if (key >= '1' && key < '1' + TAB_COUNT) {
        show_tab(state, key - '1');
    } else if (key == PRESS_TAB || key == PRESS_BACK_TAB) {
        show_tab(state, state->tab + (key == PRESS_TAB ? 1 : TAB_COUNT - 1));
    } else if (key == 'p' || key == 'r' || (key == ' ' && state->replay.is_on)) {
        view_set_paused(state, key == ' ' ? !state->paused : key == 'p');
    } else if (key == '+' || key == '=' || key == '-') {
        zoom(state, key != '-');
    } else if (key == '?') {
        state->mode = MODE_HELP;
        state->help.top = 0;
    } else if (key == 'd' || key == 't') {
        begin_asking(state, key == 'd' ? MODE_CONFIRM_DUMP : MODE_RULE);
    } else if (key == 's') {
        show_tab(state, TAB_HEAP);
        begin_asking(state, MODE_CONFIRM_SNAPSHOT);
    } else if (key == 'c') {
        show_tab(state, TAB_PROFILE);
        begin_asking(state, MODE_CHOOSE_PROFILE);
    } else if (key == 'w') {
        show_tab(state, TAB_STACKS);
        begin_asking(state, MODE_CONFIRM_STACKS);
    } else if (key == 'i') {
        press_to_investigate(state);
    } else if (key == 'x') {
        state->table.exact = !state->table.exact;
    } else if (key == '/') {
        state->tab = TAB_COUNTERS;
        state->mode = MODE_FILTER;
    } else if (key == PRESS_ESCAPE) {
        if (state->mode == MODE_NORMAL)
            buffer_truncate(&state->table.filter, 0);
        state->mode = MODE_NORMAL;
    } else {
        press_in_tab(state, key);
        return state->replay.is_on ? press_in_replay(state, key) : WISH_NONE;
    }
    return WISH_NONE;
}

static view_wish wish_to_confirm(view_mode mode) {
    return mode == MODE_CONFIRM_DUMP            ? WISH_DUMP
           : mode == MODE_CONFIRM_SNAPSHOT      ? WISH_SNAPSHOT
           : mode == MODE_CONFIRM_STACKS        ? WISH_STACKS
           : mode == MODE_CONFIRM_INVESTIGATION ? WISH_INVESTIGATION
                                                : WISH_NONE;
}

view_wish view_press(view *state, keypress key) {
    buffer_truncate(&state->remark, 0);
    if (state->mode == MODE_FILTER || state->mode == MODE_RULE)
        return press_while_typing(state, key);
    key = key >= 'A' && key <= 'Z' ? key - 'A' + 'a' : key;
    view_wish asked = wish_to_confirm(state->mode);
    if (asked != WISH_NONE) {
        state->mode = MODE_NORMAL;
        return key == 'y' ? asked : WISH_NONE;
    }
    if (state->mode == MODE_CHOOSE_PROFILE)
        return press_to_choose_profile(state, key);
    if (state->mode != MODE_HELP)
        return press_anywhere(state, key);
    int step = scroll_step(&state->help, key);
    state->help.top += step;
    if (!step)
        state->mode = MODE_NORMAL;
    return step || key == '?' || key == PRESS_ESCAPE || key == PRESS_ENTER
               ? WISH_NONE
               : press_anywhere(state, key);
}
