/* Watches one target from start to end: finds or launches it, attaches, follows it across
 * restarts, and winds everything down in order. All state hangs off this object. */
#pragma once

#include "capture/captures.h"
#include "watcher/outcome.h"
#include "watcher/sessions/session_link.h"

typedef struct {
    target_spec target;
    const selection *shown;
    vital_set also_needed;
    bool maps_memory; /* often enough for a verdict on a short run */
    bool is_viewed;   /* maps memory at little cost, and follows an ASP.NET Core app's requests */
    double interval_s;
    double duration_s; /* from the first attach; 0 for no end */
    int max_time_series, max_histograms;
    bool resume_runtime;
    bool dump_on_crash;
    bool ends_when_spent;
    bool keeps_output;   /* of commands, as events rather than on stderr */
    bool is_one_of_many; /* a fleet sees to the duration, the folder and advice on the interval */
    capture_config captures;
} watcher_config;

typedef struct watcher watcher;

/* False for a run that needs only what the kernel says. */
bool watcher_reaches_runtime(const watcher_config *config);

void watcher_advise_on_interval(const watcher_config *config, const stream *out);

/* `on_finished` comes once nothing is left running. Borrows `out` and what `config` points to. */
watcher *watcher_start(uv_loop_t *loop, const watcher_config *config, stream *out,
                       callback on_finished, void *context);
void watcher_free(watcher *watch);

/* Waits for a running dump and for a launched command. With the `signal` that asked for this,
 * hooks and a snapshot are ended rather than waited for. */
void watcher_stop(watcher *watch, int signal);

/* For leaving without waiting: adds to `sum`, and says what is left, or gives NULL. */
const char *watcher_abandon(watcher *watch, run_outcome *sum);

/* A rule for a dump, from now on. Errors are the parser's, or say why no dump can be had. */
bool watcher_add_rule(watcher *watch, const char *text, error *err);
/* One dump, outside every budget. Its outcome comes as an event, with the rule "manual". */
bool watcher_dump_now(watcher *watch, error *err);
/* One snapshot with its graph, and with no file. A failure comes as an event, and then `summary` is
 * NULL; else it is the callee's. */
bool watcher_snapshot_now(watcher *watch, summary_callback on_done, void *context, error *err);
/* A short profile, with no file. As with a snapshot, `found` is NULL or the callee's. */
bool watcher_trace_now(watcher *watch, profile_kind kind, profile_callback on_done, void *context,
                       error *err);
const triggers *watcher_rules(const watcher *watch);
capture_progress watcher_capture_progress(const watcher *watch);

/* Around our own suspension. */
void watcher_pause(watcher *watch);
void watcher_resume(watcher *watch);

/* Once finished. */
void watcher_add_outcome(const watcher *watch, run_outcome *sum);
