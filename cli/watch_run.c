#include "cli/watch_run.h"

#define LAST_RECORDS_MS 100

static void tell_frontend(const watch_run *run, callback handler) {
    if (handler)
        handler(run->front.observer.context);
}

static void finish_frontend(watch_run *run) {
    tell_frontend(run, run->front.on_finish);
    run->front = (frontend){0};
}

static void stop(void *context, int signal) {
    watch_run *run = context;
    if (run->watch)
        watcher_stop(run->watch, signal);
    else
        runner_finish(&run->runner);
}

static bool abandon(void *context, run_outcome *outcome) {
    watch_run *run = context;
    if (!run->watch)
        return false;
    finish_frontend(run);
    if (run->recording) {
        sink_wait(recorder_finish(run->recording), LAST_RECORDS_MS);
        recorder_close(run->recording);
    }
    outcome->rules = run->rules;
    watcher_add_outcome(run->watch, outcome);
    watcher_abandon(run->watch);
    return true;
}

static void suspend(void *context) {
    watch_run *run = context;
    if (run->watch)
        watcher_pause(run->watch);
    tell_frontend(run, run->front.on_suspend);
}

static void resume(void *context) {
    watch_run *run = context;
    if (run->watch)
        watcher_resume(run->watch);
    tell_frontend(run, run->front.on_resume);
}

static void resize(void *context) {
    watch_run *run = context;
    tell_frontend(run, run->front.on_resize);
}

static void stop_if_output_failed(void *context) {
    watch_run *run = context;
    bool lost_recording = run->recording && recorder_check(run->recording, &run->out);
    if (run->watch &&
        (sink_failure(run->runner.data) || (lost_recording && !run->outlasts_recording)))
        watcher_stop(run->watch, 0);
}

static void on_event(void *context, const stream_event *event) {
    watch_run *run = context;
    if (run->recording && event->kind == EVENT_ATTACHED)
        recorder_begin(run->recording);
}

static bool start_recording(watch_run *run, const options *chosen, watcher_config *config,
                            error *err) {
    run->recording = recorder_open(chosen->record, chosen, sink_fd(run->runner.data), err);
    if (!run->recording)
        return false;
    stream_subscribe(&run->out, recorder_observer(run->recording));
    config->also_needed = ALL_VITALS;
    config->maps_memory = true;
    run->outlasts_recording =
        config->captures.triggers.rule_count || config->captures.baseline || config->dump_on_crash;
    return true;
}

static void run_watcher(watch_run *run, const watcher_config *config, run_outcome *outcome) {
    runner_task task = {run, stop, abandon, suspend, resume, resize};
    stream_subscribe(&run->out, run->front.observer);
    stream_subscribe(
        &run->out,
        (observer){.context = run, .on_event = on_event, .on_flush = stop_if_output_failed});
    run->rules = outcome->rules = &config->captures.triggers;
    watcher *watch = run->watch =
        watcher_start(&run->runner.loop, config, &run->out, runner_finish, &run->runner);
    runner_run(&run->runner, task);
    run->watch = NULL;
    if (run->front.lingers && !run->runner.wants_to_leave &&
        run->front.lingers(run->front.observer.context)) {
        /* The recording is then whole, however we are ended. */
        if (run->recording)
            recorder_finish(run->recording);
        runner_run(&run->runner, task);
    }
    finish_frontend(run);
    if (run->recording) {
        runner_drain(&run->runner, recorder_finish(run->recording));
        run->runner.lost_data |= !recorder_close(run->recording);
    }
    watcher_add_outcome(watch, outcome);
    watcher_free(watch);
}

int watch_run_to_end(watch_run *run, const options *chosen, frontend front) {
    watcher_config config = chosen->watch;
    run_outcome outcome = {0};
    run->front = front;
    if (!chosen->record || start_recording(run, chosen, &config, &outcome.failure))
        run_watcher(run, &config, &outcome);
    finish_frontend(run);
    return runner_end(&run->runner, &outcome);
}
