#include "output/prometheus/metrics_store.h"

#include "base/format.h"
#include "base/memory.h"
#include "output/event_text.h"
#include "output/prometheus/families.h"

#include <math.h>
#include <stdlib.h>
#include <utlist.h>

enum {
    OUTCOME_COUNT = EVENT_FAILED - EVENT_CAPTURED + 1
};

typedef struct {
    double counts[CAPTURE_KIND_COUNT][OUTCOME_COUNT];
} capture_tally;

struct metrics_store {
    int64_t fresh_ns;
    bool expected[CAPTURE_KIND_COUNT];
    metric vitals[VITAL_COUNT];
    process_metrics *shown;
    family_set families;
    capture_tally captures; /* of processes that have gone too */
    double captured_bytes;
    double exits[ENDING_CAUSE_COUNT];
};

struct process_metrics {
    metrics_store *store;
    process_metrics *prev, *next;
    buffer labels; /* empty unless it is shown */
    int64_t started_ms;
    double values[VITAL_COUNT]; /* in base units; a counter's is its total. NaN until it has one */
    int64_t read_ns[VITAL_COUNT];
    int64_t runtime_heard_ns, kernel_tick_ns;
    capture_tally captures;
    process_lines counters;
};

metrics_store *metrics_store_new(double interval_s, const bool expected[CAPTURE_KIND_COUNT]) {
    metrics_store *store = must_alloc(sizeof *store);
    store->fresh_ns = seconds_to_ns(3 * interval_s + METRICS_GRACE_S);
    memcpy(store->expected, expected, sizeof store->expected);
    for (vital_id id = 0; id < VITAL_COUNT; id++)
        metric_of_vital(&store->vitals[id], id);
    return store;
}

void metrics_store_free(metrics_store *store) {
    for (vital_id id = 0; id < VITAL_COUNT; id++)
        metric_free(&store->vitals[id]);
    free(store);
}

process_metrics *process_metrics_new(metrics_store *store) {
    process_metrics *process = must_alloc(sizeof *process);
    process->store = store;
    return process;
}

static void hide(process_metrics *process) {
    if (!process->labels.size)
        return;
    families_remove(&process->store->families, &process->counters);
    DL_DELETE(process->store->shown, process);
    buffer_free(&process->labels);
    *process = (process_metrics){.store = process->store};
}

void process_metrics_free(process_metrics *process) {
    hide(process);
    free(process);
}

void process_metrics_show(process_metrics *process, const target_label *target,
                          const char *container) {
    hide(process);
    prometheus_add_label(&process->labels, "pid", format_exact(target->pid).text);
    prometheus_add_label(&process->labels, "name", target->name);
    if (container[0])
        prometheus_add_label(&process->labels, "container_id", container);
    process->counters.labels = process->labels.data;
    process->started_ms = target->started_ms;
    vitals_clear(process->values);
    DL_APPEND(process->store->shown, process);
}

bool process_metrics_is_full(const process_metrics *process) {
    return process->counters.has_refused;
}

static void add_to_total(double *total, double added) {
    if (isfinite(added))
        *total = fmax(*total, 0) + fmax(added, 0);
}

static void on_vitals(void *context, const double values[VITAL_COUNT], moment time, bool is_tick) {
    process_metrics *process = context;
    const metric *metrics = process->store->vitals;
    for (vital_id id = 0; id < VITAL_COUNT; id++) {
        if (!isfinite(values[id]) || metrics[id].type == METRIC_COUNTER)
            continue;
        process->values[id] = values[id] * metrics[id].factor;
        process->read_ns[id] = time.steady_ns;
    }
    if (!is_tick || !isfinite(values[VITAL_RSS]))
        return;
    /* The CPU percentage covers the time since the kernel's last tick. */
    if (process->kernel_tick_ns)
        add_to_total(&process->values[VITAL_CPU],
                     values[VITAL_CPU] / 100 *
                         ns_to_seconds(time.steady_ns - process->kernel_tick_ns));
    process->kernel_tick_ns = time.steady_ns;
}

static void on_tick(void *context, tick_kind kind, moment time) {
    if (kind == TICK_OF_RUNTIME)
        ((process_metrics *)context)->runtime_heard_ns = time.steady_ns;
}

static void on_increases(void *context, const double added[VITAL_COUNT]) {
    process_metrics *process = context;
    for (vital_id id = 0; id < VITAL_COUNT; id++)
        add_to_total(&process->values[id], added[id]);
}

static void on_sample(void *context, const sample *taken) {
    process_metrics *process = context;
    if (process->labels.size && taken->series->source != SOURCE_VITAL)
        families_note(&process->store->families, &process->counters, taken,
                      process->store->fresh_ns);
}

static void on_event(void *context, const stream_event *event) {
    process_metrics *process = context;
    if (event->kind == EVENT_EXITED) {
        process->store->exits[event->ending.cause]++;
        hide(process);
    } else if (event->kind >= EVENT_CAPTURED && event->kind <= EVENT_FAILED) {
        process->captures.counts[event->capture][event->kind - EVENT_CAPTURED]++;
        process->store->captures.counts[event->capture][event->kind - EVENT_CAPTURED]++;
        process->store->captured_bytes += event->kind == EVENT_CAPTURED ? event->bytes : 0;
    }
}

observer process_metrics_observer(process_metrics *process) {
    return (observer){.context = process,
                      .on_sample = on_sample,
                      .on_vitals = on_vitals,
                      .on_tick = on_tick,
                      .on_increases = on_increases,
                      .on_event = on_event};
}

static bool is_fresh(const metrics_store *store, int64_t time_ns, int64_t now_ns) {
    return time_ns && now_ns - time_ns < store->fresh_ns;
}

static void write_vitals(const metrics_store *store, int64_t now_ns, buffer *out) {
    family_writer group = {.name = ""};
    for (vital_id id = 0; id < VITAL_COUNT; id++) {
        const metric *described = &store->vitals[id];
        if (strcmp(group.name, described->name.data) != 0)
            group = (family_writer){out, described->name.data, described->help.data,
                                    described->type, false};
        for (const process_metrics *process = store->shown; process; process = process->next)
            if (!isnan(process->values[id]) && (described->type == METRIC_COUNTER ||
                                                is_fresh(store, process->read_ns[id], now_ns)))
                family_write_line(&group, process->labels.data, buffer_text(&described->labels),
                                  process->values[id]);
    }
}

static void write_states(const metrics_store *store, int64_t now_ns, buffer *out) {
    family_writer up = {out, "clrwatch_runtime_up", "1 while the runtime's counters are coming",
                        METRIC_GAUGE, false};
    family_writer start = {out, "clrwatch_start_time_seconds",
                           "When the process started, in Unix time", METRIC_GAUGE, false};
    size_t count = 0;
    for (const process_metrics *process = store->shown; process; process = process->next, count++)
        family_write_line(&up, process->labels.data, "",
                          is_fresh(store, process->runtime_heard_ns, now_ns));
    for (const process_metrics *process = store->shown; process; process = process->next)
        if (process->started_ms)
            family_write_line(&start, process->labels.data, "", (double)process->started_ms / 1000);
    prometheus_add_single(out, "clrwatch_targets", METRIC_GAUGE, "Processes being watched",
                          (double)count);
}

static void write_tally(const metrics_store *store, family_writer *group, const char *labels,
                        const capture_tally *tally) {
    buffer more = {0};
    for (capture_kind kind = 0; kind < CAPTURE_KIND_COUNT; kind++) {
        for (event_kind outcome = EVENT_CAPTURED; outcome <= EVENT_FAILED; outcome++) {
            double count = tally->counts[kind][outcome - EVENT_CAPTURED];
            if (count == 0 && !store->expected[kind])
                continue;
            buffer_truncate(&more, 0);
            prometheus_add_label(&more, "kind", capture_noun(kind));
            prometheus_add_label(&more, "outcome", event_name(outcome));
            family_write_line(group, labels, more.data, count);
        }
    }
    buffer_free(&more);
}

static void write_captures(const metrics_store *store, buffer *out) {
    family_writer each = {out, "clrwatch_captures_total", "Captures that rules asked for",
                          METRIC_COUNTER, false};
    family_writer sum = {out, "clrwatch_all_captures_total",
                         "Captures of all processes, also of those that have gone", METRIC_COUNTER,
                         false};
    for (const process_metrics *process = store->shown; process; process = process->next)
        write_tally(store, &each, process->labels.data, &process->captures);
    write_tally(store, &sum, "", &store->captures);
    prometheus_add_single(out, "clrwatch_capture_bytes_total", METRIC_COUNTER,
                          "What all captures have taken", store->captured_bytes);
}

/* Every cause starts at 0, so that its first exit shows as an increase. */
static void write_exits(const metrics_store *store, buffer *out) {
    family_writer group = {out, "clrwatch_exits_total", "Watched processes that have ended",
                           METRIC_COUNTER, false};
    buffer label = {0};
    for (ending_cause cause = 0; cause < ENDING_CAUSE_COUNT; cause++) {
        buffer_truncate(&label, 0);
        prometheus_add_label(&label, "cause", ending_cause_name(cause));
        family_write_line(&group, "", label.data, store->exits[cause]);
    }
    buffer_free(&label);
}

void metrics_store_write(const metrics_store *store, int64_t now_ns, buffer *out) {
    write_vitals(store, now_ns, out);
    write_states(store, now_ns, out);
    write_captures(store, out);
    write_exits(store, out);
    families_write(&store->families, now_ns, out);
}
