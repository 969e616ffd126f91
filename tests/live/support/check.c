#include "support/check.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "support/arena.h"

enum {
    PATIENCE_SECONDS = 45,
    POLL_MICROSECONDS = 20000
};

static char last_screen[16384];

static double monotonic_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

waiter wait_begin(child *process, const char *file, int line, const char *condition) {
    return (waiter){.process = process,
                    .file = file,
                    .line = line,
                    .condition = condition,
                    .deadline = monotonic_seconds() + PATIENCE_SECONDS,
                    .arena_mark = arena_mark()};
}

void wait_more(waiter *waiting) {
    arena_release(waiting->arena_mark);
    if (waiting->process_ended)
        fail_at(waiting->file, waiting->line,
                format("process %d ended before: %s", waiting->process->pid, waiting->condition));
    if (monotonic_seconds() > waiting->deadline)
        fail_at(waiting->file, waiting->line, format("gave up on: %s", waiting->condition));

    usleep(POLL_MICROSECONDS);
    // The condition gets one more look, as the process may have met it just before ending.
    waiting->process_ended = waiting->process && !child_running(waiting->process);
}

void remember_screen(const char *text) {
    (void)snprintf(last_screen, sizeof last_screen, "%s", text);
}

void fail_at(const char *file, int line, const char *message) {
    char *report = format("%s:%d: %s\n%s%s%s", file, line, message, children_transcript(),
                          *last_screen ? "--- screen\n" : "", last_screen);
    // Captured escape sequences would garble the terminal that shows the report.
    for (char *at = report; *at; at++) {
        if (*at != '\n' && (*at < ' ' || *at > '~'))
            *at = '?';
    }
    cr_assert_fail("%s", report);
    abort();
}

void skip(const char *reason) {
    cr_skip_test("%s", reason);
    abort();
}

void require_root(const char *purpose) {
    if (geteuid() != 0)
        skip(format("needs root, %s", purpose));
}
