/* What the picker and replay share: a display as the runner's task, with no target. */
#pragma once

#include "cli/display.h"
#include "cli/runner.h"

typedef struct {
    runner runner;
    display *shown;
} viewer;

/* Takes `tty`. */
void viewer_init(viewer *self, terminal *tty, display_callbacks callbacks);

/* Until a signal, or runner_finish. */
void viewer_run(viewer *self);

/* The caller has freed its own handles. Waits for work on the thread pool. */
void viewer_end(viewer *self);
