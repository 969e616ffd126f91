/* Commands to one runtime. It serves one connection at a time, so they go one at a time, and we
 * connect only when a command is ready to send. */
#pragma once

#include "ipc/wire/message.h"
#include "loop/loop.h"

#define IPC_TIMEOUT_MS 5000
#define IPC_BUSY_TIMEOUT_MS 60000

typedef struct ipc_channel ipc_channel;
typedef struct ipc_request ipc_request;

/* Takes `socket_file`, an O_PATH descriptor. Whoever answers must be process `pid`, unless that
 * is 0. */
ipc_channel *ipc_channel_to_socket(uv_loop_t *loop, int socket_file, pid_t pid);

/* For a runtime that connects to us: each of its connections is handed over with `offer`. */
ipc_channel *ipc_channel_reversed(uv_loop_t *loop);
void ipc_channel_offer(ipc_channel *channel, int connection);

/* Whether a reversed channel's runtime has hung up, or has not come back. */
bool ipc_channel_is_abandoned(const ipc_channel *channel);

/* What a request does to the runtime's trace sessions, which is not safe at every moment. */
typedef enum {
    IPC_NO_SESSION = 0,
    IPC_OPENS_COUNTERS = 1 << 0,
    IPC_ENDS_COUNTERS = 1 << 1,
    IPC_OPENS_CAPTURE = 1 << 2,
    IPC_ENDS_CAPTURE = 1 << 3,
} ipc_effect;

/* A request that has an effect is held in the queue, with no timeout, until the gate allows it. The
 * gate is asked again a few times a second. NULL allows all. */
typedef bool (*ipc_gate)(void *context, ipc_effect effect);
void ipc_channel_set_gate(ipc_channel *channel, ipc_gate gate, void *context);

/* A process that is busy for most of a wait is slow, not deaf, and gets IPC_BUSY_TIMEOUT_MS. NULL
 * asks nobody. */
typedef bool (*ipc_busy_probe)(void *context);
void ipc_channel_set_busy_probe(ipc_channel *channel, ipc_busy_probe is_busy, void *context);

/* Answers every request that waits to open a session with `failure`. */
void ipc_channel_fail_openings(ipc_channel *channel, const error *failure);

uv_loop_t *ipc_channel_loop(const ipc_channel *channel);

/* Drops its requests without calling back. */
void ipc_channel_free(ipc_channel *channel);

typedef struct {
    const error *failure; /* if set, no reply came, and the rest is unset */
    ipc_command command;  /* the one that was answered */
    ipc_reply reply;
    int64_t sent_ns;
    int connection; /* set it to -1 to keep it */
} ipc_answer;

typedef struct {
    span message; /* copied */
    /* Older commands with the same payload, for a runtime that does not know this one. */
    ipc_command fallbacks[2];
    ipc_effect effect;
    bool is_dump;    /* goes first, and has no timeout once it is sent */
    bool is_patient; /* waits its turn, and then has none either */
    int retries;     /* if no reply comes; for a command that may safely run twice */
    void (*on_answer)(void *context, ipc_answer *answer); /* may be NULL; may free the channel */
    void *context;
} ipc_call;

/* Never calls back before it returns. The request is gone once it has called back. */
ipc_request *ipc_send(ipc_channel *channel, const ipc_call *call);

/* No callback will come. A request that was not sent yet never will be; one that was is hung up
 * on, so that no trace starts which nobody reads. Accepts NULL. */
void ipc_cancel(ipc_request *request);

/* No callback will come, but the request goes on. Accepts NULL. */
void ipc_disown(ipc_request *request);

/* Whether the gate holds it. Accepts NULL. */
bool ipc_is_held(const ipc_request *request);
