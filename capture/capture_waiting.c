/* Waiting for the one turn to capture, and giving it up. */
#include "capture/capture_state.h"
#include "proc/cgroup.h"
#include "target/notice.h"

#define FREEZE_LOOK_MS 2000

bool capture_rule_is_due(const captures *taker, capture_kind kind) {
    return triggers_action_is_due(taker->rules, capture_methods[kind].action);
}

/* What a dump is wanted for may be gone by the time that a trace is done. */
static bool is_pressing(const captures *taker) {
    return capture_rule_is_due(taker, CAPTURE_OF_DUMP) && !taker->dump_looks_hopeless;
}

void capture_make_way(const captures *taker, captures *in_the_way) {
    const capture_method *method = &capture_methods[in_the_way->notes.kind];
    if (in_the_way->capturing && method->hurry && is_pressing(taker))
        method->hurry(in_the_way);
}

bool capture_take_turn(captures *taker) {
    bool was_waiting = taker->ticket.is_waiting;
    taker->ticket.is_pressing = is_pressing(taker);
    if (turns_take(taker->turns, &taker->ticket)) {
        taker->looked_frozen = false;
        timer_start(taker->freeze_look, FREEZE_LOOK_MS);
        return true;
    }
    if (!was_waiting)
        notice(taker->out, EVENT_NOTE, "waiting for another process's capture to end");
    capture_make_way(taker, taker->turns->holder->context);
    return false;
}

/* A process that is being dumped is stopped in any case, so then it is createdump that tells. */
static bool is_frozen(const process *dumped) {
    process tracer;
    error ignored;
    pid_t tracer_pid = process_tracer(dumped);
    if (cgroup_is_frozen(dumped))
        return true;
    if (!tracer_pid)
        return process_is_stopped(dumped);
    bool is_stopped = process_open(&tracer, tracer_pid, &ignored) && process_is_stopped(&tracer);
    process_close(&tracer);
    return is_stopped;
}

/* A dump cannot be cancelled, and lasts as long as its container is paused. */
void capture_look_for_freeze(void *context) {
    captures *taker = context;
    if (!taker->capturing)
        return;
    bool looks_frozen = taker->turns->queue && taker->dump && taker->watched->visible &&
                        is_frozen(&taker->watched->process);
    if (looks_frozen && taker->looked_frozen) {
        notice(taker->out, EVENT_WARNING,
               "it is frozen in the middle of its dump, so other captures no longer wait for that");
        turns_leave(taker->turns, &taker->ticket);
        return;
    }
    taker->looked_frozen = looks_frozen;
    timer_start(taker->freeze_look, FREEZE_LOOK_MS);
}

void capture_give_up_waiting(captures *taker, const char *reason) {
    if (!taker->ticket.is_waiting)
        return;
    turns_leave(taker->turns, &taker->ticket);
    for (capture_kind kind = 0; kind < CAPTURE_KIND_COUNT; kind++) {
        kind_state *state = &taker->kinds[kind];
        const char *cause = capture_rule_is_due(taker, kind) ? state->due.rule : baseline_rule;
        if (cause == baseline_rule && !state->baseline_due)
            continue;
        state->due.rule = NULL;
        state->baseline_due = false;
        triggers_begin_action(taker->rules, capture_methods[kind].action);
        triggers_end_capture(taker->rules, CAPTURE_MISSED, clock_steady_ns());
        notice_event(taker->out,
                     (stream_event){
                         .kind = EVENT_SKIPPED, .rule = cause, .capture = kind, .reason = reason});
    }
}
