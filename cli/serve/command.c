#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/serve/own_metrics.h"
#include "cli/serve/served.h"
#include "cli/signals.h"
#include "output/prometheus/text.h"
#include "watcher/fleet/fleet.h"

#include <errno.h>
#include <unistd.h>

#define LAST_EVENTS_MS 1000

typedef struct {
    uv_loop_t loop;
    const trigger_config *rules;
    serve_outlets outlets;
    own_metrics *own;
    http_server *server;
    stream notes;
    fleet *watched;
} service;

static void on_request(void *context, const char *path, http_response *response) {
    service *self = context;
    response->status = 200;
    if (strcmp(path, "/metrics") == 0) {
        response->content_type = PROMETHEUS_CONTENT_TYPE;
        metrics_store_write(self->outlets.metrics, clock_steady_ns(), &response->body);
        prometheus_add_single(&response->body, "clrwatch_captures_waiting", METRIC_GAUGE,
                              "Processes whose capture waits for another's",
                              (double)fleet_captures_waiting(self->watched));
        own_metrics_write(self->own, http_server_counts(self->server), &response->body);
    } else if (strcmp(path, "/healthz") == 0) {
        buffer_add_text(&response->body, "ok\n");
    } else {
        response->status = strcmp(path, "/") == 0 ? 200 : 404;
        buffer_add_text(&response->body, "clrwatch serves /metrics and /healthz\n");
    }
}

static void stop_if_output_failed(void *context) {
    service *self = context;
    if (self->watched && self->outlets.events && sink_failure(self->outlets.events))
        fleet_stop(self->watched, 0);
}

static void *on_join(void *context, stream *out) {
    service *self = context;
    stream_subscribe(out, (observer){.context = self, .on_flush = stop_if_output_failed});
    return served_new(&self->outlets, out);
}

static void on_leave(void *joined) {
    served_free(joined);
}

static void on_finished(void *context) {
    uv_stop(&((service *)context)->loop);
}

static void on_stop(void *context, int signal, bool insists) {
    service *self = context;
    if (!self->watched)
        return;
    if (insists) {
        const char *left_behind = fleet_abandon(self->watched);
        exit_without_waiting(exit_code_of_run(fleet_outcome(self->watched), self->rules, true),
                             left_behind);
    }
    fleet_stop(self->watched, signal);
}

static void on_suspend(void *context) {
    service *self = context;
    if (self->watched)
        fleet_pause(self->watched);
}

static void on_resume(void *context) {
    service *self = context;
    if (self->watched)
        fleet_resume(self->watched);
}

static void on_note(void *context, const stream_event *event) {
    (void)context;
    say_event(event);
}

static bool start(service *self, const options *chosen, error *err) {
    self->server = http_server_open(&self->loop, chosen->listen, on_request, self, err);
    if (!self->server)
        return false;
    if (chosen->record) {
        self->outlets.recordings = record_folder_open(&self->loop, chosen, err);
        if (!self->outlets.recordings)
            return false;
    }
    stream_subscribe(&self->notes, (observer){.on_event = on_note});
    say("serving http://%s/metrics", http_server_address(self->server));
    self->watched = fleet_start(&self->loop, &chosen->watch, &self->notes,
                                (fleet_callbacks){self, on_join, on_leave, on_finished}, err);
    return self->watched != NULL;
}

/* A closed pipe is an ordinary end. */
static bool end_events(serve_outlets *outlets) {
    if (!outlets->events)
        return true;
    bool is_drained = sink_wait(outlets->events, LAST_EVENTS_MS);
    int failure = sink_failure(outlets->events);
    bool has_failed = !is_drained || (failure && failure != EPIPE);
    if (has_failed)
        say("cannot write to stdout: %s", failure ? strerror(failure) : "the reader has stalled");
    sink_free(outlets->events);
    return !has_failed && !outlets->lost_events;
}

static int run(service *self, const options *chosen) {
    run_outcome outcome = {0};
    if (start(self, chosen, &outcome.failure)) {
        uv_run(&self->loop, UV_RUN_DEFAULT);
        outcome = *fleet_outcome(self->watched);
        fleet_free(self->watched);
        self->watched = NULL;
    }
    http_server_close(self->server);
    bool is_whole = record_folder_close(self->outlets.recordings);
    is_whole &= end_events(&self->outlets);
    int code = exit_code_of_run(&outcome, self->rules, !is_whole);
    if (outcome.failure.code)
        say_error(&outcome.failure);
    return code;
}

int command_serve(options *chosen) {
    watcher_config *config = &chosen->watch;
    error failure;
    int format = options_choose_format(chosen, event_format_names, &failure);
    if (format < 0)
        return say_error(&failure);
    if (chosen->record && strcmp(chosen->record, "-") == 0) {
        say("--record needs a folder under serve, which writes a file for each process");
        return EXIT_USAGE;
    }
    options_default_counters(chosen, VITALS_PROVIDER);
    config->also_needed = ALL_VITALS;
    config->maps_memory = chosen->record != NULL;
    /* A runtime that nobody named is waiting for somebody else. */
    if (config->target.kind == TARGET_UNSET && !chosen->has_resume)
        config->resume_runtime = false;

    bool expected[CAPTURE_KIND_COUNT];
    for (capture_kind kind = 0; kind < CAPTURE_KIND_COUNT; kind++)
        expected[kind] = captures_want_kind(&config->captures, kind);
    service self = {.rules = &config->captures.triggers,
                    .outlets = {.metrics = metrics_store_new(config->interval_s, expected),
                                .events = format == 1 ? sink_new(STDOUT_FILENO, true) : NULL},
                    .own = own_metrics_new(config->captures.dump.most_bytes)};
    loop_init(&self.loop);
    signals *listening =
        signals_start(&self.loop, (signal_handlers){&self, on_stop, on_suspend, on_resume, NULL});
    int code = run(&self, chosen);
    signals_end_with_loop(listening, &self.loop);
    own_metrics_free(self.own);
    metrics_store_free(self.outlets.metrics);
    return code;
}
