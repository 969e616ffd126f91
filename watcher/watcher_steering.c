/* What a front end asks of a running watcher, and what the run comes to. */
#include "watcher/watcher_state.h"

static bool check_may_capture(const watcher *watch, capture_kind kind, error *err) {
    if (watch->stopping)
        return fail(err, ERROR_EXITED, "no %s can be taken: %s", capture_noun(kind),
                    watch->target_exited && !watch->link ? "the process has exited"
                                                         : "the run is ending");
    return watch->reaches_runtime ||
           fail(err, ERROR_CANNOT_CAPTURE,
                "no %s can be taken: this run reads only the kernel's figures, and has no "
                "connection to the runtime",
                capture_noun(kind)) ||
           with_remedy(err, "start it again with --dump-when, or with 'heap' among its vitals");
}

bool watcher_add_rule(watcher *watch, const char *text, error *err) {
    if (!check_may_capture(watch, CAPTURE_OF_DUMP, err))
        return false;
    if (triggers_count(watcher_rules(watch)) == RULES_MAX_COUNT)
        return fail(err, ERROR_USAGE, "there can be at most %d rules", RULES_MAX_COUNT);
    rule parsed;
    if (!rule_parse(text, ACTION_DUMP, &parsed, err))
        return false;
    selection more = {0};
    rule_add_needs(&parsed, &more);
    if (watch->link)
        attachment_need_more(watch->link, &more);
    selection_free(&more);
    rule_add_needs(&parsed, &watch->needed);
    watcher_keep_recent(watch);
    captures_add_rule(watch->captures, &parsed);
    return true;
}

bool watcher_dump_now(watcher *watch, error *err) {
    if (!check_may_capture(watch, CAPTURE_OF_DUMP, err))
        return false;
    watcher_keep_recent(watch);
    return captures_start_manual(watch->captures, err);
}

bool watcher_snapshot_now(watcher *watch, summary_callback on_done, void *context, error *err) {
    return check_may_capture(watch, CAPTURE_OF_HEAP, err) &&
           captures_start_manual_snapshot(watch->captures, on_done, context, err);
}

bool watcher_trace_now(watcher *watch, profile_kind kind, profile_callback on_done, void *context,
                       error *err) {
    return check_may_capture(watch, CAPTURE_OF_TRACE, err) &&
           captures_start_manual_trace(watch->captures, kind, on_done, context, err);
}

const triggers *watcher_rules(const watcher *watch) {
    return captures_triggers(watch->captures);
}

capture_progress watcher_capture_progress(const watcher *watch) {
    return captures_progress(watch->captures);
}

void watcher_pause(watcher *watch) {
    captures_interrupt(watch->captures);
    if (watch->link)
        attachment_pause(watch->link);
}

void watcher_resume(watcher *watch) {
    if (watch->link)
        attachment_resume(watch->link);
}

const char *watcher_abandon(watcher *watch, run_outcome *sum) {
    bool is_capturing = captures_are_busy(watch->captures);
    bool misses_one = is_capturing && !captures_is_taking_manual(watch->captures);
    watcher_add_outcome(watch, sum);
    sum->missed_capture |= misses_one;
    if (watch->command)
        launch_remove_port(watch->command);
    if (is_capturing && captures_progress(watch->captures).kind == ACTION_DUMP)
        return "the dump under way stays in a hidden " STAGING_PREFIX "* folder";
    if (misses_one)
        return "part of a capture may stay in a hidden " STAGING_PREFIX "* folder";
    return watch->command && launch_is_running(watch->command) ? "the command still runs" : NULL;
}

void watcher_add_outcome(const watcher *watch, run_outcome *sum) {
    const triggers *rules = captures_triggers(watch->captures);
    sum->gate_fired |= triggers_gate_has_fired(rules);
    sum->missed_capture |= captures_missed_one(watch->captures);
    for (size_t i = 0; i < triggers_count(rules); i++)
        sum->had_value[i] |= triggers_has_value(rules, i, true);
    sum->failure = watch->failure;
    sum->command_code = watch->command ? launch_exit_code(watch->command) : 0;
}
