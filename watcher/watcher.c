#include "watcher/watcher.h"

#include "base/memory.h"
#include "base/text.h"
#include "capture/destination.h"
#include "capture/outside.h"
#include "ipc/locate.h"
#include "proc/leftovers.h"
#include "proc/runtime_files.h"
#include "target/lifecycle.h"
#include "target/notice.h"
#include "watcher/attachment.h"
#include "watcher/heap_sampler.h"
#include "watcher/sampler.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

typedef enum {
    WATCHER_RUNNING,
    WATCHER_DETACHING,
    WATCHER_RELEASING, /* the life cycle is ending */
    WATCHER_AWAITS_HOOKS,
    WATCHER_FINISHED,
} watcher_state;

struct watcher {
    uv_loop_t *loop;
    watcher_config config;
    stream *out;
    callback on_finished;
    void *context;
    watcher_state state;
    selection needed;
    series_table *table;
    capture_scheduler *scheduler;
    lifecycle *life; /* NULL if it could not start */
    attachment *attached;
    label_texts label; /* of the latest process */
    timer *step, *deadline;
    bool reaches_runtime, was_live, target_exited, missed_crash, said_waiting;
    unsigned runtime_major; /* of the latest process */
    int stop_signal;
    error failure;
};

/* Whatever changes asks for a step, and the step looks at the whole state. So no callback has to
 * know what it may safely free. */
static void request_step(void *context) {
    timer_start(((watcher *)context)->step, 0);
}

static void stop(void *context) {
    watcher_stop(context, 0);
    request_step(context);
}

static void note_what_is_unseen(const watcher *watch, const target *found) {
    runtime_files files;
    if (!found->visible) {
        notice(watch->out, EVENT_NOTE,
               "the process is outside our pid namespace, so the kernel's vitals are absent");
    } else if (found->unreached.code) {
        error warning = found->unreached;
        error_add_context(&warning, "only the kernel and the target's memory are read");
        notice_error(watch->out, (stream_event){.kind = EVENT_WARNING}, &warning);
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

static vital_set unruled_vitals(const watcher_config *config) {
    return vitals_with_inputs(config->shown->vitals) | config->also_needed;
}

static void on_found(void *context, target *found) {
    watcher *watch = context;
    const watcher_config *config = &watch->config;
    assert(!watch->attached);
    target_announce(found, &watch->label, watch->out);
    watch->runtime_major = found->runtime.major;
    note_what_is_unseen(watch, found);
    /* Until now they were kept, for the notes on the last process's crash. */
    vitals_clear(scheduler_publisher(watch->scheduler)->vitals);
    watch->attached = attachment_start(
        found,
        &(attachment_config){
            .loop = watch->loop,
            .counters = {config->shown, &watch->needed, config->interval_s, config->max_time_series,
                         config->max_histograms, config->is_viewed},
            .unruled = unruled_vitals(config),
            .source = config->captures.options.source,
            .is_one_of_many = config->is_one_of_many,
            .is_unhurried = !config->is_one_of_many && !config->is_viewed && !config->maps_memory,
            .skips_checks = config->captures.options.skip_room_checks,
            .maps = pace_of_maps(config),
            .table = watch->table,
            .out = watch->out,
            .scheduler = watch->scheduler,
            .on_change = request_step,
            .context = watch});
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
               "runtime has one timer for all; from .NET 6, an EventListener in the app keeps that "
               "pace after we leave");
}

static bool captures_on_exception(const watcher *watch) {
    const triggers *rules = watcher_rules(watch);
    for (size_t i = 0; i < triggers_count(rules); i++)
        if (triggers_rule(rules, i)->exception && !rule_is_gate(triggers_rule(rules, i)))
            return true;
    return false;
}

static void point_to_crash_dumps(const watcher *watch, const char *why) {
    if (watch->config.dump_on_crash || !captures_on_exception(watch))
        return;
    notice(watch->out, EVENT_NOTE, "%s; for a dump of that, %s", why,
           watch->config.target.kind == TARGET_COMMAND
               ? "add --dump-on-crash"
               : "launch it under --dump-on-crash, or with DOTNET_DbgEnableMiniDump=1");
}

static void begin_first_attach(watcher *watch) {
    const watcher_config *config = &watch->config;
    watch->was_live = true;
    bool has_counters = attachment_needs_sessions(watch->attached);
    if (has_counters && watch->runtime_major < 6)
        notice(watch->out, EVENT_NOTE,
               "before .NET 6, an EventListener in the app gets no more counters once we leave, "
               "until the app restarts");
    if (config->is_one_of_many)
        return;
    point_to_crash_dumps(watch, "an exception that nothing catches ends the process before a "
                                "rule can capture it");
    /* A little over, so that the tick which ends the duration is still in it, though put off. */
    double duration_s =
        config->duration_s + fmin(config->interval_s / 2, (SAMPLER_MOST_PUT_OFF_MS + 10) / 1e3);
    if (config->duration_s > 0)
        timer_start(watch->deadline, ns_to_delay_ms(seconds_to_ns(duration_s)));
    if (has_counters)
        watcher_advise_on_interval(config, watch->out);
}

static bool may_detach(const watcher *watch) {
    attachment_state state = attachment_get_state(watch->attached);
    return state > ATTACHMENT_CLOSING && !scheduler_is_busy(watch->scheduler) &&
           !scheduler_reads_dumps(watch->scheduler) &&
           (state == ATTACHMENT_EXITED || !scheduler_awaits_turn(watch->scheduler));
}

static void detach(watcher *watch) {
    attachment_state state = attachment_get_state(watch->attached);
    error failure = *attachment_failure(watch->attached);
    const target_spec *spec = &watch->config.target;
    attachment_free(watch->attached);
    watch->attached = NULL;
    scheduler_disarm(watch->scheduler);
    if (state == ATTACHMENT_EXITED) {
        watch->target_exited = true;
        stream_event exited = {.kind = EVENT_EXITED};
        lifecycle_read_ending(watch->life, &exited.ending);
        notice_event(watch->out, exited);
        if (exited.ending.signal == SIGABRT)
            point_to_crash_dumps(watch, "it aborted, as it does on an unhandled exception or when "
                                        "its GC runs out of memory, which leaves a rule no time");
    }
    if (watch->state != WATCHER_RUNNING)
        return;
    bool may_outlast_it = spec->follow || spec->kind == TARGET_COMMAND;
    if (!watch->was_live && (state == ATTACHMENT_FAILED || !may_outlast_it)) {
        if (!failure.code)
            error_set(&failure, ERROR_EXITED, "it ended before we could attach");
        error_add_context(&failure, "cannot watch process %d (%s)", watch->out->target.pid,
                          watch->label.name);
        watch->failure = failure;
        watcher_stop(watch, 0);
    } else {
        lifecycle_release(watch->life);
    }
}

static bool has_nothing_left_to_do(const watcher *watch) {
    return triggers_gate_has_fired(watcher_rules(watch)) ||
           (watch->config.ends_when_spent && watch->config.target.kind != TARGET_COMMAND &&
            scheduler_is_spent(watch->scheduler));
}

static void collect_crashes(watcher *watch) {
    uid_t owner = 0;
    staging_dir *crashes = watch->life ? lifecycle_crash_dir(watch->life, &owner) : NULL;
    watch->missed_crash = crashes && !publisher_collect_crashes(
                                         scheduler_publisher(watch->scheduler), crashes,
                                         text_basename(watch->config.target.command[0]), owner);
}

static void wind_down(watcher *watch) {
    hook_runner *hooks = &scheduler_publisher(watch->scheduler)->hooks;
    const capture_job *job = scheduler_job(watch->scheduler);
    if (watch->stop_signal)
        hooks_end_all(hooks);
    if (watch->stop_signal && job && !watch->said_waiting) {
        watch->said_waiting = true;
        notice_waiting(watch->out, capture_awaited(job).text);
    }
    if (watch->attached) {
        attachment_stop(watch->attached);
        return;
    }
    if (watch->state <= WATCHER_RELEASING) {
        watch->state = WATCHER_RELEASING;
        if (watch->life && lifecycle_get_state(watch->life) != LIFECYCLE_ENDED) {
            lifecycle_end(watch->life, watch->stop_signal, 0);
            return;
        }
        collect_crashes(watch);
        watch->state = WATCHER_AWAITS_HOOKS;
    }
    if (!hooks->running) {
        watch->state = WATCHER_FINISHED;
        watch->on_finished(watch->context);
    }
}

static void take_step(void *context) {
    watcher *watch = context;
    destination_report_leftovers(watch->out);
    if (watch->attached && attachment_was_live(watch->attached) && !watch->was_live)
        begin_first_attach(watch);
    if (has_nothing_left_to_do(watch))
        watcher_stop(watch, 0);
    if (watch->attached && may_detach(watch))
        detach(watch);
    if (watch->state != WATCHER_RUNNING && watch->state != WATCHER_FINISHED)
        wind_down(watch);
}

static selection needs_of(const watcher_config *config) {
    selection needed = {.vitals = unruled_vitals(config)};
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

/* From now on, keeps the last ten minutes for what stands beside a capture. */
static void keep_recent(watcher *watch) {
    publisher *files = scheduler_publisher(watch->scheduler);
    if (files->recent)
        return;
    recording_facts facts = recording_facts_of(watch->config.interval_s, watch->config.shown);
    files->recent = recent_new(&facts);
    observer recent = recent_observer(files->recent);
    stream_subscribe(watch->out, recent);
    if (watch->attached)
        recent.on_target(recent.context, &watch->out->target, clock_now());
}

/* A runtime makes its socket before its GC, so one that has only the latter will get none. */
static bool has_memory_and_no_socket(const process *found, const error *why) {
    (void)why;
    error unreadable;
    return outside_can_read(found, &unreadable) && !locate_has_socket(found);
}

static bool has_use_for_memory(const watcher *watch) {
    const capture_config *captures = &watch->config.captures;
    return (watch->needed.vitals & HEAP_SIZE_VITALS) ||
           captures_want_kind(captures, CAPTURE_OF_DUMP) ||
           captures_want_kind(captures, CAPTURE_OF_HEAP);
}

static void start_lifecycle(watcher *watch) {
    const watcher_config *config = &watch->config;
    capture_source source = config->captures.options.source;
    bool may_fall_back = source == SOURCE_AUTO && has_use_for_memory(watch);
    watch->life = lifecycle_start(
        watch->loop,
        &(lifecycle_config){
            .spec = config->target,
            .use = {.is_needed = watch->reaches_runtime && source != SOURCE_MEMORY,
                    .resumes = config->resume_runtime,
                    .skips_checks = config->captures.options.skip_room_checks,
                    .may_answer_late = true,
                    .can_do_without = may_fall_back ? has_memory_and_no_socket : NULL},
            .launch = {.keeps_output = config->keeps_output,
                       .crash_folder = config->dump_on_crash ? config->captures.folder : NULL,
                       .crash_type = config->captures.options.dump_type},
            .out = watch->out,
            .context = watch,
            .on_found = on_found,
            .on_ended = stop});
}

watcher *watcher_start(uv_loop_t *loop, const watcher_config *config, stream *out,
                       callback on_finished, void *context) {
    watcher *watch = must_alloc(sizeof *watch);
    *watch =
        (watcher){.loop = loop,
                  .config = *config,
                  .out = out,
                  .on_finished = on_finished,
                  .context = context,
                  .needed = needs_of(config),
                  .table = series_table_new(),
                  .scheduler = scheduler_new(loop, &config->captures, out, request_step, watch),
                  .step = timer_new(loop, take_step, watch),
                  .deadline = timer_new(loop, stop, watch),
                  .reaches_runtime = watcher_reaches_runtime(config)};
    series_table_join(watch->table, config->series);
    leftovers_enable();
    bool writes_files = captures_are_wanted(&config->captures) || config->dump_on_crash;
    if (writes_files || config->is_viewed)
        keep_recent(watch);
    if (!writes_files || config->is_one_of_many ||
        destination_prepare_folder(config->captures.folder, &watch->failure))
        start_lifecycle(watch);
    else
        watcher_stop(watch, 0);
    return watch;
}

void watcher_free(watcher *watch) {
    lifecycle_free(watch->life);
    scheduler_free(watch->scheduler);
    timer_free(watch->step);
    timer_free(watch->deadline);
    series_table_free(watch->table);
    selection_free(&watch->needed);
    free(watch);
}

void watcher_stop(watcher *watch, int signal) {
    if (watch->state != WATCHER_RUNNING && !signal)
        return;
    if (watch->state == WATCHER_RUNNING)
        watch->state = WATCHER_DETACHING;
    watch->stop_signal = signal;
    scheduler_stop(watch->scheduler, signal != 0);
    request_step(watch);
}

void watcher_abandon(watcher *watch) {
    if (watch->life)
        lifecycle_abandon(watch->life);
}

static bool check_may_capture(const watcher *watch, capture_kind kind, error *err) {
    if (watch->state != WATCHER_RUNNING)
        return fail(err, ERROR_EXITED, "no %s can be taken: %s", capture_noun(kind),
                    watch->target_exited && !watch->attached ? "the process has exited"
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
    if (!rule_parse(text, CAPTURE_OF_DUMP, &parsed, err))
        return false;
    selection more = {0};
    rule_add_needs(&parsed, &more);
    if (watch->attached)
        attachment_need_more(watch->attached, &more);
    selection_free(&more);
    rule_add_needs(&parsed, &watch->needed);
    keep_recent(watch);
    scheduler_add_rule(watch->scheduler, &parsed);
    return true;
}

bool watcher_capture(watcher *watch, const capture_request *request, result_callback on_result,
                     void *context, error *err) {
    if (!check_may_capture(watch, request->kind, err))
        return false;
    if (request->output == OUTPUT_FILE)
        keep_recent(watch);
    return scheduler_request(watch->scheduler, request, on_result, context, err);
}

bool watcher_is_capturing(const watcher *watch) {
    return scheduler_is_busy(watch->scheduler);
}

const triggers *watcher_rules(const watcher *watch) {
    return scheduler_triggers(watch->scheduler);
}

capture_progress watcher_capture_progress(const watcher *watch) {
    return scheduler_progress(watch->scheduler);
}

void watcher_pause(watcher *watch) {
    if (scheduler_job(watch->scheduler))
        capture_suspend(scheduler_job(watch->scheduler));
    if (watch->attached)
        attachment_pause(watch->attached);
}

void watcher_resume(watcher *watch) {
    if (watch->attached)
        attachment_resume(watch->attached);
}

void watcher_add_outcome(const watcher *watch, run_outcome *sum) {
    const triggers *rules = watcher_rules(watch);
    const capture_job *job = scheduler_job(watch->scheduler);
    sum->gate_fired |= triggers_gate_has_fired(rules);
    sum->missed_capture |= scheduler_missed_one(watch->scheduler) || watch->missed_crash;
    for (size_t i = 0; i < triggers_count(rules); i++)
        sum->had_value[i] |= triggers_has_value(rules, i, true);
    sum->failure = watch->failure.code ? watch->failure : *lifecycle_failure(watch->life);
    sum->command_code = watch->life ? lifecycle_exit_code(watch->life) : 0;
    if (job && capture_left_behind(job).text[0])
        sum->left_behind = capture_left_behind(job);
    else if (watch->life && lifecycle_command_runs(watch->life))
        sum->left_behind = (capture_phrase){"the command still runs"};
}
