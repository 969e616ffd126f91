/* A watcher as the runner's task, with --record: what monitor, collect, watch and report share. */
#pragma once

#include "cli/options.h"
#include "cli/recorder.h"
#include "cli/runner.h"

/* The callbacks take the observer's context, and may be NULL. */
typedef struct {
    observer observer;
    callback on_suspend, on_resume, on_resize;
    /* Nothing more will come. True keeps the loop running, until runner_quit or a signal. */
    bool (*lingers)(void *context);
    callback on_finish; /* the last chance to write; the series are still there */
} frontend;

/* The command starts `runner` and opens its data, and may subscribe to `out`. Zero the rest. */
typedef struct {
    runner runner;
    stream out;
    watcher *watch; /* for captures and rules of the command's own; NULL once it has finished */

    frontend front;
    recorder *recording;     /* NULL without --record */
    bool outlasts_recording; /* it has captures or gates to see to */
    const trigger_config *rules;
} watch_run;

/* Ends the runner, and returns the exit code. The run ends early if its data cannot be written. */
int watch_run_to_end(watch_run *run, const options *chosen, frontend front);
