#include "counters/logs/player.h"

#include "base/memory.h"
#include "counters/inferred_gcs.h"

#include <math.h>
#include <stdlib.h>

/* A process that comes back from a pause with less than this of its memory is another. */
#define KEPT_SHARE 0.7
/* Two ticks that share a second may have been sorted either way round. */
#define KEPT_METHODS_SHARE 0.95

typedef struct {
    uint64_t tick; /* the number of the last that had the series */
    int64_t echo_before_ms;
} sighting;

struct log_player {
    log_rows *rows;
    const log_facts *facts;
    const char *name;
    struct {
        sample *items;
        size_t count, capacity;
    } tick;
    struct {
        sighting *items; /* by series */
        size_t capacity;
    } seen;
    uint64_t ticks;
    runtime_figures counted;

    /* Of the process at hand. */
    int pid;
    int64_t last_ms;
    double latest[FIGURE_COUNT];
    inferred_gcs collections;
};

log_player *log_player_new(log_rows *rows, const char *name) {
    log_player *self = must_alloc(sizeof *self);
    self->rows = rows;
    self->facts = log_rows_facts(rows);
    self->name = self->facts->traits.name[0] ? self->facts->traits.name : name;
    runtime_figures_init(&self->counted);
    log_rows_rewind(rows);
    return self;
}

void log_player_free(log_player *self) {
    if (!self)
        return;
    free(self->tick.items);
    free(self->seen.items);
    free(self);
}

vital_set log_shown_vitals(const log_facts *facts) {
    return facts->own_vitals ? facts->own_vitals | facts->traits.columns : facts->derived_vitals;
}

/* An echo adds to the rates of its tick, and only repeats its levels. */
static void count_sample(log_player *self, const sample *taken, bool is_echo) {
    const runtime_counter *counter = log_rows_counter(self->rows, taken->series->id);
    if (counter && (!is_echo || taken->series->kind == SERIES_INCREASE))
        runtime_figures_add(&self->counted, counter, taken);
}

/* A tick ends at a pause, or where a series comes again other than as an echo. Returns the row
 * after it. */
static const log_row *gather_tick(log_player *self, const log_row *row, error *err) {
    double interval_s = self->facts->interval_s;
    int pid = row->pid;
    /* Ticks that were held up come in pairs too, but after a longer step. */
    bool takes_echo = self->facts->has_echoes &&
                      (!self->ticks || (double)(row->unix_ms - self->last_ms) <= 1500 * interval_s);
    self->tick.count = 0;
    self->ticks++;
    for (int64_t last_ms = row->unix_ms; row; row = log_rows_peek(self->rows, err)) {
        self->seen.items = array_reserve(self->seen.items, &self->seen.capacity,
                                         (size_t)row->series_id + 1, sizeof(sighting));
        sighting *seen = &self->seen.items[row->series_id];
        bool is_repeat = seen->tick == self->ticks;
        if ((is_repeat && row->unix_ms >= seen->echo_before_ms) || row->pid != pid ||
            (double)(row->unix_ms - last_ms) > interval_s * 1000 / 4)
            break;
        *seen = (sighting){self->ticks,
                           row->unix_ms + (takes_echo && !is_repeat ? LOG_MAX_ECHO_MS : 0)};
        last_ms = row->unix_ms;
        double span_s = row->span_s > 0 ? row->span_s : interval_s;
        /* A steady time of 0 means none. */
        int64_t steady_ns = (row->unix_ms - self->facts->first_ms) * NS_PER_MS + NS_PER_S;
        sample *taken = ARRAY_PUSH(&self->tick);
        *taken = (sample){.series = series_by_id(log_rows_series(self->rows), row->series_id),
                          .time = {steady_ns, row->unix_ms},
                          .value = row->value,
                          .span_s = span_s,
                          .total = NAN,
                          .at_our_pace = span_s == interval_s};
        count_sample(self, taken, is_repeat);
        log_rows_drop(self->rows);
    }
    return row;
}

static void work_out_figures(log_player *self, double figures[FIGURE_COUNT]) {
    const sample *end = self->tick.items + self->tick.count;
    runtime_figures_take(&self->counted, figures);
    for (vital_id id = 0; id < VITAL_COUNT; id++)
        if (self->facts->own_vitals & VITAL_BIT(id))
            figures[id] = NAN;
    for (const sample *each = self->tick.items; each < end; each++)
        if (each->series->source == SOURCE_VITAL && each->value >= 0)
            figures[each->series->id] = each->value;
}

/* For a log with no pids. Our own has no `cpu` at the first sample of a process. */
static bool starts_anew(const log_player *self, const double figures[FIGURE_COUNT], int64_t unix_ms,
                        bool is_last) {
    const double *latest = self->latest;
    double gap_s = (double)(unix_ms - self->last_ms) / 1000;
    double interval_s = self->facts->interval_s;
    vital_id size = isnan(latest[VITAL_RSS]) ? VITAL_HEAP : VITAL_RSS;
    bool may_be_gc = figures[VITAL_GC_GEN2] > 0 || !isnan(latest[FIGURE_METHODS_JITTED]);
    return gap_s > fmax(LOG_MAX_GAP_S, LOG_MAX_GAP_INTERVALS * interval_s) ||
           figures[FIGURE_METHODS_JITTED] < KEPT_METHODS_SHARE * latest[FIGURE_METHODS_JITTED] ||
           (gap_s > 1.5 * interval_s + 0.5 && figures[size] < KEPT_SHARE * latest[size] &&
            !may_be_gc) ||
           ((self->facts->own_vitals & VITAL_BIT(VITAL_CPU)) &&
            (self->facts->own_vitals & VITAL_BIT(VITAL_RSS)) && !is_last &&
            !isnan(latest[VITAL_CPU] + figures[VITAL_RSS]) && isnan(figures[VITAL_CPU]));
}

/* In our own logs the kernel and the runtime each tick at their own time. */
static void end_tick(const log_player *self, vital_set present, moment time, const stream *out) {
    vital_set of_kernel = self->facts->own_vitals & vitals_from(FROM_KERNEL);
    vital_set of_runtime = self->facts->own_vitals & ~of_kernel;
    bool awaits_runtime = of_kernel && of_runtime && !(present & of_runtime);
    if (present || !log_shown_vitals(self->facts))
        stream_tick(out,
                    of_kernel && !(present & of_kernel) ? TICK_OF_RUNTIME
                    : awaits_runtime                    ? TICK_OF_KERNEL
                                                        : TICK_ALONE,
                    time);
    stream_flush(out);
}

bool log_player_next(log_player *self, stream *out, error *err) {
    const log_row *first = log_rows_peek(self->rows, err);
    if (!first)
        return false;
    int pid = first->pid;
    bool is_last = !gather_tick(self, first, err);
    if (err->code)
        return false;
    moment time = self->tick.items[0].time;
    double figures[FIGURE_COUNT];
    work_out_figures(self, figures);
    if (self->ticks == 1 || pid != self->pid ||
        (!pid && starts_anew(self, figures, time.unix_ms, is_last))) {
        self->pid = pid;
        self->collections = (inferred_gcs){0};
        memcpy(self->latest, figures, sizeof figures);
        stream_target(out, (target_label){.pid = pid, .name = self->name, .runtime = ""}, time);
    }
    self->last_ms = time.unix_ms;
    inferred_gcs_note(&self->collections, figures, figures[FIGURE_FREE_BYTES], time.steady_ns, out);
    stream_vitals(out, figures, time, true);
    for (size_t i = 0; i < self->tick.count; i++)
        stream_sample(out, &self->tick.items[i]);
    vital_set present = 0;
    for (uint32_t id = 0; id < FIGURE_COUNT; id++) {
        if (isnan(figures[id]))
            continue;
        self->latest[id] = figures[id];
        present |= VITAL_BIT(id) & ALL_VITALS;
        if (id < VITAL_COUNT && !self->facts->own_vitals) {
            sample vital =
                sample_of_level(series_by_id(log_rows_series(self->rows), id), time, figures[id]);
            stream_sample(out, &vital);
        }
    }
    end_tick(self, present, time, out);
    return true;
}
