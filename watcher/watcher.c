#include "watcher/watcher.h"

#include "base/memory.h"
#include "base/text.h"
#include "proc/runtime_files.h"
#include "target/notice.h"
#include "watcher/watcher_state.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define LOOK_AGAIN_MS 100

/* Whatever changes asks for a step, and the step looks at the whole state. So no callback has to
 * know what it may safely free. */
static void request_step(void *context) {
    timer_start(((watcher *)context)->step, 0);
}

static void stop_with(void *context, const error *failure) {
    watcher *watch = context;
    if (!watch->failure.code)
        watch->failure = *failure;
    watcher_stop(watch, 0);
}

static void on_waiting(void *context) {
    watcher *watch = context;
    const target_spec *spec = &watch->config.target;
    notice(watch->out, EVENT_NOTE, "waiting for %s%s", target_waiting_phrase(spec), spec->text);
}

static void note_limits_of_sight(const watcher *watch, const target *found) {
    runtime_files files;
    if (!found->visible) {
        notice(watch->out, EVENT_NOTE,
               "the process is outside our pid namespace, so the kernel's vitals are absent");
    } else if (!found->channel) {
        runtime_files_read(&found->process, &files);
        if (files.readable && !files.is_dotnet)
            notice(watch->out, EVENT_WARNING, "process %d (%s) is not a .NET process",
                   found->process.pid, found->who.name);
    }
}

static map_pace pace_of_maps(const watcher_config *config) {
    if (config->maps_memory)
        return MAPS_OFTEN;
    if (config->is_viewed)
        return MAPS_CHEAPLY;
    return captures_are_wanted(&config->captures) ? MAPS_RARELY : MAPS_NEVER;
}

static void on_found(void *context, target *found) {
    watcher *watch = context;
    const watcher_config *config = &watch->config;
    text_copy(watch->name, sizeof watch->name, found->who.name);
    text_copy(watch->runtime, sizeof watch->runtime, found->runtime.version);
    moment now = clock_now();
    target_label label = target_label_of(found, now);
    label.name = watch->name;
    label.runtime = watch->runtime;
    stream_target(watch->out, label, now);
    note_limits_of_sight(watch, found);
    if (config->dump_on_crash &&
        staging_dir_lend(launch_crash_dir(watch->command), &found->process))
        watch->crash_owner = found->process.uid;
    captures_forget_vitals(watch->captures);
    attachment_config link = {.loop = watch->loop,
                              .feed = {config->shown, &watch->needed, config->interval_s,
                                       config->max_time_series, config->max_histograms, false,
                                       config->is_viewed},
                              .resume_runtime = config->resume_runtime,
                              .is_one_of_many = config->is_one_of_many,
                              .maps = pace_of_maps(config),
                              .table = watch->table,
                              .out = watch->out,
                              .captures = watch->captures,
                              .on_change = request_step,
                              .context = watch};
    watch->link = attachment_start(found, &link);
}

static void on_deadline(void *context) {
    watcher_stop(context, 0);
}

static void on_held_look(void *context) {
    watcher *watch = context;
    if (launch_is_running(watch->command))
        launch_kill_if_held(watch->command);
    request_step(watch);
}

void watcher_advise_on_interval(const watcher_config *config, const stream *out) {
    if (config->duration_s > 0 && config->duration_s < config->interval_s)
        notice(out, EVENT_WARNING,
               "--duration is shorter than --refresh-interval, so the run will end before the "
               "runtime's first counters");
    if (config->interval_s < 1)
        notice(out, EVENT_NOTE,
               "an interval under 1 s also speeds up other clients' EventCounters, since the "
               "runtime has one timer for all");
}

static void begin_first_attach(watcher *watch) {
    const watcher_config *config = &watch->config;
    watch->ever_live = true;
    if (config->is_one_of_many)
        return;
    /* A little over, so that the tick which ends the duration is still in it. */
    double duration_s = config->duration_s + fmin(config->interval_s / 2, 0.1);
    if (config->duration_s > 0)
        timer_start(watch->deadline, ns_to_delay_ms(seconds_to_ns(duration_s)));
    if (counter_sessions_are_needed(&watch->needed))
        watcher_advise_on_interval(config, watch->out);
}

static void detach(watcher *watch) {
    attachment_state state = attachment_get_state(watch->link);
    error failure = *attachment_failure(watch->link);
    bool follows = watch->config.target.follow;
    attachment_free(watch->link);
    watch->link = NULL;
    captures_disarm(watch->captures);
    finder_release(watch->search);
    if (state == ATTACHMENT_EXITED) {
        watch->target_exited = true;
        notice_event(watch->out, (stream_event){.kind = EVENT_EXITED});
    }
    if (watch->stopping)
        return;
    if (!watch->ever_live && (state == ATTACHMENT_FAILED || (!follows && !watch->command))) {
        if (!failure.code)
            error_set(&failure, ERROR_EXITED, "it ended before we could attach");
        error_add_context(&failure, "cannot watch process %d (%s)", watch->out->target.pid,
                          watch->name);
        failure.code = failure.code == ERROR_USAGE ? ERROR_USAGE : ERROR_UNREACHABLE;
        stop_with(watch, &failure);
    } else if (follows) {
        finder_search(watch->search);
    } else if (!watch->command) {
        watcher_stop(watch, 0);
    }
}

static void stop_if_done(watcher *watch) {
    if (triggers_gate_has_fired(captures_triggers(watch->captures)) ||
        (watch->config.ends_when_spent && !watch->command && captures_are_spent(watch->captures)))
        watcher_stop(watch, 0);
    if (!watch->command || launch_is_running(watch->command) || watch->link || watch->stopping)
        return;
    if (!watch->target_exited && launch_awaits_descendants(watch->command, &watch->failure)) {
        timer_start(watch->step, LAUNCH_DESCENDANT_POLL_MS);
        return;
    }
    watcher_stop(watch, 0);
}

static void say_waiting_once(watcher *watch, const char *what) {
    if (watch->stop_signal && !watch->said_waiting) {
        watch->said_waiting = true;
        notice(watch->out, EVENT_NOTE, "waiting for %s; a second signal leaves at once", what);
    }
}

static void wind_down(watcher *watch) {
    hook_runner *hooks = captures_hooks(watch->captures);
    if (watch->stop_signal)
        hooks_end_all(hooks);
    if (watch->link) {
        attachment_stop(watch->link);
        if (captures_are_busy(watch->captures))
            say_waiting_once(watch, captures_progress(watch->captures).kind == ACTION_DUMP
                                        ? "the dump, which cannot be cancelled"
                                        : "the snapshot to end");
        return;
    }
    if (watch->search)
        finder_release(watch->search);
    if (watch->command) {
        launch_end(watch->command, watch->stop_signal);
        if (launch_is_running(watch->command)) {
            say_waiting_once(watch, "the command to end");
            timer_start(watch->held_look, LAUNCH_HELD_LOOK_MS);
            return;
        }
        staging_dir *crashes = launch_crash_dir(watch->command);
        if (crashes->folder >= 0 && process_exists_with_argument(crashes->name)) {
            say_waiting_once(watch, "a crash dump");
            timer_start(watch->step, LOOK_AGAIN_MS);
            return;
        }
        if (!watch->collected_crashes)
            captures_collect_crashes(watch->captures, crashes,
                                     text_basename(watch->config.target.command[0]),
                                     watch->crash_owner);
        watch->collected_crashes = true;
    }
    if (hooks->running)
        return;
    watch->finished = true;
    watch->on_finished(watch->context);
}

static bool may_detach(const watcher *watch) {
    attachment_state state = attachment_get_state(watch->link);
    return state > ATTACHMENT_CLOSING && !captures_are_busy(watch->captures) &&
           (state == ATTACHMENT_EXITED || !captures_await_turn(watch->captures));
}

static void take_step(void *context) {
    watcher *watch = context;
    if (watch->finished)
        return;
    if (watch->link && attachment_was_live(watch->link) && !watch->ever_live)
        begin_first_attach(watch);
    stop_if_done(watch);
    if (watch->link && may_detach(watch)) {
        detach(watch);
        stop_if_done(watch);
    }
    if (watch->stopping)
        wind_down(watch);
}

static selection needs_of(const watcher_config *config) {
    selection needed = {.vitals = config->shown->vitals | config->also_needed};
    for (size_t i = 0; i < config->shown->count; i++)
        selection_add(&needed, &config->shown->items[i]);
    for (size_t i = 0; i < config->captures.triggers.rule_count; i++)
        rule_add_needs(&config->captures.triggers.rules[i], &needed);
    return needed;
}

bool watcher_reaches_runtime(const watcher_config *config) {
    selection needed = needs_of(config);
    bool reaches = captures_are_wanted(&config->captures) || counter_sessions_are_needed(&needed);
    selection_free(&needed);
    return reaches;
}

static bool begin(watcher *watch, error *err) {
    const watcher_config *config = &watch->config;
    bool wants_captures = captures_are_wanted(&config->captures);
    target_spec spec = config->target;
    if ((wants_captures || config->dump_on_crash) && !config->is_one_of_many &&
        !destination_prepare_folder(config->captures.folder, err))
        return false;
    if (spec.kind == TARGET_COMMAND) {
        launch_config command = {spec.command, config->keeps_output,
                                 config->dump_on_crash ? config->captures.folder : NULL,
                                 config->captures.dump.type, false};
        watch->command = launch_new(&command, err);
        if (!watch->command)
            return false;
        spec.text = launch_port(watch->command);
    }
    watch->reaches_runtime = watcher_reaches_runtime(config);
    watch->search = finder_new(watch->loop, &spec, watch->reaches_runtime,
                               (finder_callbacks){watch, on_found, on_waiting, stop_with}, err);
    if (!watch->search)
        return false;
    if (watch->command) {
        if (!launch_start(watch->command, watch->loop, watch->out, request_step, watch, err))
            return false;
        finder_set_command(watch->search, launch_pid(watch->command));
    }
    finder_search(watch->search);
    return true;
}

void watcher_keep_recent(watcher *watch) {
    if (watch->keeps_recent)
        return;
    watch->keeps_recent = true;
    observer recent = captures_keep_recent(
        watch->captures, recording_facts_of(watch->config.interval_s, watch->config.shown));
    stream_subscribe(watch->out, recent);
    if (watch->link)
        recent.on_target(recent.context, &watch->out->target, clock_now());
}

watcher *watcher_start(uv_loop_t *loop, const watcher_config *config, stream *out,
                       callback on_finished, void *context) {
    watcher *watch = must_alloc(sizeof *watch);
    watch->loop = loop;
    watch->config = *config;
    watch->out = out;
    watch->on_finished = on_finished;
    watch->context = context;
    watch->crash_owner = geteuid();
    watch->table = series_table_new();
    watch->captures = captures_new(loop, &config->captures, out, request_step, watch);
    if (captures_are_wanted(&config->captures) || config->dump_on_crash || config->is_viewed)
        watcher_keep_recent(watch);
    watch->step = timer_new(loop, take_step, watch);
    watch->deadline = timer_new(loop, on_deadline, watch);
    watch->held_look = timer_new(loop, on_held_look, watch);
    watch->needed = needs_of(config);
    error failure;
    if (!begin(watch, &failure))
        stop_with(watch, &failure);
    return watch;
}

void watcher_free(watcher *watch) {
    finder_free(watch->search);
    launch_free(watch->command);
    captures_free(watch->captures);
    timer_free(watch->step);
    timer_free(watch->deadline);
    timer_free(watch->held_look);
    series_table_free(watch->table);
    selection_free(&watch->needed);
    free(watch);
}

void watcher_stop(watcher *watch, int signal) {
    if (watch->stopping && !signal)
        return;
    watch->stopping = true;
    watch->stop_signal = signal;
    captures_stop(watch->captures, signal != 0);
    request_step(watch);
}
