/* Steps that the view's tests share. */
#pragma once

#include "support/live.h"

#define ANY_SIZE "[0-9]"
#define FIFTY_ODD_MB "5[0-9](\\.[0-9])? MB"

/* In the chart's key, which the runtime's counters fill. The memory map has a "GC heap" too, and
 * has it sooner. */
static inline bool shows_heap(const char *size_pattern) {
    return on_screen(format("heap %s.* committed ", size_pattern));
}

/* At 80x24, once there is a first sample. `options` may be NULL. */
static inline pid_t show_view(const app *watched, const char *const *options) {
    pid_t monitor = tmux_start_clrwatch(
        80, 24, concat_words(WORDS("monitor", "-p", watched->pid, QUICKLY), options));
    WAIT_UNTIL(on_screen("Running$") && shows_heap(ANY_SIZE));
    return monitor;
}

static inline void press_for(const char *key, const char *pattern) {
    tmux_press(key);
    WAIT_UNTIL(on_screen(pattern));
}

static inline void quit_view(void) {
    tmux_press("q");
    CHECK(tmux_exit_code() == DONE);
}
