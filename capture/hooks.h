/* Runs the user's command after each capture. Nothing waits for one but our own exit. */
#pragma once

#include "counters/stream.h"
#include "loop/loop.h"

#define HOOK_MAX_SECONDS 600

typedef struct {
    const char *command; /* NULL for none */
    double timeout_s;
    bool keeps_output; /* as events, rather than on stderr */
} hook_config;

typedef struct hook hook;

typedef struct {
    uv_loop_t *loop;
    hook_config config;
    const stream *out;
    callback on_change;
    void *context;
    hook *running;
} hook_runner;

void hooks_run(hook_runner *hooks, const char *path, int pid, const char *rule);

/* SIGTERM now, and SIGKILL a second later. */
void hooks_end_all(hook_runner *hooks);
