/* One trace session. It reads its stream whatever else goes on: a runtime whose stream is not
 * read can neither exit nor serve other commands. */
#pragma once

#include "ipc/channel.h"
#include "ipc/wire/nettrace.h"

#define SESSION_STOP_TIMEOUT_MS 1000

typedef struct trace_session trace_session;

/* Only `on_close` may free the session. */
typedef struct {
    void (*on_open)(void *context);
    /* The event's time has been moved to our own monotonic clock. May be NULL. */
    void (*on_event)(void *context, const nettrace_event *event);
    /* After each run of events, which may be empty; `whole` says that no block is part read. May be
     * NULL. */
    void (*on_batch)(void *context, bool whole);
    /* The last call. `failure` is NULL when the stream merely ended. */
    void (*on_close)(void *context, const error *failure);
    /* Gets the raw stream, each part before its events. May be NULL. With it the session is a bulk
     * one, which is much work for the runtime to start or to stop. Neither is then timed out, so
     * the caller must see to it that the target still runs; but once a stop is answered or has
     * failed, the stream has IPC_TIMEOUT_MS to end. */
    void (*on_bytes)(void *context, span bytes);
    bool is_for_capture; /* and not for counters, as the channel's gate is told */
} session_callbacks;

/* Never calls back before it returns. `callbacks` must outlive the session. */
trace_session *session_start(ipc_channel *channel, unsigned runtime_major,
                             const trace_config *config, const session_callbacks *callbacks,
                             void *context);

/* Its events then come with their stacks. */
void session_keep_stacks(trace_session *session);

/* Asks the runtime to end the stream, and goes on delivering events until `on_close`. */
void session_stop(trace_session *session);

/* Hangs up at once; the runtime notices at its next write. Accepts NULL. */
void session_free(trace_session *session);

/* Whether the channel's gate still holds its start, or its stop. */
bool session_is_held(const trace_session *session);

uint64_t session_lost_events(const trace_session *session);
bool session_saw_end_mark(const trace_session *session);

/* From its first event on. */
uint32_t session_pointer_size(const trace_session *session);
