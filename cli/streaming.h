/* What monitor, collect and watch share: running a watcher to its end, signals, --record, draining
 * the output and the exit code. */
#pragma once

#include "cli/options.h"
#include "cli/recorder.h"
#include "cli/signals.h"
#include "output/sink.h"

/* The callbacks take the observer's context, and may be NULL. */
typedef struct {
    observer observer;
    callback on_suspend, on_resume, on_resize;
    /* Nothing more will come. True keeps the loop running, until streaming_quit or a signal. */
    bool (*lingers)(void *context);
    callback on_finish; /* the last chance to write; the series are still there */
} frontend;

typedef struct {
    uv_loop_t loop;
    sink *data;            /* set by the command; the run ends when writing to it fails */
    const char *data_name; /* for that error */
    bool lost_data;        /* set by the command when it had to drop some */
    bool wants_to_leave;   /* a reader that has stalled is not waited for */
    bool is_lingering;
    frontend front;
    recorder *recording;     /* NULL without --record */
    bool outlasts_recording; /* it has captures or gates to see to */
    watcher *watch;
    const trigger_config *rules;
    signals *listening;
    stream out;
} streaming;

void streaming_init(streaming *run);

/* Once for every streaming_init. Frees `data`, and returns the exit code. */
int streaming_run(streaming *run, const options *chosen, frontend front);

/* As a signal would. */
void streaming_quit(streaming *run);
