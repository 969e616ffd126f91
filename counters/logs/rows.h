/* A log's rows in order of time. The file is read once to learn its dialect and how far its rows
 * stray from that order, and only that many are then held. */
#pragma once

#include "counters/logs/parser.h"
#include "counters/logs/runtime_counters.h"

#include <sys/types.h>

/* Twice as many as a spreadsheet holds. */
#define LOG_MAX_HELD_ROWS (2U << 20)

/* .NET Core 3.1 and 5 often follow a tick with a second one, its echo, about 2 ms later. */
#define LOG_MAX_ECHO_MS 50

/* Like pread(): 0 at the end, or -1 with the error filled in. */
typedef struct {
    void *context;
    ssize_t (*read)(void *context, uint64_t offset, void *bytes, size_t size, error *err);
} log_source;

typedef struct {
    log_traits traits;
    log_dialect dialect;
    double interval_s;
    int64_t first_ms;
    vital_set own_vitals;     /* that it has under our names */
    vital_set derived_vitals; /* that follow from the runtime's counters */
    bool has_counters;        /* other than vitals */
    bool has_echoes;
    bool guessed_date_order, lost_seconds, clock_went_back;
} log_facts;

typedef struct log_rows log_rows;

/* Reads it all, and fails at the first fault. Leaves `err` alone if this is no log at all. */
log_rows *log_rows_open(log_source source, error *err);
/* Accepts NULL. */
void log_rows_free(log_rows *self);

const log_facts *log_rows_facts(const log_rows *self);
const series_table *log_rows_series(const log_rows *self);
const runtime_counter *log_rows_counter(const log_rows *self, uint32_t series_id);

/* The next row, which stays the next until it is dropped. NULL at the end, or with `err` set. */
const log_row *log_rows_peek(log_rows *self, error *err);
void log_rows_drop(log_rows *self);
void log_rows_rewind(log_rows *self);
