#include "capture/captures.h"

#include "base/memory.h"
#include "capture/capture_state.h"
#include "capture/rule_advice.h"
#include "target/notice.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A runtime that we have just let start has nothing to compare with yet. */
#define BASELINE_AFTER_START_MS 1000

static bool has_rule_for(const capture_config *config, capture_kind kind) {
    for (size_t i = 0; i < config->triggers.rule_count; i++)
        if (config->triggers.rules[i].action == capture_methods[kind].action)
            return true;
    return false;
}

static bool has_rule_for_any(const capture_config *config) {
    for (capture_kind kind = 0; kind < CAPTURE_KIND_COUNT; kind++)
        if (has_rule_for(config, kind))
            return true;
    return false;
}

static bool wants_baseline(const capture_config *config, capture_kind kind) {
    return config->baseline &&
           (has_rule_for_any(config) ? has_rule_for(config, kind) : kind == CAPTURE_OF_DUMP);
}

bool captures_are_wanted(const capture_config *config) {
    return config->baseline || has_rule_for_any(config);
}

bool captures_want_kind(const capture_config *config, capture_kind kind) {
    return has_rule_for(config, kind) || wants_baseline(config, kind);
}

static void report_reading(const captures *taker, event_kind kind, const rule_reading *reading) {
    notice_event(taker->out, (stream_event){.kind = kind,
                                            .rule = reading->rule->text,
                                            .unit = reading->series->unit,
                                            .threshold = reading->threshold,
                                            .value = reading->value});
}

static void announce_cost(captures *taker, capture_kind kind) {
    if (capture_methods[kind].cost && !taker->turns->said_cost[kind])
        notice(taker->out, EVENT_NOTE, "%s", capture_methods[kind].cost);
    taker->turns->said_cost[kind] = true;
}

static void on_armed(void *context, const rule_reading *reading) {
    captures *taker = context;
    report_reading(taker, EVENT_ARMED, reading);
    if (reading->rule->action != ACTION_FAIL)
        announce_cost(taker, capture_kind_for(reading->rule->action));
    rule_advise_on_heap_limit(taker->out, reading->rule, taker->vitals[VITAL_LIMIT]);
}

static void on_fired(void *context, const rule_reading *reading) {
    captures *taker = context;
    report_reading(taker, EVENT_FIRED, reading);
    if (reading->rule->action == ACTION_FAIL) {
        taker->on_change(taker->context);
        return;
    }
    dump_notes *due = &taker->kinds[capture_kind_for(reading->rule->action)].due;
    if (!due->rule || due->rule == reading->rule->text)
        *due = (dump_notes){
            .rule = reading->rule->text, .threshold = reading->threshold, .value = reading->value};
}

void capture_end(captures *taker, capture_outcome outcome) {
    triggers_end_capture(taker->rules, outcome, clock_steady_ns());
    taker->capturing = false;
    taker->notes.rule = NULL;
    turns_leave(taker->turns, &taker->ticket);
    captures_start_due(taker);
    taker->on_change(taker->context);
}

static void start(captures *taker, capture_kind kind, dump_notes cause, const char *suffix) {
    const capture_method *method = &capture_methods[kind];
    taker->capturing = true;
    taker->notes = cause;
    taker->notes.kind = kind;
    taker->progress = (capture_progress){.is_running = true,
                                         .since_ns = clock_steady_ns(),
                                         .written = NAN,
                                         .expected = NAN,
                                         .kind = method->action};
    triggers_begin_action(taker->rules, method->action);
    capture_describe(taker, taker->watched->process.pid, suffix);
    method->start(taker);
}

static dump_notes without_reading(const char *cause) {
    return (dump_notes){.rule = cause, .threshold = NAN, .value = NAN};
}

/* CAPTURE_KIND_COUNT if none is. */
static capture_kind first_due(const captures *taker) {
    capture_kind kind = taker->watched ? 0 : CAPTURE_KIND_COUNT;
    while (kind < CAPTURE_KIND_COUNT && !capture_rule_is_due(taker, kind) &&
           !(taker->kinds[kind].baseline_due && !taker->stopped))
        kind++;
    return kind;
}

static void start_first(captures *taker, capture_kind kind) {
    kind_state *state = &taker->kinds[kind];
    if (capture_rule_is_due(taker, kind)) {
        char suffix[16];
        snprintf(suffix, sizeof suffix, "%d", state->taken + 1);
        dump_notes cause = state->due;
        state->due.rule = NULL;
        start(taker, kind, cause, suffix);
    } else {
        state->baseline_due = state->baseline_pending = false;
        announce_cost(taker, kind);
        start(taker, kind, without_reading(baseline_rule), baseline_rule);
    }
}

void captures_start_due(captures *taker) {
    capture_kind kind = first_due(taker);
    if (taker->capturing)
        capture_make_way(taker, taker);
    else if (kind == CAPTURE_KIND_COUNT)
        turns_leave(taker->turns, &taker->ticket);
    else if (capture_take_turn(taker))
        start_first(taker, kind);
}

static void on_turn(void *context) {
    captures *taker = context;
    captures_start_due(taker);
    taker->on_change(taker->context);
}

static bool check_is_free(captures *taker, capture_kind kind, error *err) {
    if (!taker->watched)
        return fail(err, ERROR_NOT_FOUND, "no %s can be taken: no process is attached",
                    capture_noun(kind));
    captures_start_due(taker);
    return !taker->capturing || fail(err, ERROR_CANNOT_CAPTURE, "a %s is already under way",
                                     capture_noun(taker->notes.kind));
}

bool captures_start_manual(captures *taker, error *err) {
    if (!check_is_free(taker, CAPTURE_OF_DUMP, err))
        return false;
    char suffix[32];
    snprintf(suffix, sizeof suffix, "%s%d", manual_rule, taker->manual_dumps_taken + 1);
    start(taker, CAPTURE_OF_DUMP, without_reading(manual_rule), suffix);
    return true;
}

bool captures_start_manual_snapshot(captures *taker, summary_callback on_done, void *context,
                                    error *err) {
    if (!check_is_free(taker, CAPTURE_OF_HEAP, err))
        return false;
    taker->heap.on_summary = on_done;
    taker->heap.context = context;
    start(taker, CAPTURE_OF_HEAP, without_reading(manual_rule), manual_rule);
    return true;
}

bool captures_start_manual_trace(captures *taker, profile_kind kind, profile_callback on_done,
                                 void *context, error *err) {
    if (!check_is_free(taker, CAPTURE_OF_TRACE, err))
        return false;
    taker->trace.kind = kind;
    taker->trace.on_profile = on_done;
    taker->trace.context = context;
    start(taker, CAPTURE_OF_TRACE, without_reading(manual_rule), manual_rule);
    return true;
}

void captures_interrupt(captures *taker) {
    if (taker->capturing && capture_methods[taker->notes.kind].interrupt)
        capture_methods[taker->notes.kind].interrupt(taker);
}

capture_progress captures_progress(const captures *taker) {
    if (!taker->capturing)
        return (capture_progress){.written = NAN, .expected = NAN};
    capture_progress progress = taker->progress;
    capture_methods[taker->notes.kind].measure(taker, &progress);
    return progress;
}

bool captures_is_taking_manual(const captures *taker) {
    return taker->capturing && taker->notes.rule == manual_rule;
}

static void on_baseline_time(void *context) {
    captures *taker = context;
    for (capture_kind kind = 0; kind < CAPTURE_KIND_COUNT; kind++)
        taker->kinds[kind].baseline_due = taker->kinds[kind].baseline_pending;
    captures_start_due(taker);
}

static void on_rehearsed(void *context, const dump_result *result) {
    captures *taker = context;
    /* A rule that was true at attach has started a dump, which speaks for itself. */
    if (result->failure && !taker->capturing) {
        error warning = *result->failure;
        error_add_context(&warning, "a dump would be skipped as things stand");
        capture_warn(taker, &warning);
    }
    taker->rehearsing = false;
    taker->dump_looks_hopeless = result->over_cap;
    taker->on_change(taker->context);
}

static void rehearse(captures *taker) {
    dump_options options = capture_options(taker);
    taker->notes.kind = CAPTURE_OF_DUMP;
    capture_describe(taker, taker->watched->process.pid, "0");
    taker->rehearsing = true;
    dump_rehearse(taker->watched, taker->path.data, &options,
                  (dump_callbacks){taker, capture_warn, on_rehearsed});
}

void captures_add_rule(captures *taker, const rule *condition) {
    rule *own = must_alloc(sizeof *own);
    *own = *condition;
    taker->added.items = array_reserve(taker->added.items, &taker->added.capacity,
                                       taker->added.count + 1, sizeof(rule *));
    taker->added.items[taker->added.count++] = own;
    triggers_add(taker->rules, own);
    if (taker->watched && !captures_are_busy(taker))
        rehearse(taker);
}

captures *captures_new(uv_loop_t *loop, const capture_config *config, const stream *out,
                       callback on_change, void *context) {
    captures *taker = must_alloc(sizeof *taker);
    taker->loop = loop;
    taker->config = *config;
    taker->out = out;
    taker->on_change = on_change;
    taker->context = context;
    taker->rules = triggers_new(&config->triggers, (trigger_callbacks){taker, on_armed, on_fired});
    taker->hooks = (hook_runner){loop, config->hook, out, on_change, context, NULL};
    taker->turns = config->turns ? config->turns : &taker->own_turns;
    taker->ticket = (turn_ticket){.on_turn = on_turn, .context = taker};
    vitals_clear(taker->vitals);
    taker->freeze_look = timer_new(loop, capture_look_for_freeze, taker);
    taker->baseline_delay = timer_new(loop, on_baseline_time, taker);
    return taker;
}

observer captures_keep_recent(captures *taker, recording_facts facts) {
    taker->recent = recent_new(&facts);
    return recent_observer(taker->recent);
}

void captures_free(captures *taker) {
    heap_summary_free(taker->heap.baseline);
    heap_summary_free(taker->heap.latest);
    recent_free(taker->recent);
    triggers_free(taker->rules);
    for (size_t i = 0; i < taker->added.count; i++) {
        rule_free(taker->added.items[i]);
        free(taker->added.items[i]);
    }
    free(taker->added.items);
    timer_free(taker->baseline_delay);
    timer_free(taker->freeze_look);
    buffer_free(&taker->path);
    free(taker);
}

static bool awaits_baseline(const captures *taker) {
    for (capture_kind kind = 0; kind < CAPTURE_KIND_COUNT; kind++)
        if (taker->kinds[kind].baseline_pending)
            return true;
    return false;
}

void captures_arm(captures *taker, const target *watched) {
    taker->watched = watched;
    triggers_restart(taker->rules);
    for (capture_kind kind = 0; kind < CAPTURE_KIND_COUNT; kind++) {
        kind_state *state = &taker->kinds[kind];
        state->baseline_wanted = wants_baseline(&taker->config, kind);
        state->baseline_pending = state->baseline_wanted && !state->baseline_taken;
    }
    if (awaits_baseline(taker) && !watched->may_be_suspended) {
        on_baseline_time(taker);
        return;
    }
    if (awaits_baseline(taker))
        timer_start(taker->baseline_delay, BASELINE_AFTER_START_MS);
    if (captures_want_kind(&taker->config, CAPTURE_OF_DUMP) || taker->added.count)
        rehearse(taker);
}

void captures_disarm(captures *taker) {
    capture_give_up_waiting(taker, "the process exited before its turn came");
    taker->watched = NULL;
    for (capture_kind kind = 0; kind < CAPTURE_KIND_COUNT; kind++)
        taker->kinds[kind].baseline_due = false;
    timer_stop(taker->baseline_delay);
}

void captures_forget_vitals(captures *taker) {
    vitals_clear(taker->vitals);
}

void captures_observe(captures *taker, const sample *taken) {
    if (series_vital(taken->series) != VITAL_NONE)
        taker->vitals[series_vital(taken->series)] = taken->value;
    if (taker->watched)
        triggers_observe(taker->rules, taken);
}

void captures_stop(captures *taker, bool is_urgent) {
    taker->stopped = true;
    taker->is_leaving |= is_urgent;
    triggers_stop_capturing(taker->rules);
    if (is_urgent)
        capture_give_up_waiting(taker, "the run ended before its turn came");
    if (!is_urgent && !captures_is_taking_manual(taker))
        return;
    if (taker->capturing && capture_methods[taker->notes.kind].hurry)
        capture_methods[taker->notes.kind].hurry(taker);
    else
        captures_interrupt(taker);
}

bool captures_are_busy(const captures *taker) {
    return taker->capturing || taker->rehearsing;
}

bool captures_await_turn(const captures *taker) {
    return taker->ticket.is_waiting;
}

bool captures_are_spent(const captures *taker) {
    return taker->watched && !taker->capturing && !awaits_baseline(taker) &&
           triggers_are_spent(taker->rules);
}

bool captures_missed_one(const captures *taker) {
    for (capture_kind kind = 0; kind < CAPTURE_KIND_COUNT; kind++)
        if (taker->kinds[kind].baseline_wanted && !taker->kinds[kind].baseline_taken)
            return true;
    return triggers_missed_a_capture(taker->rules) || taker->missed_crash || taker->kept_incomplete;
}

const triggers *captures_triggers(const captures *taker) {
    return taker->rules;
}

hook_runner *captures_hooks(captures *taker) {
    return &taker->hooks;
}
