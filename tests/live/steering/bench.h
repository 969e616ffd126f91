/* A watcher in the test's own process, steered as the view steers it. */
#pragma once

#include "support/live.h"

#include "counters/history.h"
#include "watcher/watcher.h"

typedef struct {
    uv_loop_t loop;
    selection shown;
    stream out;
    watcher *watch;
    history *past;
    bool finished;
    buffer log; /* a line for each event and sample */
    size_t loads;
    double requests, longest_p95_s; /* over all loads */
} bench;

/* Shows `counters`, and takes mini dumps into dumps/. */
watcher_config bench_config(bench *run, const app *watched, const char *counters);

/* Returns once it is attached. */
void bench_start(bench *run, const watcher_config *config);

/* Runs the loop for a moment. Always true. */
bool bench_turn(bench *run);
size_t bench_count(const bench *run, const char *part);
void bench_add_rule(bench *run, const char *text);

/* Returns the exit code. */
int bench_end(bench *run);

#define RUN_UNTIL(run, condition) WAIT_UNTIL(bench_turn(run) && (condition))
