/* The one run loop, for every command that has one: it answers signals, drains the output and gives
 * the exit code. What runs on it is a task: a watcher, a fleet, a one-shot or a view. */
#pragma once

#include "cli/exit_code.h"
#include "loop/loop.h"
#include "output/sink.h"

/* Any callback may be NULL. */
typedef struct {
    void *context;
    /* Winds the work down, and calls runner_finish in the end. Without it, a signal is the end. */
    void (*stop)(void *context, int signal);
    /* At a second signal: says what has come of the run, and we exit. False stops it again. */
    bool (*abandon)(void *context, run_outcome *outcome);
    callback suspend, resume, resize;
} runner_task;

typedef enum {
    DATA_BYTES,
    DATA_LINES,  /* neither a kill nor a full disk leaves part of one */
    DATA_SCREEN, /* pictures, which are no loss if the terminal does not take them */
} data_kind;

#define RUNNER_SIGNAL_COUNT 7

typedef struct {
    uv_loop_t loop;
    sink *data;          /* NULL until runner_open_data */
    bool lost_data;      /* the command sets it when it had to drop some */
    bool wants_to_leave; /* a reader that has stalled is no longer waited for */

    const char *data_name;
    data_kind data_kind;
    runner_task task;
    bool is_running;
    uv_signal_t signals[RUNNER_SIGNAL_COUNT];
    int64_t first_stop_ns;
    sigset_t blocked_before, ignored_before;
} runner;

void runner_init(runner *run);
void runner_open_data(runner *run, int fd, const char *name, data_kind kind);

/* Runs the loop until runner_finish. It may be run again with another task. */
void runner_run(runner *run, runner_task task);
void runner_finish(void *run);

/* As a first signal would. */
void runner_quit(runner *run);

/* Waits for the reader of `out`: without end, unless we want to leave. */
void runner_drain(runner *run, sink *out);

/* Once for every runner_init, when the caller has freed its handles. Drains the data, says the
 * outcome's failure, and returns the exit code. Signals are ignored from then on, so that a late
 * one cannot change that code. */
int runner_end(runner *run, run_outcome *outcome);

/* For a command that goes on after runner_end with work that may take long. */
void runner_restore_signals(const runner *run);
