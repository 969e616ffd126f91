#include "output/prometheus/board.h"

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

struct board {
    int64_t fresh_ns;
    bool expected[CAPTURE_KIND_COUNT];
    metric vitals[VITAL_COUNT];
    board_card *shown;
    family_set families;
    capture_tally captures; /* of processes that have gone too */
    double captured_bytes;
};

struct board_card {
    board *all;
    board_card *prev, *next;
    buffer labels; /* empty unless it is shown */
    int64_t started_ms;
    double values[VITAL_COUNT]; /* in base units; a counter's is its total. NaN until it has one */
    int64_t read_ns[VITAL_COUNT];
    int64_t runtime_heard_ns, kernel_tick_ns;
    capture_tally captures;
    process_lines counters;
};

board *board_new(double interval_s, const bool expected[CAPTURE_KIND_COUNT]) {
    board *all = must_alloc(sizeof *all);
    all->fresh_ns = seconds_to_ns(3 * interval_s + BOARD_GRACE_S);
    memcpy(all->expected, expected, sizeof all->expected);
    for (vital_id id = 0; id < VITAL_COUNT; id++)
        metric_of_vital(&all->vitals[id], id);
    return all;
}

void board_free(board *all) {
    for (vital_id id = 0; id < VITAL_COUNT; id++)
        metric_free(&all->vitals[id]);
    free(all);
}

board_card *board_card_new(board *all) {
    board_card *card = must_alloc(sizeof *card);
    card->all = all;
    return card;
}

static void hide(board_card *card) {
    if (!card->labels.size)
        return;
    families_remove(&card->all->families, &card->counters);
    DL_DELETE(card->all->shown, card);
    buffer_free(&card->labels);
    *card = (board_card){.all = card->all};
}

void board_card_free(board_card *card) {
    hide(card);
    free(card);
}

void board_card_show(board_card *card, const target_label *target, const char *container) {
    hide(card);
    prometheus_add_label(&card->labels, "pid", format_exact(target->pid).text);
    prometheus_add_label(&card->labels, "name", target->name);
    if (container[0])
        prometheus_add_label(&card->labels, "container_id", container);
    card->counters.labels = card->labels.data;
    card->started_ms = target->started_ms;
    vitals_clear(card->values);
    DL_APPEND(card->all->shown, card);
}

bool board_card_is_full(const board_card *card) {
    return card->counters.has_refused;
}

static void add_to_total(double *total, double added) {
    if (isfinite(added))
        *total = fmax(*total, 0) + fmax(added, 0);
}

static void on_vitals(void *context, const double values[VITAL_COUNT], moment time, bool is_tick) {
    board_card *card = context;
    const metric *metrics = card->all->vitals;
    for (vital_id id = 0; id < VITAL_COUNT; id++) {
        if (!isfinite(values[id]) || metrics[id].type == METRIC_COUNTER)
            continue;
        card->values[id] = values[id] * metrics[id].factor;
        card->read_ns[id] = time.steady_ns;
        if (vitals[id].source != FROM_KERNEL)
            card->runtime_heard_ns = time.steady_ns;
    }
    if (!is_tick || !isfinite(values[VITAL_RSS]))
        return;
    /* The share is of the time since the kernel's last tick. */
    if (card->kernel_tick_ns)
        add_to_total(&card->values[VITAL_CPU],
                     values[VITAL_CPU] / 100 *
                         ns_to_seconds(time.steady_ns - card->kernel_tick_ns));
    card->kernel_tick_ns = time.steady_ns;
}

static void on_increases(void *context, const double added[VITAL_COUNT]) {
    board_card *card = context;
    for (vital_id id = 0; id < VITAL_COUNT; id++)
        add_to_total(&card->values[id], added[id]);
}

static void on_sample(void *context, const sample *taken) {
    board_card *card = context;
    if (card->labels.size && taken->series->source != SOURCE_VITAL)
        families_note(&card->all->families, &card->counters, taken, card->all->fresh_ns);
}

static void on_event(void *context, const stream_event *event) {
    board_card *card = context;
    if (event->kind == EVENT_EXITED) {
        hide(card);
    } else if (event->kind >= EVENT_CAPTURED && event->kind <= EVENT_FAILED) {
        card->captures.counts[event->capture][event->kind - EVENT_CAPTURED]++;
        card->all->captures.counts[event->capture][event->kind - EVENT_CAPTURED]++;
        card->all->captured_bytes += event->kind == EVENT_CAPTURED ? event->bytes : 0;
    }
}

observer board_card_observer(board_card *card) {
    return (observer){.context = card,
                      .on_sample = on_sample,
                      .on_vitals = on_vitals,
                      .on_increases = on_increases,
                      .on_event = on_event};
}

/* A family whose head is written with its first line, since it may turn out to have none. */
typedef struct {
    buffer *out;
    const char *name, *help;
    metric_type type;
    bool is_headed;
} family_writer;

static void write_line(family_writer *group, const char *labels, const char *more, double value) {
    if (!group->is_headed)
        prometheus_add_family(group->out, group->name, group->type, group->help);
    group->is_headed = true;
    prometheus_add_line(group->out, group->name, labels, more, value);
}

static bool is_fresh(const board *all, int64_t time_ns, int64_t now_ns) {
    return time_ns && now_ns - time_ns < all->fresh_ns;
}

static void write_vitals(const board *all, int64_t now_ns, buffer *out) {
    family_writer group = {.name = ""};
    for (vital_id id = 0; id < VITAL_COUNT; id++) {
        const metric *described = &all->vitals[id];
        if (strcmp(group.name, described->name.data) != 0)
            group = (family_writer){out, described->name.data, described->help.data,
                                    described->type, false};
        for (const board_card *card = all->shown; card; card = card->next)
            if (!isnan(card->values[id]) &&
                (described->type == METRIC_COUNTER || is_fresh(all, card->read_ns[id], now_ns)))
                write_line(&group, card->labels.data, buffer_text(&described->labels),
                           card->values[id]);
    }
}

static void write_states(const board *all, int64_t now_ns, buffer *out) {
    family_writer up = {out, "clrwatch_runtime_up", "1 while the runtime's counters are coming",
                        METRIC_GAUGE, false};
    family_writer start = {out, "clrwatch_start_time_seconds",
                           "When the process started, in Unix time", METRIC_GAUGE, false};
    size_t count = 0;
    for (const board_card *card = all->shown; card; card = card->next, count++)
        write_line(&up, card->labels.data, "", is_fresh(all, card->runtime_heard_ns, now_ns));
    for (const board_card *card = all->shown; card; card = card->next)
        if (card->started_ms)
            write_line(&start, card->labels.data, "", (double)card->started_ms / 1000);
    prometheus_add_single(out, "clrwatch_targets", METRIC_GAUGE, "Processes being watched",
                          (double)count);
}

static void write_tally(const board *all, family_writer *group, const char *labels,
                        const capture_tally *tally) {
    buffer more = {0};
    for (capture_kind kind = 0; kind < CAPTURE_KIND_COUNT; kind++) {
        for (event_kind outcome = EVENT_CAPTURED; outcome <= EVENT_FAILED; outcome++) {
            double count = tally->counts[kind][outcome - EVENT_CAPTURED];
            if (count == 0 && !all->expected[kind])
                continue;
            buffer_truncate(&more, 0);
            prometheus_add_label(&more, "kind", capture_noun(kind));
            prometheus_add_label(&more, "outcome", event_name(outcome));
            write_line(group, labels, more.data, count);
        }
    }
    buffer_free(&more);
}

static void write_captures(const board *all, buffer *out) {
    family_writer each = {out, "clrwatch_captures_total", "Captures that rules asked for",
                          METRIC_COUNTER, false};
    family_writer sum = {out, "clrwatch_all_captures_total",
                         "Captures of all processes, also of those that have gone", METRIC_COUNTER,
                         false};
    for (const board_card *card = all->shown; card; card = card->next)
        write_tally(all, &each, card->labels.data, &card->captures);
    write_tally(all, &sum, "", &all->captures);
    prometheus_add_single(out, "clrwatch_capture_bytes_total", METRIC_COUNTER,
                          "What all captures have taken", all->captured_bytes);
}

void board_write(const board *all, int64_t now_ns, buffer *out) {
    write_vitals(all, now_ns, out);
    write_states(all, now_ns, out);
    write_captures(all, out);
    families_write(&all->families, now_ns, out);
}
