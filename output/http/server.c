#include "output/http/server.h"

#include "base/memory.h"
#include "loop/loop.h"
#include "output/http/socket.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

enum {
    ACCEPT_RETRY_MS = 100
};

typedef enum {
    HTTP_IDLE,      /* between a response and the next request */
    HTTP_READING,   /* a request is due */
    HTTP_QUEUED,    /* its request waits for connection_answer */
    HTTP_WRITING,   /* it holds a response */
    HTTP_LINGERING, /* our side is shut; input is thrown away, lest a reset overtake the response */
} http_phase;

typedef struct http_connection http_connection;

struct http_server {
    uv_idle_t turn; /* first, so that its address is the server's; runs while requests may wait */
    uv_loop_t *loop;
    http_timeouts timeouts;
    http_counts counts;
    http_connection *connections; /* by `since_ms`, the oldest first */
    size_t held_bytes;
    timer *room_due;
    http_handler handler;
    void *context;
    http_address_text address;
    int fd;
    fd_watch *arrivals; /* NULL until `accept_again` fires */
    timer *accept_again;
};

struct http_connection {
    uv_poll_t poll; /* first, so that its address is the connection's */
    http_server *server;
    http_connection *prev, *next;
    int fd;
    http_phase phase;
    uint64_t since_ms; /* when the phase began or, while writing, the client last took bytes */
    timer *deadline;
    http_parser *parser;
    buffer head, body; /* empty unless writing */
    size_t sent;       /* of the two together */
    bool keep_alive;
};

static void on_poll(uv_poll_t *handle, int status, int events);
static void take_turns(void *context);
static void connection_close(http_connection *client);
static void connection_drop(http_connection *client);

static bool would_block(ssize_t result) {
    return result < 0 && (errno == EAGAIN || errno == EINTR);
}

static void move_to_back(http_connection *client) {
    http_server *server = client->server;
    uv_update_time(server->loop);
    client->since_ms = uv_now(server->loop);
    if (client->prev) /* a new one is not in the list yet */
        DL_DELETE(server->connections, client);
    DL_APPEND(server->connections, client);
}

static void enter(http_connection *client, http_phase phase) {
    const http_timeouts *timeouts = &client->server->timeouts;
    const struct {
        int events;
        uint64_t timeout_ms;
    } phases[] = {
        [HTTP_IDLE] = {UV_READABLE, timeouts->idle_ms},
        [HTTP_READING] = {UV_READABLE, timeouts->request_ms},
        [HTTP_QUEUED] = {0, 0},
        [HTTP_WRITING] = {UV_WRITABLE, timeouts->response_ms},
        [HTTP_LINGERING] = {UV_READABLE, timeouts->linger_ms},
    };
    client->phase = phase;
    move_to_back(client);
    if (phase == HTTP_QUEUED) {
        uv_poll_stop(&client->poll);
        timer_stop(client->deadline);
        take_turns(client->server);
    } else {
        uv_poll_start(&client->poll, phases[phase].events, on_poll);
        timer_start(client->deadline, phases[phase].timeout_ms);
    }
}

static void release_response(http_connection *client) {
    http_server *server = client->server;
    server->held_bytes -= client->body.size;
    buffer_free(&client->head);
    buffer_free(&client->body);
    client->sent = 0;
    take_turns(server);
}

static void finish_response(http_connection *client) {
    release_response(client);
    http_parser_reset(client->parser);
    if (!client->keep_alive)
        shutdown(client->fd, SHUT_WR);
    enter(client, client->keep_alive ? HTTP_IDLE : HTTP_LINGERING);
}

static struct iovec part_after(const buffer *bytes, size_t sent) {
    if (sent >= bytes->size)
        return (struct iovec){0};
    return (struct iovec){bytes->data + sent, bytes->size - sent};
}

/* Writes what the socket takes now. False if it took nothing, and nothing changed. */
static bool connection_write(http_connection *client) {
    size_t body_sent = client->sent > client->head.size ? client->sent - client->head.size : 0;
    struct iovec parts[] = {part_after(&client->head, client->sent),
                            part_after(&client->body, body_sent)};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = ARRAY_LEN(parts)};
    ssize_t count = sendmsg(client->fd, &message, MSG_NOSIGNAL);
    if (would_block(count))
        return false;
    if (count < 0) {
        connection_close(client);
        return true;
    }
    client->sent += (size_t)count;
    if (client->sent == client->head.size + client->body.size)
        finish_response(client);
    else
        move_to_back(client);
    return true;
}

/* Takes over the response's body. */
static void respond(http_connection *client, http_response *response) {
    const http_request *request = http_parser_request(client->parser);
    client->keep_alive = request->keep_alive;
    http_add_head(&client->head, response, client->keep_alive, time(NULL));
    if (request->head_only)
        buffer_free(&response->body);
    client->body = response->body;
    client->server->held_bytes += client->body.size;
    enter(client, HTTP_WRITING);
    connection_write(client);
}

static void refuse(http_connection *client, int status, const char *why) {
    http_response response = http_refusal(status, why);
    client->server->counts.refused++;
    respond(client, &response);
}

static void connection_answer(http_connection *client) {
    assert(client->phase == HTTP_QUEUED);
    http_response response = {.status = 404, .content_type = HTTP_PLAIN_TEXT};
    client->server->handler(client->server->context, http_parser_request(client->parser)->path,
                            &response);
    client->server->counts.answered++;
    respond(client, &response);
}

/* Takes only this request's bytes from the socket: pipelined ones wait there, where TCP bounds
 * them. Returns whether the request is still awaited. */
static bool read_request(http_connection *client) {
    uint8_t bytes[HTTP_MAX_HEAD_BYTES];
    const http_request *request = http_parser_request(client->parser);
    ssize_t count = recv(client->fd, bytes, sizeof bytes, MSG_PEEK);
    if (would_block(count))
        return true;
    if (count == 0 && request->state == HTTP_REQUEST_BEGUN) {
        refuse(client, 400, "the request ends before its blank line");
        return false;
    }
    size_t taken = count > 0 ? http_parser_feed(client->parser, (span){bytes, (size_t)count}) : 0;
    if (count <= 0 || recv(client->fd, bytes, taken, 0) != (ssize_t)taken) {
        connection_close(client);
        return false;
    }
    if (request->state == HTTP_REQUEST_REFUSED) {
        refuse(client, request->status, request->why);
        return false;
    }
    if (request->state == HTTP_REQUEST_COMPLETE) {
        enter(client, HTTP_QUEUED);
        return false;
    }
    if (request->state == HTTP_REQUEST_BEGUN && client->phase == HTTP_IDLE)
        enter(client, HTTP_READING);
    return true;
}

static void discard_input(http_connection *client) {
    char bytes[32 << 10];
    ssize_t count = recv(client->fd, bytes, sizeof bytes, 0);
    if (count <= 0 && !would_block(count))
        connection_close(client);
}

static void on_poll(uv_poll_t *handle, int status, int events) {
    (void)events;
    http_connection *client = (http_connection *)handle;
    if (status < 0)
        connection_close(client);
    else if (client->phase == HTTP_WRITING)
        connection_write(client);
    else if (client->phase == HTTP_LINGERING)
        discard_input(client);
    else
        read_request(client);
}

static void on_deadline(void *context) {
    http_connection *client = context;
    if (client->phase != HTTP_READING) {
        connection_drop(client);
    } else if (read_request(client)) {
        /* The socket was read once more first, in case our own loop caused the delay. */
        client->server->counts.dropped++;
        refuse(client, 408, "the request took too long to arrive");
    }
}

/* Takes over `fd`. Like any step that reads or writes, this may close the connection at once. */
static void connection_open(http_server *server, int fd) {
    http_connection *client = must_alloc(sizeof *client);
    if (uv_poll_init(server->loop, &client->poll, fd) != 0) {
        free(client);
        close(fd);
        return;
    }
    client->server = server;
    client->fd = fd;
    client->deadline = timer_new(server->loop, on_deadline, client);
    client->parser = http_parser_new();
    server->counts.open++;
    enter(client, HTTP_READING);
    read_request(client);
}

/* Closes the connection, and counts it as dropped. */
static void connection_drop(http_connection *client) {
    if (client->phase != HTTP_LINGERING)
        client->server->counts.dropped++;
    if (client->phase == HTTP_WRITING)
        http_socket_abandon(client->fd);
    connection_close(client);
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

static void connection_close(http_connection *client) {
    http_server *server = client->server;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it cannot follow utlist's links */
    DL_DELETE(server->connections, client);
    server->counts.open--;
    release_response(client);
    http_parser_free(client->parser);
    timer_free(client->deadline);
    uv_close((uv_handle_t *)&client->poll, free_handle);
    close(client->fd);
}

static http_connection *oldest_in(const http_server *server, http_phase phase) {
    http_connection *client = server->connections;
    while (client && client->phase != phase)
        client = client->next;
    return client;
}

/* When to drop `holder`, whose unread response blocks the queue. The more requests wait, the
 * sooner, since each of them may be from another client that will not read. */
static uint64_t give_way_at(const http_connection *holder, const http_connection *first_queued) {
    const http_timeouts *timeouts = &holder->server->timeouts;
    uint64_t queued = 1;
    for (const http_connection *client = first_queued->next; client; client = client->next)
        queued += client->phase == HTTP_QUEUED;
    uint64_t stalled = holder->since_ms + timeouts->stall_ms / queued;
    uint64_t overdue = first_queued->since_ms + timeouts->request_ms;
    return stalled < overdue ? stalled : overdue;
}

static void make_room_for_response(http_server *server, const http_connection *first_queued) {
    http_connection *holder = oldest_in(server, HTTP_WRITING);
    assert(holder); /* only a connection that is writing holds bytes */
    uint64_t now = uv_now(server->loop);
    uint64_t due = give_way_at(holder, first_queued);
    bool overdue = now >= first_queued->since_ms + server->timeouts.request_ms;
    if (now < due) {
        uv_idle_stop(&server->turn);
        timer_start(server->room_due, due - now);
    } else if (overdue || !connection_write(holder)) {
        /* The write tells a stalled client from one that our own loop kept waiting. */
        connection_drop(holder);
    }
}

/* One request a turn, so that timers and the targets' streams get theirs in between. */
static void on_turn(uv_idle_t *handle) {
    http_server *server = (http_server *)handle;
    http_connection *client = oldest_in(server, HTTP_QUEUED);
    if (!client)
        uv_idle_stop(handle);
    else if (server->held_bytes >= HTTP_MAX_HELD_BYTES)
        make_room_for_response(server, client);
    else
        connection_answer(client);
}

/* Called when a request is queued or a response is freed. The work waits for the next turn. */
static void take_turns(void *context) {
    http_server *server = context;
    uv_idle_start(&server->turn, on_turn);
}

/* A queued connection is waiting for the server, so it is the last to be dropped. */
static void drop_longest_waiting(http_server *server) {
    http_connection *client = server->connections;
    while (client && client->phase == HTTP_QUEUED)
        client = client->next;
    connection_drop(client ? client : server->connections);
}

static void on_arrival(void *context) {
    http_server *server = context;
    int fd = http_socket_accept(server->fd);
    if (fd >= 0) {
        if (server->counts.open == HTTP_MAX_CONNECTIONS && server->connections)
            drop_longest_waiting(server);
        connection_open(server, fd);
    } else if (errno == EMFILE && server->connections) {
        drop_longest_waiting(server);
    } else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
        /* The client is still there, and would wake us again at once. */
        fd_watch_free(server->arrivals);
        server->arrivals = NULL;
        timer_start(server->accept_again, ACCEPT_RETRY_MS);
    }
}

static void watch_arrivals(void *context) {
    http_server *server = context;
    server->arrivals = fd_watch_new(server->loop, server->fd, on_arrival, server);
    if (!server->arrivals)
        timer_start(server->accept_again, ACCEPT_RETRY_MS);
}

http_server *http_server_open(uv_loop_t *loop, const char *address, http_handler handler,
                              void *context, error *err) {
    http_address bound;
    if (!http_address_parse(address, &bound, err))
        return NULL;
    int fd = http_socket_listen(&bound, err);
    if (fd < 0)
        return NULL;

    http_server *server = must_alloc(sizeof *server);
    uv_idle_init(loop, &server->turn);
    server->room_due = timer_new(loop, take_turns, server);
    server->loop = loop;
    server->timeouts = (http_timeouts){.request_ms = HTTP_REQUEST_MS,
                                       .response_ms = HTTP_RESPONSE_MS,
                                       .idle_ms = HTTP_IDLE_MS,
                                       .linger_ms = HTTP_LINGER_MS,
                                       .stall_ms = HTTP_STALL_MS};
    server->handler = handler;
    server->context = context;
    server->address = http_address_format(&bound);
    server->fd = fd;
    server->accept_again = timer_new(loop, watch_arrivals, server);
    watch_arrivals(server);
    return server;
}

void http_server_set_timeouts(http_server *server, http_timeouts timeouts) {
    server->timeouts = timeouts;
}

const char *http_server_address(const http_server *server) {
    return server->address.text;
}

http_counts http_server_counts(const http_server *server) {
    return server->counts;
}

void http_server_close(http_server *server) {
    if (!server)
        return;
    while (server->connections)
        connection_close(server->connections);
    fd_watch_free(server->arrivals);
    close(server->fd);
    timer_free(server->accept_again);
    timer_free(server->room_due);
    uv_close((uv_handle_t *)&server->turn, free_handle);
}
