#include "output/http/server.h"

#include "base/memory.h"
#include "output/http/connection.h"
#include "output/http/socket.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    ACCEPT_RETRY_MS = 100
};

struct http_server {
    uv_idle_t turn; /* first, so that its address is the server's; runs while requests may wait */
    timer *room_due;
    http_pool pool;
    http_handler handler;
    void *context;
    http_address_text address;
    int fd;
    fd_watch *arrivals; /* NULL until `accept_again` fires */
    timer *accept_again;
};

static http_connection *oldest_in(const http_pool *pool, http_phase phase) {
    http_connection *client = pool->connections;
    while (client && client->phase != phase)
        client = client->next;
    return client;
}

/* When `holder` must give way. The more requests wait, the sooner: each of them may be from
 * another client that will not read. */
static uint64_t give_way_at(const http_connection *holder, const http_connection *first_queued) {
    const http_timeouts *timeouts = &holder->pool->timeouts;
    uint64_t queued = 1;
    for (const http_connection *client = first_queued->next; client; client = client->next)
        queued += client->phase == HTTP_QUEUED;
    uint64_t stalled = holder->since_ms + timeouts->stall_ms / queued;
    uint64_t overdue = first_queued->since_ms + timeouts->request_ms;
    return stalled < overdue ? stalled : overdue;
}

static void make_room_for_response(http_server *server, const http_connection *first_queued) {
    http_connection *holder = oldest_in(&server->pool, HTTP_WRITING);
    uint64_t now = uv_now(server->pool.loop);
    uint64_t due = give_way_at(holder, first_queued);
    bool overdue = now >= first_queued->since_ms + server->pool.timeouts.request_ms;
    if (now < due) {
        uv_idle_stop(&server->turn);
        timer_start(server->room_due, due - now);
    } else if (overdue || !http_connection_write(holder)) {
        /* The write tells a stalled client from one that our own loop kept waiting. */
        http_connection_drop(holder);
    }
}

/* One request a turn, so that timers and the targets' streams get theirs in between. */
static void on_turn(uv_idle_t *handle) {
    http_server *server = (http_server *)handle;
    http_connection *client = oldest_in(&server->pool, HTTP_QUEUED);
    if (!client)
        uv_idle_stop(handle);
    else if (server->pool.held_bytes >= HTTP_MAX_HELD_BYTES)
        make_room_for_response(server, client);
    else
        http_connection_answer(client, server->handler, server->context);
}

static void take_turns(void *context) {
    http_server *server = context;
    uv_idle_start(&server->turn, on_turn);
}

/* A queued one is waiting for us, not we for it, so it goes last. */
static void drop_longest_waiting(http_pool *pool) {
    http_connection *client = pool->connections;
    while (client && client->phase == HTTP_QUEUED)
        client = client->next;
    http_connection_drop(client ? client : pool->connections);
}

static void on_arrival(void *context) {
    http_server *server = context;
    http_pool *pool = &server->pool;
    int fd = http_socket_accept(server->fd);
    if (fd >= 0) {
        if (pool->counts.open == HTTP_MAX_CONNECTIONS)
            drop_longest_waiting(pool);
        http_connection_open(pool, fd);
    } else if (errno == EMFILE && pool->connections) {
        drop_longest_waiting(pool);
    } else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
        /* The client is still there, and would wake us again at once. */
        fd_watch_free(server->arrivals);
        server->arrivals = NULL;
        timer_start(server->accept_again, ACCEPT_RETRY_MS);
    }
}

static void watch_arrivals(void *context) {
    http_server *server = context;
    server->arrivals = fd_watch_new(server->pool.loop, server->fd, on_arrival, server);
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
    server->pool = (http_pool){
        .loop = loop,
        .timeouts = {.request_ms = HTTP_REQUEST_MS,
                     .response_ms = HTTP_RESPONSE_MS,
                     .idle_ms = HTTP_IDLE_MS,
                     .linger_ms = HTTP_LINGER_MS,
                     .stall_ms = HTTP_STALL_MS},
        .on_change = take_turns,
        .context = server,
    };
    server->handler = handler;
    server->context = context;
    server->address = http_address_format(&bound);
    server->fd = fd;
    server->accept_again = timer_new(loop, watch_arrivals, server);
    watch_arrivals(server);
    return server;
}

void http_server_set_timeouts(http_server *server, http_timeouts timeouts) {
    server->pool.timeouts = timeouts;
}

const char *http_server_address(const http_server *server) {
    return server->address.text;
}

http_counts http_server_counts(const http_server *server) {
    return server->pool.counts;
}

static void free_server(uv_handle_t *handle) {
    free(handle);
}

void http_server_close(http_server *server) {
    if (!server)
        return;
    while (server->pool.connections)
        http_connection_close(server->pool.connections);
    fd_watch_free(server->arrivals);
    close(server->fd);
    timer_free(server->accept_again);
    timer_free(server->room_due);
    uv_close((uv_handle_t *)&server->turn, free_server);
}
