/* The latest figure and the past of each series that --counters selects. */
#pragma once

#include "counters/sample.h"
#include "counters/value_history.h"

typedef struct {
    const series *series; /* NULL for an id that we have not seen */
    double value, delta;  /* the latter is NaN at first */
    int64_t fresh_until_ns;
    value_history past; /* empty for a vital, which history has */
} counter_row;

typedef struct {
    counter_row *by_id;
    size_t capacity;
    uint32_t *items; /* the ids that have been seen */
    size_t count, items_capacity;
    bool is_sorted;
    int64_t newest_ns[SOURCE_METER + 1]; /* the latest sample from each source */
} counter_rows;

void rows_note(counter_rows *rows, const sample *taken, double interval_s);
/* By provider, then by name and tags. */
void rows_sort(counter_rows *rows);
counter_rows rows_copy(const counter_rows *rows);
void rows_free(counter_rows *rows);

/* Whether the row has stopped reporting while other series of its source go on. */
bool row_is_stale(const counter_rows *rows, const counter_row *row);
