/* Gathers the vitals of one interval into a row. The kernel's come on our own tick, and the
 * runtime's some 100 ms later, or never while it is frozen; a row waits for them a little. */
#pragma once

#include "counters/stream.h"

#define WIDE_ROWS_TIMEOUT_NS (250 * NS_PER_MS)
#define WIDE_ROWS_MAX_WAITING 8

typedef void (*wide_row_callback)(void *context, int64_t unix_ms, const double values[VITAL_COUNT]);

typedef struct {
    moment time;
    double values[VITAL_COUNT];
} wide_row;

typedef struct {
    int64_t interval_ns;
    wide_row_callback on_row;
    void *context;
    wide_row waiting[WIDE_ROWS_MAX_WAITING];
    size_t count;
    double arrived[VITAL_COUNT]; /* since the last tick of either kind */
    double early[VITAL_COUNT];   /* the runtime's, for a row that has not begun */
    bool has_early;
} wide_rows;

void wide_rows_init(wide_rows *rows, double interval_s, wide_row_callback on_row, void *context);
void wide_rows_add(wide_rows *rows, const sample *taken);
void wide_rows_tick(wide_rows *rows, tick_kind kind, moment time);

/* Writes the rows that still wait for the runtime, and starts afresh. */
void wide_rows_finish(wide_rows *rows);
