#include "tui/view.h"

#include "base/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define STALE_AFTER_TICKS 3.5

void view_free(view *state) {
    for (size_t i = 0; i < state->message_count; i++)
        free(state->messages[i].text);
    free(state->rows);
    free(state->order.items);
    *state = (view){0};
}

void view_note_target(view *state, const target_label *target) {
    snprintf(state->title, sizeof state->title, "%s (pid %d%s%s)", target->name, target->pid,
             target->runtime[0] ? ", .NET " : "", target->runtime);
    /* Another process: the figures of the last one must not pass for its own. */
    if (state->rows)
        memset(state->rows, 0, state->row_capacity * sizeof *state->rows);
    state->order.count = 0;
    state->runtime_tick_ns = state->silent_s = 0;
    state->exited = state->attached = false;
    state->changed = true;
}

void view_note_sample(view *state, const sample *taken) {
    const series *measured = taken->series;
    state->rows = array_reserve(state->rows, &state->row_capacity, (size_t)measured->id + 1,
                                sizeof *state->rows);
    view_row *row = &state->rows[measured->id];
    if (!row->series)
        *row = (view_row){.series = measured, .latest.value = NAN, .shown.value = NAN};
    double value = sample_per_interval(taken, state->interval_s);
    /* A Meter's counter is shown as its total, which .NET 6 and 7 leave to us. */
    if (measured->source == SOURCE_METER && measured->kind == SERIES_INCREASE)
        value = !isnan(taken->total)
                    ? taken->total
                    : taken->value + (isnan(row->latest.value) ? 0 : row->latest.value);
    row->latest = (view_figure){.value = value, .delta = value - row->latest.value};
    row->fresh_until_ns =
        taken->time.steady_ns +
        seconds_to_ns(STALE_AFTER_TICKS * fmin(fmax(state->interval_s, taken->span_s), 1e6));
    /* A vital is reported only at the ticks of its own source. */
    if (measured->source != SOURCE_VITAL &&
        taken->time.steady_ns > state->newest_ns[measured->source]) {
        state->newest_ns[measured->source] = taken->time.steady_ns;
        state->changed |= !state->paused;
    }
    state->changed |= !state->paused && (value != row->shown.value || state->show_deltas);
}

void view_note_tick(view *state, tick_kind kind, moment time) {
    if (kind == TICK_OF_RUNTIME)
        state->runtime_tick_ns = time.steady_ns;
    double silent_s = ns_to_seconds(time.steady_ns - state->runtime_tick_ns);
    int shown_s =
        state->runtime_tick_ns && silent_s > 1.5 * state->interval_s + 1 ? (int)silent_s : 0;
    state->changed |= shown_s != state->silent_s;
    state->silent_s = shown_s;
}

void view_note_message(view *state, event_kind kind, const char *text) {
    state->attached |= kind == EVENT_ATTACHED;
    state->exited |= kind == EVENT_EXITED;
    state->changed = true;
    if (kind == EVENT_ATTACHED)
        return;
    if (state->message_count == VIEW_MAX_MESSAGES) {
        /* A chatty command must not push the path of a dump out. */
        size_t oldest = 0;
        while (oldest < VIEW_MAX_MESSAGES / 2 && state->messages[oldest].kind != EVENT_OUTPUT)
            oldest++;
        oldest %= VIEW_MAX_MESSAGES / 2;
        free(state->messages[oldest].text);
        memmove(state->messages + oldest, state->messages + oldest + 1,
                (--state->message_count - oldest) * sizeof *state->messages);
    }
    state->messages[state->message_count++] = (view_message){kind, must_strdup(text)};
}

void view_apply(view *state, view_command command) {
    size_t step = command == VIEW_UP || command == VIEW_DOWN ? 1 : state->page;
    if (command == VIEW_PAUSE || command == VIEW_RESUME)
        state->paused = command == VIEW_PAUSE;
    else if (command == VIEW_UP || command == VIEW_PAGE_UP)
        state->scroll -= step < state->scroll ? step : state->scroll;
    else if (command == VIEW_DOWN || command == VIEW_PAGE_DOWN)
        state->scroll += step;
    else
        state->scroll = command == VIEW_TOP ? 0 : SIZE_MAX / 2;
    state->changed = true;
}

/* Providers in byte order, which puts the vitals after System.Runtime; then by name and tags. */
static int compare_rows(const void *left, const void *right, void *context) {
    const view_row *rows = context;
    const series *a = rows[*(const uint32_t *)left].series;
    const series *b = rows[*(const uint32_t *)right].series;
    int order = strcmp(a->provider, b->provider);
    if (!order && a->source != SOURCE_VITAL)
        order = strcasecmp(a->display_name, b->display_name);
    if (!order)
        order = strverscmp(a->tags, b->tags);
    return order ? order : (a->id > b->id) - (a->id < b->id);
}

void view_refresh(view *state) {
    if (state->paused)
        return;
    size_t known = state->order.count;
    for (size_t id = 0; id < state->row_capacity; id++) {
        view_row *row = &state->rows[id];
        if (row->series && isnan(row->shown.value))
            *(uint32_t *)ARRAY_PUSH(&state->order) = (uint32_t)id;
        row->shown = row->latest;
        row->shown.is_stale =
            row->series && row->fresh_until_ns < state->newest_ns[row->series->source];
    }
    if (state->order.count > known)
        qsort_r(state->order.items, state->order.count, sizeof(uint32_t), compare_rows,
                state->rows);
}
