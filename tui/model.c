#include "tui/model.h"

#include "analysis/trend.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* With the default counters, this keeps the whole view within a megabyte. */
#define HISTORY_POINTS 512
#define VERDICT_SHORTEST_S 2
#define VERDICT_LONGEST_S 15

model *model_new(double interval_s) {
    model *known = must_alloc(sizeof *known);
    known->interval_s = interval_s;
    known->past = history_new(HISTORY_POINTS);
    return known;
}

model *model_copy(const model *known) {
    model *copy = must_alloc(sizeof *copy);
    *copy = *known;
    copy->past = history_copy(known->past);
    copy->rows = rows_copy(&known->rows);
    copy->messages = must_alloc(known->message_capacity * sizeof(message));
    for (size_t i = 0; i < known->message_count; i++) {
        copy->messages[i] = known->messages[i];
        copy->messages[i].text = must_strdup(known->messages[i].text);
    }
    return copy;
}

void model_free(model *known) {
    if (!known)
        return;
    for (size_t i = 0; i < known->message_count; i++)
        free(known->messages[i].text);
    free(known->messages);
    rows_free(&known->rows);
    history_free(known->past);
    free(known);
}

/* A new process was found, so the previous one's figures are dropped. */
static void on_target(void *context, const target_label *label, moment time) {
    (void)label;
    model *known = context;
    rows_free(&known->rows);
    known->now = time;
    known->runtime_tick_ns = known->judged_ns = 0;
    known->found = true;
    known->attached = false;
}

static void on_sample(void *context, const sample *taken) {
    model *known = context;
    rows_note(&known->rows, taken, known->interval_s);
}

static void on_tick(void *context, tick_kind kind, moment time) {
    model *known = context;
    if (kind == TICK_OF_RUNTIME)
        known->runtime_tick_ns = time.steady_ns;
    if (time.steady_ns > known->now.steady_ns)
        known->now = time;
    known->awaits_runtime = kind == TICK_OF_KERNEL;
}

void model_subscribe(model *known, stream *in) {
    stream_subscribe(in, history_observer(known->past));
    stream_subscribe(in, (observer){.context = known,
                                    .on_target = on_target,
                                    .on_sample = on_sample,
                                    .on_tick = on_tick});
}

/* A command's output is dropped first, so that it cannot push out the path of a dump. */
static void forget_a_message(model *known) {
    size_t oldest = 0;
    while (oldest < MODEL_MAX_MESSAGES / 2 && known->messages[oldest].kind != EVENT_OUTPUT)
        oldest++;
    oldest %= MODEL_MAX_MESSAGES / 2;
    free(known->messages[oldest].text);
    memmove(known->messages + oldest, known->messages + oldest + 1,
            (--known->message_count - oldest) * sizeof(message));
}

void model_note_event(model *known, const stream_event *event, const char *text) {
    known->attached |= event->kind == EVENT_ATTACHED;
    known->news_count += event->kind != EVENT_OUTPUT;
    if (event->kind == EVENT_EXITED)
        known->judged_ns = 0;
    if (event->time.steady_ns > known->now.steady_ns && !known->past->exited)
        known->now = event->time;
    if (known->message_count == MODEL_MAX_MESSAGES)
        forget_a_message(known);
    known->messages = array_reserve(known->messages, &known->message_capacity,
                                    known->message_count + 1, sizeof(message));
    known->messages[known->message_count++] =
        (message){event->kind, event->time, must_strdup(text)};
}

void model_note_rules(model *known, const triggers *rules, int64_t now_ns) {
    known->rule_count = triggers_count(rules);
    for (size_t i = 0; i < known->rule_count; i++)
        known->rules[i] = triggers_status(rules, i, now_ns);
}

const verdict *model_verdict(model *known) {
    double gap_s =
        fmin(fmax(history_seconds(known->past) / 10, VERDICT_SHORTEST_S), VERDICT_LONGEST_S);
    bool is_young =
        ns_to_seconds(known->judged_ns - known->past->first.steady_ns) < TREND_MIN_SECONDS + 1;
    if (!known->judged_ns || is_young ||
        ns_to_seconds(known->now.steady_ns - known->judged_ns) > gap_s - 0.1) {
        verdict_judge(known->past, &known->judged);
        known->judged_ns = known->now.steady_ns;
    }
    return &known->judged;
}

double model_silent_seconds(const model *known) {
    double silent_s = ns_to_seconds(known->now.steady_ns - known->runtime_tick_ns);
    return known->runtime_tick_ns && silent_s > 1.5 * known->interval_s + 1 ? floor(silent_s) : 0;
}

const value_history *model_past_of(const model *known, const counter_row *row) {
    vital_id id = series_vital(row->series);
    return id == VITAL_NONE ? &row->past : &known->past->vitals[id];
}
