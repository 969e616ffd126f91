/* What the picker and replay share: a display with a loop and signals of its own, and no target. */
#pragma once

#include "cli/display.h"
#include "cli/signals.h"

typedef struct {
    uv_loop_t loop;
    signals *listening;
    sink *out;
    display *shown;
} viewer;

/* Takes `tty`. */
void viewer_init(viewer *self, terminal *tty, display_callbacks callbacks);
/* Until a signal, or uv_stop. */
void viewer_run(viewer *self);
/* The caller has freed its own handles. Waits for work on the thread pool. */
void viewer_end(viewer *self);
