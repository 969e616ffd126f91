#include "cli/viewer.h"

#include <unistd.h>

static void leave_screen(void *context) {
    display_leave(((viewer *)context)->shown);
}

static void redraw(void *context) {
    display_plan(((viewer *)context)->shown, 0);
}

void viewer_init(viewer *self, terminal *tty, display_callbacks callbacks) {
    runner_init(&self->runner);
    runner_open_data(&self->runner, STDOUT_FILENO, "stdout", DATA_SCREEN);
    self->shown = display_new(&self->runner.loop, tty, self->runner.data, callbacks);
}

void viewer_run(viewer *self) {
    redraw(self);
    runner_run(&self->runner,
               (runner_task){self, .suspend = leave_screen, .resume = redraw, .resize = redraw});
}

void viewer_end(viewer *self) {
    display_free(self->shown);
    self->runner.wants_to_leave = true;
    runner_end(&self->runner, &(run_outcome){0});
}
