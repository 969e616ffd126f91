#include "cli/streaming.h"

#include "cli/messages.h"

#include <errno.h>
#include <unistd.h>

enum {
    DRAIN_STEP_MS = 100,
    /* Once we were told to stop, a reader gets this long to make any progress. */
    DRAIN_PATIENCE_STEPS = 10,
};

static void tell_frontend(const streaming *run, callback handler) {
    if (handler)
        handler(run->front.observer.context);
}

static void finish_frontend(streaming *run) {
    tell_frontend(run, run->front.on_finish);
    run->front = (frontend){0};
}

static void leave_at_once(streaming *run) {
    finish_frontend(run);
    sink_wait(run->data, DRAIN_STEP_MS);
    if (run->recording) {
        sink_wait(recorder_finish(run->recording), DRAIN_STEP_MS);
        recorder_close(run->recording);
    }
    run_outcome outcome = {0};
    const char *left_behind = watcher_abandon(run->watch, &outcome);
    exit_without_waiting(exit_code_of_run(&outcome, run->rules, true), left_behind);
}

static void on_stop(void *context, int signal, bool insists) {
    streaming *run = context;
    run->wants_to_leave = true;
    if (insists && run->watch)
        leave_at_once(run);
    if (run->watch)
        watcher_stop(run->watch, signal);
    else if (run->is_lingering)
        uv_stop(&run->loop);
}

void streaming_quit(streaming *run) {
    on_stop(run, SIGTERM, false);
}

static void on_suspend(void *context) {
    streaming *run = context;
    if (run->watch)
        watcher_pause(run->watch);
    tell_frontend(run, run->front.on_suspend);
}

static void on_resume(void *context) {
    streaming *run = context;
    if (run->watch)
        watcher_resume(run->watch);
    tell_frontend(run, run->front.on_resume);
}

static void on_resize(void *context) {
    streaming *run = context;
    tell_frontend(run, run->front.on_resize);
}

static void stop_if_output_failed(void *context) {
    streaming *run = context;
    bool lost_recording = run->recording && recorder_check(run->recording, &run->out);
    if (run->watch && (sink_failure(run->data) || (lost_recording && !run->outlasts_recording)))
        watcher_stop(run->watch, 0);
}

static void on_event(void *context, const stream_event *event) {
    streaming *run = context;
    if (run->recording && event->kind == EVENT_ATTACHED)
        recorder_begin(run->recording);
}

static void on_watcher_finished(void *context) {
    uv_stop(&((streaming *)context)->loop);
}

/* The target is no longer involved, so a slow reader can be waited for like any tool would. */
static void drain(streaming *run, sink *out) {
    size_t backlog = sink_backlog(out);
    for (int idle = 0; idle < DRAIN_PATIENCE_STEPS && !sink_wait(out, DRAIN_STEP_MS);) {
        uv_run(&run->loop, UV_RUN_NOWAIT);
        size_t left = sink_backlog(out);
        idle = run->wants_to_leave && left == backlog ? idle + 1 : 0;
        backlog = left;
    }
}

static void drain_data(streaming *run) {
    drain(run, run->data);
    if (sink_backlog(run->data) && !isatty(STDOUT_FILENO))
        say("the reader has stalled, so the last %zu bytes were not written",
            sink_backlog(run->data));
}

static bool start_recording(streaming *run, const options *chosen, watcher_config *config,
                            error *err) {
    run->recording = recorder_open(chosen->record, chosen, sink_fd(run->data), err);
    if (!run->recording)
        return false;
    stream_subscribe(&run->out, recorder_observer(run->recording));
    config->also_needed = ALL_VITALS;
    config->maps_memory = true;
    run->outlasts_recording =
        config->captures.triggers.rule_count || config->captures.baseline || config->dump_on_crash;
    return true;
}

static void end_recording(streaming *run) {
    if (!run->recording)
        return;
    drain(run, recorder_finish(run->recording));
    run->lost_data |= !recorder_close(run->recording);
    run->recording = NULL;
}

/* A closed pipe, or a terminal that has gone, is an ordinary end. */
static bool report_output_failure(const streaming *run) {
    int failure = sink_failure(run->data);
    struct stat status;
    bool is_device = fstat(STDOUT_FILENO, &status) == 0 && S_ISCHR(status.st_mode);
    if (!failure || failure == EPIPE || (failure == EIO && is_device && run->wants_to_leave))
        return false;
    say("cannot write to %s: %s", run->data_name, strerror(failure));
    return true;
}

void streaming_init(streaming *run) {
    *run = (streaming){.data_name = "stdout"};
    loop_init(&run->loop);
    run->listening = signals_start(
        &run->loop, (signal_handlers){run, on_stop, on_suspend, on_resume, on_resize});
}

/* The recording is whole by then, however we are ended. */
static void linger(streaming *run) {
    if (run->recording)
        recorder_finish(run->recording);
    run->is_lingering = true;
    uv_run(&run->loop, UV_RUN_DEFAULT);
    run->is_lingering = false;
}

static int run_watcher(streaming *run, const watcher_config *config) {
    stream_subscribe(&run->out, run->front.observer);
    stream_subscribe(
        &run->out,
        (observer){.context = run, .on_event = on_event, .on_flush = stop_if_output_failed});
    watcher *watch = watcher_start(&run->loop, config, &run->out, on_watcher_finished, run);
    run->watch = watch;
    run->rules = &config->captures.triggers;
    uv_run(&run->loop, UV_RUN_DEFAULT);
    run->watch = NULL;
    if (run->front.lingers && !run->wants_to_leave &&
        run->front.lingers(run->front.observer.context))
        linger(run);
    finish_frontend(run);
    end_recording(run);
    drain_data(run);

    run_outcome outcome = {0};
    watcher_add_outcome(watch, &outcome);
    int code = exit_code_of_run(&outcome, run->rules, report_output_failure(run) || run->lost_data);
    if (outcome.failure.code)
        say_error(&outcome.failure);
    watcher_free(watch);
    return code;
}

int streaming_run(streaming *run, const options *chosen, frontend front) {
    watcher_config config = chosen->watch;
    error failure;
    run->front = front;
    int code = 0;
    if (!chosen->record || start_recording(run, chosen, &config, &failure)) {
        code = run_watcher(run, &config);
    } else {
        finish_frontend(run);
        code = say_error(&failure);
    }
    sink_free(run->data);
    signals_end_with_loop(run->listening, &run->loop);
    return code;
}
