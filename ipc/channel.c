#include "ipc/channel.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "ipc/unix_socket.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

enum {
    /* A runtime connects again within half a second; this allows for a stopped one. */
    ABANDONED_AFTER_MS = 60000,
    GATE_POLL_MS = 100,
    PULSE_MS = 250,
};

struct ipc_request {
    ipc_channel *channel;
    ipc_call call;
    buffer message;
    size_t fallbacks_tried;
    ipc_request *next;
};

struct ipc_channel {
    uv_loop_t *loop;
    int socket_file; /* -1 when reversed */
    pid_t pid;
    int offered;
    uint64_t last_offer_ms;
    ipc_request *waiting;
    ipc_request *current; /* it has been sent once `connection` is open */
    int connection;
    fd_watch *watch;
    buffer received;
    int64_t sent_ns;
    ipc_gate gate;
    void *gate_context;
    ipc_busy_probe is_busy;
    void *probe_context;
    int busy_lead; /* pulses at which the process was busy, less the others, since the deadline */
    int waited_ms;
    timer *starter, *deadline, *pulse;
};

static void free_request(ipc_request *request) {
    if (request)
        buffer_free(&request->message);
    free(request);
}

/* Frees the channel for the next request, and returns the connection. */
static int end_exchange(ipc_channel *channel) {
    int connection = channel->connection;
    fd_watch_free(channel->watch);
    channel->watch = NULL;
    channel->connection = -1;
    timer_stop(channel->deadline);
    timer_stop(channel->pulse);
    timer_start(channel->starter, 0);
    return connection;
}

static void answer_current(ipc_channel *channel, ipc_answer *answer) {
    ipc_request *request = channel->current;
    buffer received = channel->received;
    channel->current = NULL;
    channel->received = (buffer){0};
    answer->connection = end_exchange(channel);
    answer->sent_ns = channel->sent_ns;
    answer->command = message_command(&request->message);
    if (request->call.on_answer)
        request->call.on_answer(request->call.context, answer);
    file_close(&answer->connection);
    buffer_free(&received);
    free_request(request);
}

static void requeue_current(ipc_channel *channel, bool goes_first) {
    ipc_request *request = channel->current;
    int connection = end_exchange(channel);
    file_close(&connection);
    buffer_truncate(&channel->received, 0);
    channel->current = NULL;
    if (goes_first)
        LL_PREPEND(channel->waiting, request);
    else
        LL_APPEND(channel->waiting, request);
}

static void fail_current(ipc_channel *channel, error_code code, const char *cause,
                         const char *remedy) {
    if (channel->current->call.retries > 0) {
        channel->current->call.retries--;
        requeue_current(channel, false);
        return;
    }
    error failure;
    error_set(&failure, code, "%s", cause);
    error_set_remedy(&failure, "%s", remedy);
    answer_current(channel, &(ipc_answer){.failure = &failure});
}

static bool fall_back(ipc_channel *channel, const ipc_reply *reply) {
    ipc_request *request = channel->current;
    if (reply->ok || reply->hresult != IPC_UNKNOWN_COMMAND ||
        request->fallbacks_tried == ARRAY_LEN(request->call.fallbacks) ||
        !request->call.fallbacks[request->fallbacks_tried])
        return false;
    message_set_command(&request->message, request->call.fallbacks[request->fallbacks_tried++]);
    requeue_current(channel, true);
    return true;
}

static void fail_by_hang_up(ipc_channel *channel) {
    char cause[80] = "the runtime hung up without an answer";
    if (channel->received.size)
        snprintf(cause, sizeof cause, "the runtime hung up after %zu bytes of its answer",
                 channel->received.size);
    fail_current(channel, ERROR_HUNG_UP, cause, "");
}

/* Reads no further than the reply: a trace follows it on the same connection. */
static void on_readable(void *context) {
    ipc_channel *channel = context;
    ipc_answer answer = {0};
    message_status status = message_decode_reply(buffer_span(&channel->received), &answer.reply);
    while (status == MESSAGE_PARTIAL) {
        char chunk[4096];
        size_t missing = answer.reply.size - channel->received.size;
        ssize_t count =
            read(channel->connection, chunk, missing < sizeof chunk ? missing : sizeof chunk);
        if (count < 0 && (errno == EAGAIN || errno == EINTR))
            return;
        if (count <= 0) {
            fail_by_hang_up(channel);
            return;
        }
        buffer_add(&channel->received, chunk, (size_t)count);
        status = message_decode_reply(buffer_span(&channel->received), &answer.reply);
    }
    if (status == MESSAGE_INVALID)
        fail_current(channel, ERROR_UNREACHABLE,
                     "the answer on its socket is not in the diagnostics protocol", "");
    else if (!fall_back(channel, &answer.reply))
        answer_current(channel, &answer);
}

static void on_pulse(void *context) {
    ipc_channel *channel = context;
    channel->busy_lead += channel->is_busy(channel->probe_context) ? 1 : -1;
    timer_start(channel->pulse, PULSE_MS);
}

static void start_deadline(ipc_channel *channel) {
    channel->busy_lead = 0;
    timer_start(channel->deadline, IPC_TIMEOUT_MS);
    if (channel->is_busy)
        timer_start(channel->pulse, PULSE_MS);
}

static void on_deadline(void *context) {
    ipc_channel *channel = context;
    bool is_busy = channel->busy_lead > 0;
    channel->waited_ms += IPC_TIMEOUT_MS;
    if (is_busy && channel->waited_ms < IPC_BUSY_TIMEOUT_MS) {
        start_deadline(channel);
        return;
    }
    char cause[96];
    if (channel->received.size)
        snprintf(cause, sizeof cause, "the runtime gave only %zu bytes of its answer within %d s",
                 channel->received.size, channel->waited_ms / 1000);
    else
        snprintf(cause, sizeof cause, "the runtime gave no answer within %d s",
                 channel->waited_ms / 1000);
    fail_current(channel, ERROR_UNREACHABLE, cause,
                 is_busy
                     ? "it may be starved of CPU, or held up by another tool's connection"
                     : "it may be frozen, taking a dump, or held up by another tool's connection");
}

static void transmit(ipc_channel *channel, int connection) {
    const buffer *message = &channel->current->message;
    channel->connection = connection;
    channel->sent_ns = clock_steady_ns();
    /* The largest message fits the buffer of a new socket. */
    if (send(connection, message->data, message->size, MSG_NOSIGNAL) != (ssize_t)message->size) {
        fail_current(channel, ERROR_HUNG_UP, "the runtime hung up before our request", "");
        return;
    }
    channel->watch = fd_watch_new(channel->loop, connection, on_readable, channel);
    if (channel->current->call.is_dump || channel->current->call.is_patient) {
        timer_stop(channel->deadline);
        timer_stop(channel->pulse);
    }
}

static void connect_and_transmit(ipc_channel *channel) {
    int connection = unix_socket_connect(channel->socket_file);
    if (connection >= 0 && (!channel->pid || unix_socket_peer(connection).pid == channel->pid)) {
        transmit(channel, connection);
    } else if (connection >= 0) {
        close(connection);
        fail_current(channel, ERROR_UNREACHABLE,
                     "another process answers on its diagnostics socket", "");
    } else if (errno == ECONNREFUSED) {
        fail_current(channel, ERROR_UNREACHABLE,
                     "its diagnostics socket is stale: nothing listens on it",
                     "the runtime that made the socket has gone; restart the process");
    } else if (errno == EACCES || errno == EPERM) {
        fail_current(channel, ERROR_DENIED, "its diagnostics socket belongs to another user",
                     "run clrwatch as that user, or as root (with CAP_DAC_OVERRIDE)");
    } else if (errno == EAGAIN) {
        fail_current(channel, ERROR_UNREACHABLE, "the runtime accepts no more connections",
                     "it may be frozen");
    } else {
        fail_current(channel, ERROR_UNREACHABLE, strerror(errno), "");
    }
}

bool ipc_is_held(const ipc_request *request) {
    const ipc_channel *channel = request ? request->channel : NULL;
    return channel && request != channel->current && request->call.effect && channel->gate &&
           !channel->gate(channel->gate_context, request->call.effect);
}

static void take_next(ipc_channel *channel) {
    ipc_request *next = channel->waiting;
    while (ipc_is_held(next))
        next = next->next;
    if (!next) {
        timer_start(channel->starter, GATE_POLL_MS);
        return;
    }
    LL_DELETE(channel->waiting, next);
    channel->current = next;
    channel->waited_ms = 0;
    start_deadline(channel);
}

static void on_start(void *context) {
    ipc_channel *channel = context;
    if (!channel->current && channel->waiting)
        take_next(channel);
    if (!channel->current || channel->connection >= 0)
        return;
    if (channel->socket_file >= 0) {
        connect_and_transmit(channel);
    } else if (channel->offered >= 0) {
        int connection = channel->offered;
        channel->offered = -1;
        transmit(channel, connection);
    }
}

ipc_channel *ipc_channel_to_socket(uv_loop_t *loop, int socket_file, pid_t pid) {
    ipc_channel *channel = must_alloc(sizeof *channel);
    *channel = (ipc_channel){.loop = loop,
                             .socket_file = socket_file,
                             .pid = pid,
                             .offered = -1,
                             .connection = -1,
                             .starter = timer_new(loop, on_start, channel),
                             .deadline = timer_new(loop, on_deadline, channel),
                             .pulse = timer_new(loop, on_pulse, channel)};
    return channel;
}

ipc_channel *ipc_channel_reversed(uv_loop_t *loop) {
    return ipc_channel_to_socket(loop, -1, 0);
}

void ipc_channel_offer(ipc_channel *channel, int connection) {
    file_close(&channel->offered);
    channel->offered = connection;
    channel->last_offer_ms = uv_now(channel->loop);
    timer_start(channel->starter, 0);
}

bool ipc_channel_is_abandoned(const ipc_channel *channel) {
    if (channel->offered < 0)
        return uv_now(channel->loop) - channel->last_offer_ms > ABANDONED_AFTER_MS;
    return poll(&(struct pollfd){.fd = channel->offered, .events = POLLRDHUP}, 1, 0) > 0;
}

void ipc_channel_set_gate(ipc_channel *channel, ipc_gate gate, void *context) {
    channel->gate = gate;
    channel->gate_context = context;
}

void ipc_channel_set_busy_probe(ipc_channel *channel, ipc_busy_probe is_busy, void *context) {
    channel->is_busy = is_busy;
    channel->probe_context = context;
    timer_stop(channel->pulse);
}

static ipc_request *first_opening(const ipc_channel *channel) {
    ipc_request *request = channel->waiting;
    while (request && !(request->call.effect & (IPC_OPENS_COUNTERS | IPC_OPENS_CAPTURE)))
        request = request->next;
    return request;
}

/* A callback may cancel other requests, so each search starts afresh. */
void ipc_channel_fail_openings(ipc_channel *channel, const error *failure) {
    for (ipc_request *request = first_opening(channel); request; request = first_opening(channel)) {
        ipc_call call = request->call;
        LL_DELETE(channel->waiting, request);
        free_request(request);
        if (call.on_answer)
            call.on_answer(call.context, &(ipc_answer){.failure = failure, .connection = -1});
    }
}

uv_loop_t *ipc_channel_loop(const ipc_channel *channel) {
    return channel->loop;
}

void ipc_channel_free(ipc_channel *channel) {
    if (!channel)
        return;
    while (channel->waiting) {
        ipc_request *request = channel->waiting;
        channel->waiting = request->next;
        free_request(request);
    }
    free_request(channel->current);
    fd_watch_free(channel->watch);
    timer_free(channel->starter);
    timer_free(channel->deadline);
    timer_free(channel->pulse);
    file_close(&channel->connection);
    file_close(&channel->offered);
    file_close(&channel->socket_file);
    buffer_free(&channel->received);
    free(channel);
}

ipc_request *ipc_send(ipc_channel *channel, const ipc_call *call) {
    ipc_request *request = must_alloc(sizeof *request);
    request->channel = channel;
    request->call = *call;
    buffer_add(&request->message, call->message.data, call->message.size);
    if (call->is_dump)
        LL_PREPEND(channel->waiting, request);
    else
        LL_APPEND(channel->waiting, request);
    timer_start(channel->starter, 0);
    return request;
}

void ipc_disown(ipc_request *request) {
    if (request)
        request->call.on_answer = NULL;
}

void ipc_cancel(ipc_request *request) {
    if (!request)
        return;
    ipc_channel *channel = request->channel;
    request->call.on_answer = NULL;
    if (request != channel->current) {
        LL_DELETE(channel->waiting, request);
        free_request(request);
    } else {
        answer_current(channel, &(ipc_answer){0});
    }
}
