/* A runtime that is slow to start or leaves requests unanswered, on a loop whose time is skipped.
 * It listens in the working directory. */
#pragma once

#include "target/target.h"

#define MOST_REQUESTS 1024

typedef struct {
    uv_loop_t loop;
    target watched; /* out of sight, as through a port */

    bool has_started;
    ipc_command ignored; /* it gets no answer until slow_runtime_answer */

    ipc_command requests[MOST_REQUESTS];
    int connections[MOST_REQUESTS];
    size_t count;
    int listening;
    fd_watch *server;
} slow_runtime;

void slow_runtime_start(slow_runtime *self, resumer who, bool resumes);
void slow_runtime_end(slow_runtime *self);

/* Runs the loop through this much skipped time, and through the work on the pool. */
void pass_seconds(uv_loop_t *loop, double seconds);

size_t slow_runtime_count(const slow_runtime *self, ipc_command command);

/* The connection of the latest such request. */
int slow_runtime_connection(const slow_runtime *self, ipc_command command);
void slow_runtime_answer(const slow_runtime *self, ipc_command command);
