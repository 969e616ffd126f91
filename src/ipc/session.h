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
    /* The event's time has been moved to our own monotonic clock. */
    void (*on_event)(void *context, const nettrace_event *event);
    /* After each run of events; `whole` says that no block is part read. */
    void (*on_batch)(void *context, bool whole);
    /* The last call. `failure` is NULL when the stream merely ended. */
    void (*on_close)(void *context, const error *failure);
} session_callbacks;

/* Never calls back before it returns. `callbacks` must outlive the session. */
trace_session *session_start(ipc_channel *channel, unsigned runtime_major,
                             const trace_config *config, const session_callbacks *callbacks,
                             void *context);

/* Asks the runtime to end the stream, and goes on delivering events until `on_close`. */
void session_stop(trace_session *session);

/* Hangs up at once; the runtime notices at its next write. Accepts NULL. */
void session_free(trace_session *session);

uint64_t session_lost_events(const trace_session *session);
