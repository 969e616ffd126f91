#include "cli/viewer.h"

#include <unistd.h>

static void on_stop(void *context, int signal, bool insists) {
    (void)signal;
    (void)insists;
    uv_stop(&((viewer *)context)->loop);
}

static void on_suspend(void *context) {
    display_leave(((viewer *)context)->shown);
}

static void redraw(void *context) {
    display_plan(((viewer *)context)->shown, 0);
}

void viewer_init(viewer *self, terminal *tty, display_callbacks callbacks) {
    loop_init(&self->loop);
    self->listening =
        signals_start(&self->loop, (signal_handlers){self, on_stop, on_suspend, redraw, redraw});
    self->out = sink_new(STDOUT_FILENO, false);
    self->shown = display_new(&self->loop, tty, self->out, callbacks);
}

void viewer_run(viewer *self) {
    redraw(self);
    uv_run(&self->loop, UV_RUN_DEFAULT);
}

void viewer_end(viewer *self) {
    display_free(self->shown);
    sink_free(self->out);
    signals_end_with_loop(self->listening, &self->loop);
}
