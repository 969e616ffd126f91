#include "counters/logs/rows.h"

#include "base/format.h"
#include "base/memory.h"
#include "counters/logs/cells.h"

#include <math.h>
#include <stdlib.h>

#define MINUTE_MS INT64_C(60000)
#define HOUR_MS (60 * MINUTE_MS)
/* Read the wrong way round, one midnight looks like a month. */
#define SHORTEST_MONTH_MS (27 * 24 * HOUR_MS)

enum {
    CHUNK_BYTES = 1 << 15,
    LEAST_BATCH = 1024,
    STEP_COUNT = 1001,     /* whose median is the interval */
    MAX_DOUBLED_TIMES = 8, /* in a row; ticks that come late share a second now and then */
    USUAL_LAG_MS = 5000,
    MAX_QUICK_CHANGES = 8,
};

typedef struct {
    log_row row;
    uint32_t nth; /* of its series at this time */
    uint32_t arrival;
} held_row;

typedef struct {
    const runtime_counter *counter;
    uint32_t in_first_minute;
    /* Of this pass, in the order of the file. */
    int64_t read_ms;
    uint32_t nth;
    /* And in order of time. */
    int64_t sorted_ms;
    uint32_t doubled;
    bool is_doubled, has_echo;
} series_state;

struct log_rows {
    log_source source;
    log_facts facts;
    series_table *table;
    struct {
        series_state *items;
        size_t count, capacity;
    } known;
    uint64_t size;   /* a log that is still being written is read as far as it first went */
    int64_t lag_ms;  /* the most that a row is behind an earlier one */
    int64_t unit_ms; /* of times that are coarser than the interval; else 0 */
    bool is_surveyed;

    struct {
        log_parser *parser;
        uint64_t offset;
        bool has_ended, stepped_back;
        uint64_t rows, repeats, neighbours;
        int64_t rates, spare_rates; /* of the runtime's EventCounters */
        uint32_t last_id;
        int last_pid, quick_changes; /* of pid, within a second of the one before */
        int64_t changed_ms;
        int64_t first_ms, latest_ms, shift_ms;
    } pass;
    struct {
        held_row *items;
        size_t count, capacity, next, ready;
    } held;
    uint8_t chunk[CHUNK_BYTES];
};

static series_state *state_of(log_rows *self, uint32_t id) {
    while (self->known.count <= id) {
        const series *added = series_by_id(self->table, (uint32_t)self->known.count);
        ((series_state *)ARRAY_PUSH(&self->known))->counter = runtime_counter_of(added);
    }
    return &self->known.items[id];
}

/* dotnet-counters writes local time, which goes back by an hour on one night of the year. */
static void undo_end_of_summer_time(log_rows *self, const series_state *state, log_row *row) {
    int64_t back_ms = state->read_ms - (row->unix_ms + self->pass.shift_ms);
    int64_t hour = row->unix_ms / HOUR_MS % 24;
    if ((hour >= 23 || hour < 4) && back_ms > HOUR_MS - 5 * MINUTE_MS && back_ms <= HOUR_MS &&
        !self->pass.stepped_back && self->pass.latest_ms - state->read_ms < USUAL_LAG_MS &&
        self->pass.rows > 2 * (self->known.count - VITAL_COUNT) + VITAL_COUNT &&
        (log_parser_traits(self->pass.parser)->shown & SHOWS_NO_ZONE))
        self->pass.shift_ms += HOUR_MS;
    else
        self->pass.stepped_back |= back_ms > 0;
    row->unix_ms += self->pass.shift_ms;
}

static bool survey_row(log_rows *self, series_state *state, log_row row, error *err) {
    log_facts *facts = &self->facts;
    if (self->pass.latest_ms - row.unix_ms > self->lag_ms)
        self->lag_ms = self->pass.latest_ms - row.unix_ms;
    if (row.unix_ms == self->pass.first_ms)
        state->in_first_minute = state->nth + 1;
    if (row.pid != self->pass.last_pid) {
        self->pass.quick_changes += llabs(row.unix_ms - self->pass.changed_ms) < 1000;
        self->pass.last_pid = row.pid;
        self->pass.changed_ms = row.unix_ms;
    }
    if (self->pass.quick_changes > MAX_QUICK_CHANGES && self->lag_ms < USUAL_LAG_MS)
        return fail(err, ERROR_BAD_INPUT, "it mixes processes that ran at the same time") ||
               with_remedy(err, "keep only the rows of one pid");
    facts->has_counters |= row.series_id >= VITAL_COUNT;
    facts->own_vitals |= row.series_id < VITAL_COUNT ? VITAL_BIT(row.series_id) : 0;
    if (!state->counter)
        return true;
    facts->derived_vitals |= VITAL_BIT(runtime_counter_figure(state->counter)) & ALL_VITALS;
    return runtime_counter_is_plausible(state->counter, row.value) ||
           fail(err, ERROR_BAD_INPUT, "%s is too much for %s, and has lost its decimal point",
                format_exact(row.value).text,
                series_by_id(self->table, row.series_id)->display_name) ||
           with_remedy(err, "a spreadsheet does that where a point groups thousands: use the file "
                            "as it was before");
}

/* Rows that share a coarse time are spread over it, and those of the first over its end. */
static int64_t offset_in_unit(const log_rows *self, const series_state *state, int64_t unix_ms) {
    double step_ms = self->facts.traits.least_span_s * 1000;
    double offset_ms = state->nth * step_ms;
    if (unix_ms == self->facts.first_ms)
        offset_ms += fmax((double)self->unit_ms - state->in_first_minute * step_ms, 0);
    return (int64_t)fmin(offset_ms, (double)self->unit_ms - 1);
}

/* Ticks that jitter across a second share one too, but leave another empty. */
static void count_spare_rate(log_rows *self, const series_state *state, log_row row) {
    if (!state->counter || !(row.span_s >= 1) ||
        series_by_id(self->table, row.series_id)->source != SOURCE_EVENT_COUNTER)
        return;
    int64_t step_ms = row.unix_ms - state->read_ms;
    self->pass.rates++;
    self->pass.spare_rates += (step_ms < LOG_MAX_ECHO_MS) - ((double)step_ms > 1500 * row.span_s);
}

static bool on_row(void *context, log_row row, error *err) {
    log_rows *self = context;
    series_state *state = state_of(self, row.series_id);
    undo_end_of_summer_time(self, state, &row);
    count_spare_rate(self, state, row);
    state->nth = row.unix_ms == state->read_ms ? state->nth + 1 : 0;
    state->read_ms = row.unix_ms;
    self->pass.repeats += state->nth > 0;
    self->pass.neighbours += state->nth && row.series_id == self->pass.last_id;
    self->pass.last_id = row.series_id;
    if (!self->pass.rows++ || row.unix_ms < self->pass.first_ms)
        self->pass.first_ms = row.unix_ms;
    if (row.unix_ms > self->pass.latest_ms)
        self->pass.latest_ms = row.unix_ms;
    if (!self->is_surveyed)
        return survey_row(self, state, row, err);
    if (self->held.count == LOG_MAX_HELD_ROWS)
        return fail(err, ERROR_BAD_INPUT, "more than %s samples are out of order",
                    format_grouped(LOG_MAX_HELD_ROWS).text) ||
               with_remedy(err, "sort the rows by time");
    if (self->unit_ms)
        row.unix_ms += offset_in_unit(self, state, row.unix_ms);
    *(held_row *)ARRAY_PUSH(&self->held) =
        (held_row){row, self->unit_ms ? 0 : state->nth, (uint32_t)self->pass.rows};
    return true;
}

void log_rows_rewind(log_rows *self) {
    log_parser_free(self->pass.parser);
    memset(&self->pass, 0, sizeof self->pass);
    self->pass.parser = log_parser_new(self->table, self->facts.dialect, on_row, self);
    self->held.count = self->held.next = self->held.ready = 0;
    for (series_state *each = self->known.items; each < self->known.items + self->known.count;
         each++)
        *each = (series_state){.counter = each->counter, .in_first_minute = each->in_first_minute};
}

static bool read_chunk(log_rows *self, error *err) {
    uint64_t left = self->size - self->pass.offset;
    ssize_t count = self->source.read(self->source.context, self->pass.offset, self->chunk,
                                      left < CHUNK_BYTES ? (size_t)left : CHUNK_BYTES, err);
    if (count < 0)
        return false;
    self->pass.offset += (size_t)count;
    self->pass.has_ended = count == 0;
    return log_parser_feed(self->pass.parser, (span){self->chunk, (size_t)count}, err);
}

static int by_time(const void *left, const void *right) {
    const held_row *a = left;
    const held_row *b = right;
    if (a->row.unix_ms != b->row.unix_ms)
        return a->row.unix_ms < b->row.unix_ms ? -1 : 1;
    if (a->nth != b->nth)
        return a->nth < b->nth ? -1 : 1;
    return a->arrival < b->arrival ? -1 : 1;
}

/* Sorts a batch, of which the rows that no later one can precede are then ready. */
static bool refill(log_rows *self, error *err) {
    size_t kept = self->held.count -= self->held.next;
    if (kept)
        memmove(self->held.items, self->held.items + self->held.next, kept * sizeof(held_row));
    self->held.next = self->held.ready = 0;
    while (!self->pass.has_ended && self->held.count < kept + kept / 2 + LEAST_BATCH)
        if (!read_chunk(self, err))
            return false;
    if (self->held.count)
        qsort(self->held.items, self->held.count, sizeof(held_row), by_time);
    int64_t settled_ms = self->pass.has_ended ? INT64_MAX : self->pass.latest_ms - self->lag_ms;
    while (self->held.ready < self->held.count &&
           self->held.items[self->held.ready].row.unix_ms < settled_ms)
        self->held.ready++;
    return true;
}

const log_row *log_rows_peek(log_rows *self, error *err) {
    while (self->held.next == self->held.ready)
        if (self->pass.has_ended || !refill(self, err))
            return NULL;
    return &self->held.items[self->held.next].row;
}

void log_rows_drop(log_rows *self) {
    self->held.next++;
}

static bool survey(log_rows *self, bool day_first, error *err) {
    self->facts.dialect.day_first = day_first;
    self->lag_ms = 0;
    log_rows_rewind(self);
    bool ok = true;
    while (ok && !self->pass.has_ended)
        ok = read_chunk(self, err);
    self->size = self->pass.offset;
    self->facts.traits = *log_parser_traits(self->pass.parser);
    self->facts.first_ms = self->pass.first_ms;
    self->facts.clock_went_back = self->pass.shift_ms > 0;
    return ok && self->facts.traits.is_log;
}

/* Where no date tells, the order that makes the log shorter is taken, and else the usual one. */
static bool settle_date_order(log_rows *self, error *err) {
    unsigned shown = self->facts.traits.shown;
    int64_t length_ms = self->pass.latest_ms - self->pass.first_ms;
    if (!(shown & SHOWS_UNSURE_DATE) || (shown & SHOWS_MONTH_FIRST))
        return true;
    if (shown & SHOWS_DAY_FIRST)
        return survey(self, true, err);
    self->facts.guessed_date_order = true;
    if (!(shown & SHOWS_DOTTED_DATE) && length_ms < SHORTEST_MONTH_MS)
        return true;
    return survey(self, true, err) &&
           (self->pass.latest_ms - self->pass.first_ms <= length_ms || survey(self, false, err));
}

static bool settle_decimal_mark(log_rows *self, error *err) {
    const log_traits *traits = &self->facts.traits;
    self->facts.dialect.decimal_comma = traits->shown & SHOWS_DECIMAL_COMMA;
    unsigned unsure = SHOWS_UNSURE_COMMA | (traits->separator == ',' ? 0 : SHOWS_UNSURE_POINT);
    return (traits->shown & (SHOWS_DECIMAL_POINT | SHOWS_DECIMAL_COMMA)) ||
           !(traits->shown & unsure) ||
           fail(err, ERROR_BAD_INPUT, "nothing shows whether '%s' has decimals or thousands",
                traits->unsure_number) ||
           with_remedy(err, "save it with commas between cells, decimal points, and no thousands "
                            "separators");
}

/* Lost seconds follow from the order of the rows, if the minutes show that it is the first one. */
static bool settle_time_unit(log_rows *self, error *err) {
    const log_traits *traits = &self->facts.traits;
    if (!(traits->shown & SHOWS_FRACTION) && traits->least_span_s < 1)
        self->unit_ms = 1000;
    if ((traits->shown & SHOWS_SECONDS) || self->pass.repeats <= self->pass.rows / 8)
        return true;
    self->unit_ms = MINUTE_MS;
    self->facts.lost_seconds = true;
    return (traits->least_span_s < 60 && !self->lag_ms &&
            self->pass.latest_ms > self->pass.first_ms &&
            self->pass.neighbours < self->pass.repeats / 2) ||
           fail(err, ERROR_BAD_INPUT, "its times have lost their seconds") ||
           with_remedy(err, "use the file as it was before a spreadsheet saved it, or format the "
                            "times as yyyy-mm-dd hh:mm:ss there");
}

static int by_size(const void *left, const void *right) {
    return (*(const int64_t *)left > *(const int64_t *)right) -
           (*(const int64_t *)left < *(const int64_t *)right);
}

/* The names of rates give the interval, but the first releases of dotnet-counters put a fixed one
 * there, and a log need have no rate. */
static void settle_interval(log_rows *self, int64_t *steps_ms, size_t count) {
    double named_s = self->facts.traits.least_span_s;
    qsort(steps_ms, count, sizeof *steps_ms, by_size);
    int64_t median_ms = count ? steps_ms[count / 2] : 1000;
    double step_ms = (double)median_ms;
    double unit_ms = step_ms >= 950 ? 500 : step_ms >= 95 ? 50 : 1;
    self->facts.interval_s =
        isfinite(named_s) && (!count || fabs(step_ms / 1000 / named_s - 1) < 0.35)
            ? named_s
            : round(step_ms / unit_ms) * unit_ms / 1000;
}

/* Logs that were joined step back in time, which is all that tells their overlap from echoes. */
static bool has_echoes(const log_rows *self) {
    vital_set since_net6 = VITAL_BIT(VITAL_HEAP_COMMITTED) | VITAL_BIT(VITAL_GC_PAUSE);
    return self->pass.spare_rates > self->pass.rates / 8 && self->lag_ms < USUAL_LAG_MS &&
           !self->unit_ms && !self->facts.own_vitals && !(self->facts.derived_vitals & since_net6);
}

/* Goes through the start of an orderly log, and all of any other. */
static bool check_steps(log_rows *self, error *err) {
    bool is_orderly = self->lag_ms < USUAL_LAG_MS && self->pass.repeats <= self->pass.rows / 8;
    /* With no rate to name the interval, it may be under a second. */
    bool is_faster_than_clock = !isfinite(self->facts.traits.least_span_s) && !self->lag_ms;
    int64_t steps_ms[STEP_COUNT];
    size_t count = 0;
    self->is_surveyed = true;
    self->facts.has_echoes = has_echoes(self);
    log_rows_rewind(self);
    for (const log_row *row;
         (count < STEP_COUNT || !is_orderly) && (row = log_rows_peek(self, err));
         log_rows_drop(self)) {
        series_state *state = &self->known.items[row->series_id];
        if (self->facts.has_echoes && !state->has_echo &&
            row->unix_ms - state->sorted_ms < LOG_MAX_ECHO_MS) {
            state->has_echo = true;
            continue;
        }
        if (row->unix_ms == state->sorted_ms) {
            state->doubled += !state->is_doubled;
            state->is_doubled = true;
            /* An app's own counters may share a display name. */
            if (state->doubled < MAX_DOUBLED_TIMES || is_faster_than_clock ||
                (!state->counter && row->series_id >= VITAL_COUNT))
                continue;
            return fail(err, ERROR_BAD_INPUT, "it has two values of a counter for each time at %s",
                        format_time_iso(row->unix_ms).text) ||
                   with_remedy(err, "logs that overlap must be read one at a time, and one whose "
                                    "clock was put back must not be sorted");
        }
        if (state->sorted_ms && count < STEP_COUNT)
            steps_ms[count++] = row->unix_ms - state->sorted_ms;
        /* Ticks that were held up come in pairs too, but after a longer step. */
        if (!state->is_doubled ||
            (double)(row->unix_ms - state->sorted_ms) > 1500 * self->facts.traits.least_span_s)
            state->doubled = 0;
        state->is_doubled = state->has_echo = false;
        state->sorted_ms = row->unix_ms;
    }
    settle_interval(self, steps_ms, count);
    log_rows_rewind(self);
    return !err->code;
}

log_rows *log_rows_open(log_source source, error *err) {
    log_rows *self = must_alloc(sizeof *self);
    self->source = source;
    self->table = series_table_new();
    self->size = UINT64_MAX;
    state_of(self, VITAL_COUNT - 1);
    error fault = {0};
    if (survey(self, false, &fault) &&
        (self->pass.rows || fail(&fault, ERROR_BAD_INPUT, "it is a log with no sample in it")) &&
        settle_date_order(self, &fault) && settle_decimal_mark(self, &fault) &&
        settle_time_unit(self, &fault) && check_steps(self, &fault)) {
        if (self->facts.derived_vitals & VITAL_BIT(VITAL_GEN2))
            self->facts.derived_vitals |= VITAL_BIT(VITAL_HEAP_AFTER);
        return self;
    }
    if (self->facts.traits.is_log || fault.code == ERROR_IO)
        *err = fault;
    log_rows_free(self);
    return NULL;
}

void log_rows_free(log_rows *self) {
    if (!self)
        return;
    log_parser_free(self->pass.parser);
    series_table_free(self->table);
    free(self->known.items);
    free(self->held.items);
    free(self);
}

const log_facts *log_rows_facts(const log_rows *self) {
    return &self->facts;
}

const series_table *log_rows_series(const log_rows *self) {
    return self->table;
}

const runtime_counter *log_rows_counter(const log_rows *self, uint32_t series_id) {
    return self->known.items[series_id].counter;
}
