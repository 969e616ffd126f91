#include "cli/runner.h"

#include "cli/messages.h"
#include "target/child.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    DRAIN_STEP_MS = 100,
    /* Once we want to leave, a reader gets this long to make any progress. */
    DRAIN_IDLE_STEPS = 10,
};

/* timeout(1) and some shells send one signal twice: to us, and to our group. */
#define ECHO_NS (300 * NS_PER_MS)

static const int signal_numbers[RUNNER_SIGNAL_COUNT] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT,
                                                        SIGTSTP, SIGCONT, SIGWINCH};

static _Noreturn void leave_at_once(runner *run, run_outcome *outcome) {
    const char *left_behind = outcome->left_behind.text;
    if (run->data)
        sink_wait(run->data, DRAIN_STEP_MS);
    if (outcome->failure.code && !outcome->said_failure)
        say_error(&outcome->failure);
    say("left without waiting%s%s", left_behind[0] ? "; " : "", left_behind);
    messages_close();
    _exit(exit_code_of_run(outcome, true));
}

static void on_stop(runner *run, int signal, bool insists) {
    const runner_task *task = &run->task;
    run_outcome outcome = {0};
    run->wants_to_leave = true;
    if (insists && task->abandon && task->abandon(task->context, &outcome))
        leave_at_once(run, &outcome);
    if (task->stop)
        task->stop(task->context, signal);
    else
        runner_finish(run);
}

static void tell_task(const runner *run, callback handler) {
    if (handler)
        handler(run->task.context);
}

static void on_signal(uv_signal_t *handle, int number) {
    runner *run = handle->data;
    if (number == SIGWINCH) {
        tell_task(run, run->task.resize);
    } else if (number == SIGCONT) {
        tell_task(run, run->task.resume);
    } else if (number == SIGTSTP) {
        tell_task(run, run->task.suspend);
        uv_signal_stop(handle);
        raise(SIGTSTP);
        uv_signal_start(handle, on_signal, SIGTSTP);
        /* In an orphaned group the stop is discarded, and no SIGCONT comes. */
        tell_task(run, run->task.resume);
    } else {
        if (!run->first_stop_ns)
            run->first_stop_ns = clock_steady_ns();
        on_stop(run, number, clock_steady_ns() - run->first_stop_ns > ECHO_NS);
    }
}

void runner_init(runner *run) {
    *run = (runner){0};
    loop_init(&run->loop);
    pthread_sigmask(SIG_SETMASK, NULL, &run->blocked_before);
    for (size_t i = 0; i < RUNNER_SIGNAL_COUNT; i++) {
        int number = signal_numbers[i];
        if (signal_is_ignored(number))
            sigaddset(&run->ignored_before, number);
        uv_signal_init(&run->loop, &run->signals[i]);
        run->signals[i].data = run;
        if (number != SIGHUP || !signal_is_ignored(SIGHUP)) /* as under nohup */
            uv_signal_start(&run->signals[i], on_signal, number);
    }
}

void runner_open_data(runner *run, int fd, const char *name, data_kind kind) {
    run->data = sink_new(fd, kind == DATA_LINES);
    run->data_name = name;
    run->data_kind = kind;
}

void runner_run(runner *run, runner_task task) {
    run->task = task;
    run->is_running = true;
    uv_run(&run->loop, UV_RUN_DEFAULT);
    run->is_running = false;
    run->task = (runner_task){0};
}

void runner_finish(void *run) {
    if (((runner *)run)->is_running)
        uv_stop(&((runner *)run)->loop);
}

void runner_quit(runner *run) {
    on_stop(run, SIGTERM, false);
}

/* The target is no longer involved, so a slow reader can be waited for like any tool would. */
void runner_drain(runner *run, sink *out) {
    size_t backlog = sink_backlog(out);
    for (int idle = 0; idle < DRAIN_IDLE_STEPS && !sink_wait(out, DRAIN_STEP_MS);) {
        uv_run(&run->loop, UV_RUN_NOWAIT);
        size_t left = sink_backlog(out);
        idle = run->wants_to_leave && left == backlog ? idle + 1 : 0;
        backlog = left;
    }
}

/* A closed pipe, or a terminal that has gone, is an ordinary end. */
static bool end_data(runner *run) {
    runner_drain(run, run->data);
    size_t unwritten = run->data_kind == DATA_SCREEN ? 0 : sink_backlog(run->data);
    int failure = sink_failure(run->data);
    struct stat status;
    bool is_device = fstat(sink_fd(run->data), &status) == 0 && S_ISCHR(status.st_mode);
    bool has_failed =
        failure && failure != EPIPE && !(failure == EIO && is_device && run->wants_to_leave);
    if (has_failed)
        say("cannot write to %s: %s", run->data_name, strerror(failure));
    else if (unwritten)
        say("cannot write to %s: the reader has stalled, so the last %zu bytes were not written",
            run->data_name, unwritten);
    sink_free(run->data);
    return !has_failed && !unwritten;
}

/* Closing a signal's handle brings its default action back, so they are blocked first. */
static void close_loop(runner *run) {
    sigset_t late;
    sigemptyset(&late);
    for (size_t i = 0; i < RUNNER_SIGNAL_COUNT; i++)
        sigaddset(&late, signal_numbers[i]);
    pthread_sigmask(SIG_BLOCK, &late, NULL);
    for (size_t i = 0; i < RUNNER_SIGNAL_COUNT; i++) {
        uv_close((uv_handle_t *)&run->signals[i], NULL);
        if (signal_numbers[i] != SIGCONT)
            signal(signal_numbers[i], SIG_IGN);
    }
    uv_run(&run->loop, UV_RUN_DEFAULT);
    uv_loop_close(&run->loop);
}

int runner_end(runner *run, run_outcome *outcome) {
    bool is_whole = !run->data || end_data(run);
    int code = exit_code_of_run(outcome, !is_whole || run->lost_data);
    if (outcome->failure.code && !outcome->said_failure)
        say_error(&outcome->failure);
    close_loop(run);
    return code;
}

void runner_restore_signals(const runner *run) {
    pthread_sigmask(SIG_SETMASK, &run->blocked_before, NULL);
    for (size_t i = 0; i < RUNNER_SIGNAL_COUNT; i++)
        signal(signal_numbers[i],
               sigismember(&run->ignored_before, signal_numbers[i]) ? SIG_IGN : SIG_DFL);
}
