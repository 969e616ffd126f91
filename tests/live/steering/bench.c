#include "steering/bench.h"

#include "cli/exit_code.h"

#include <math.h>
#include <stdlib.h>

#define INTERVAL_S 0.2

static void on_event(void *context, const stream_event *event) {
    static const char *const kinds[] = {"attached", "armed",  "fired", "captured", "skipped",
                                        "failed",   "exited", "note",  "warning",  "output"};
    bench *run = context;
    buffer_printf(&run->log, "%s: %s; %s\n", kinds[event->kind], event->rule ? event->rule : "",
                  event->reason ? event->reason : "");
}

static void on_sample(void *context, const sample *taken) {
    bench *run = context;
    if (taken->series->source != SOURCE_VITAL)
        buffer_printf(&run->log, "sample: %s[%s]\n", taken->series->provider, taken->series->name);
}

static void on_requests(void *context, const request_load *load, moment time) {
    (void)time;
    bench *run = context;
    run->loads++;
    run->requests += load->per_second * INTERVAL_S;
    run->longest_p95_s = fmax(run->longest_p95_s, load->p95_s);
}

static void on_finished(void *context) {
    ((bench *)context)->finished = true;
}

watcher_config bench_config(bench *run, const app *watched, const char *counters) {
    error failure;
    *run = (bench){0};
    CHECK(selection_parse(&run->shown, counters, &failure));
    return (watcher_config){
        .target = {.kind = TARGET_PID, .pid = (pid_t)strtol(watched->pid, NULL, 10)},
        .shown = &run->shown,
        .is_viewed = true,
        .interval_s = INTERVAL_S,
        .max_time_series = 1000,
        .max_histograms = 10,
        .resume_runtime = true,
        .captures = {.triggers = {.max_dumps = 1, .cooldown_s = 10, .interval_s = INTERVAL_S},
                     .options = {.dump_type = DUMP_MINI, .most_bytes = INFINITY},
                     .folder = "dumps",
                     .hook.timeout_s = HOOK_MAX_SECONDS}};
}

void bench_start(bench *run, const watcher_config *config) {
    loop_init(&run->loop);
    run->past = history_new(100);
    stream_subscribe(&run->out, history_observer(run->past));
    stream_subscribe(&run->out, (observer){.context = run,
                                           .on_event = on_event,
                                           .on_sample = on_sample,
                                           .on_requests = on_requests});
    run->watch = watcher_start(&run->loop, config, &run->out, on_finished, run);
    RUN_UNTIL(run, bench_count(run, "attached:"));
}

bool bench_turn(bench *run) {
    for (int i = 0; i < 8; i++)
        uv_run(&run->loop, UV_RUN_NOWAIT);
    remember_screen(buffer_text(&run->log));
    return true;
}

size_t bench_count(const bench *run, const char *part) {
    return count_of(buffer_text(&run->log), part);
}

void bench_add_rule(bench *run, const char *text) {
    error failure;
    CHECK_MSG(watcher_add_rule(run->watch, text, &failure), "%s", failure.cause);
}

int bench_end(bench *run) {
    watcher_stop(run->watch, 0);
    RUN_UNTIL(run, run->finished);
    run_outcome outcome = {0};
    watcher_add_outcome(run->watch, &outcome);
    int code = exit_code_of_run(&outcome, false);
    watcher_free(run->watch);
    uv_run(&run->loop, UV_RUN_DEFAULT);
    CHECK(uv_loop_close(&run->loop) == 0);
    history_free(run->past);
    selection_free(&run->shown);
    buffer_free(&run->log);
    return code;
}
