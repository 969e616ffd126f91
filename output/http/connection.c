#include "output/http/connection.h"

#include "base/memory.h"
#include "output/http/socket.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

static void on_poll(uv_poll_t *handle, int status, int events);

static bool would_block(ssize_t result) {
    return result < 0 && (errno == EAGAIN || errno == EINTR);
}

static void move_to_back(http_connection *client) {
    http_pool *pool = client->pool;
    uv_update_time(pool->loop);
    client->since_ms = uv_now(pool->loop);
    if (client->prev) /* a new one is not in the list yet */
        DL_DELETE(pool->connections, client);
    DL_APPEND(pool->connections, client);
}

static void enter(http_connection *client, http_phase phase) {
    const http_timeouts *timeouts = &client->pool->timeouts;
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
        client->pool->on_change(client->pool->context);
    } else {
        uv_poll_start(&client->poll, phases[phase].events, on_poll);
        timer_start(client->deadline, phases[phase].timeout_ms);
    }
}

static void release_response(http_connection *client) {
    http_pool *pool = client->pool;
    pool->held_bytes -= client->body.size;
    buffer_free(&client->head);
    buffer_free(&client->body);
    client->sent = 0;
    pool->on_change(pool->context);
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

bool http_connection_write(http_connection *client) {
    size_t body_sent = client->sent > client->head.size ? client->sent - client->head.size : 0;
    struct iovec parts[] = {part_after(&client->head, client->sent),
                            part_after(&client->body, body_sent)};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = ARRAY_LEN(parts)};
    ssize_t count = sendmsg(client->fd, &message, MSG_NOSIGNAL);
    if (would_block(count))
        return false;
    if (count < 0) {
        http_connection_close(client);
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
    client->pool->held_bytes += client->body.size;
    enter(client, HTTP_WRITING);
    http_connection_write(client);
}

static void refuse(http_connection *client, int status, const char *why) {
    http_response response = http_refusal(status, why);
    client->pool->counts.refused++;
    respond(client, &response);
}

void http_connection_answer(http_connection *client, http_handler handler, void *context) {
    http_response response = {.status = 404, .content_type = HTTP_PLAIN_TEXT};
    handler(context, http_parser_request(client->parser)->path, &response);
    client->pool->counts.answered++;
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
        http_connection_close(client);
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
        http_connection_close(client);
}

static void on_poll(uv_poll_t *handle, int status, int events) {
    (void)events;
    http_connection *client = (http_connection *)handle;
    if (status < 0)
        http_connection_close(client);
    else if (client->phase == HTTP_WRITING)
        http_connection_write(client);
    else if (client->phase == HTTP_LINGERING)
        discard_input(client);
    else
        read_request(client);
}

static void on_deadline(void *context) {
    http_connection *client = context;
    if (client->phase != HTTP_READING) {
        http_connection_drop(client);
    } else if (read_request(client)) {
        /* It was read once more, in case the late one was our own loop. */
        client->pool->counts.dropped++;
        refuse(client, 408, "the request took too long to arrive");
    }
}

void http_connection_open(http_pool *pool, int fd) {
    http_connection *client = must_alloc(sizeof *client);
    if (uv_poll_init(pool->loop, &client->poll, fd) != 0) {
        free(client);
        close(fd);
        return;
    }
    client->pool = pool;
    client->fd = fd;
    client->deadline = timer_new(pool->loop, on_deadline, client);
    client->parser = http_parser_new();
    pool->counts.open++;
    enter(client, HTTP_READING);
    read_request(client);
}

void http_connection_drop(http_connection *client) {
    if (client->phase != HTTP_LINGERING)
        client->pool->counts.dropped++;
    if (client->phase == HTTP_WRITING)
        http_socket_abandon(client->fd);
    http_connection_close(client);
}

static void free_connection(uv_handle_t *handle) {
    free(handle);
}

void http_connection_close(http_connection *client) {
    http_pool *pool = client->pool;
    DL_DELETE(pool->connections, client);
    pool->counts.open--;
    release_response(client);
    http_parser_free(client->parser);
    timer_free(client->deadline);
    uv_close((uv_handle_t *)&client->poll, free_connection);
    close(client->fd);
}
