#include "output/wide_rows.h"

#include <math.h>
#include <string.h>

void wide_rows_init(wide_rows *rows, double interval_s, wide_row_callback on_row, void *context) {
    *rows =
        (wide_rows){.interval_ns = seconds_to_ns(interval_s), .on_row = on_row, .context = context};
    vitals_clear(rows->arrived);
    vitals_clear(rows->early);
}

void wide_rows_add(wide_rows *rows, const sample *taken) {
    if (series_vital(taken->series) != VITAL_NONE)
        rows->arrived[series_vital(taken->series)] = taken->value;
}

static void move_values(double to[VITAL_COUNT], double from[VITAL_COUNT]) {
    for (vital_id id = 0; id < VITAL_COUNT; id++)
        if (!isnan(from[id]))
            to[id] = from[id];
    vitals_clear(from);
}

static void release_first(wide_rows *rows, size_t count) {
    for (size_t i = 0; i < count; i++)
        rows->on_row(rows->context, rows->waiting[i].time.unix_ms, rows->waiting[i].values);
    rows->count -= count;
    memmove(rows->waiting, rows->waiting + count, rows->count * sizeof *rows->waiting);
}

static void note_runtime_tick(wide_rows *rows, moment time) {
    for (size_t i = 0; i < rows->count; i++) {
        if (time.steady_ns - rows->waiting[i].time.steady_ns <= rows->interval_ns * 3 / 4) {
            move_values(rows->waiting[i].values, rows->arrived);
            release_first(rows, i + 1);
            return;
        }
    }
    release_first(rows, rows->count);
    move_values(rows->early, rows->arrived);
    rows->has_early = true;
}

void wide_rows_tick(wide_rows *rows, tick_kind kind, moment time) {
    if (kind == TICK_OF_RUNTIME) {
        note_runtime_tick(rows, time);
        return;
    }
    while (
        rows->count == WIDE_ROWS_MAX_WAITING ||
        (rows->count && time.steady_ns - rows->waiting[0].time.steady_ns >= WIDE_ROWS_TIMEOUT_NS))
        release_first(rows, 1);
    wide_row *row = &rows->waiting[rows->count++];
    row->time = time;
    vitals_clear(row->values);
    move_values(row->values, rows->early);
    move_values(row->values, rows->arrived);
    if (kind == TICK_ALONE || rows->has_early)
        release_first(rows, rows->count);
    rows->has_early = false;
}

void wide_rows_finish(wide_rows *rows) {
    release_first(rows, rows->count);
    vitals_clear(rows->early);
    rows->has_early = false;
}
