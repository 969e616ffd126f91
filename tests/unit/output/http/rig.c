#include "output/http/rig.h"

#include "base/file.h"
#include "base/memory.h"
#include "output/http/address.h"
#include "support/expect.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>

enum {
    NEVER_MS = 3600000,
    PATIENCE_MS = 120000,
    /* A prime, so that bytes sent twice or left out show. */
    PATTERN_BYTES = 4093,
};

http_rig rig;
static rig_client clients[3 * HTTP_MAX_CONNECTIONS];
static size_t client_count;
static uint64_t started_ms;

static void add_big_body(buffer *out) {
    char pattern[PATTERN_BYTES];
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (char)('a' + i % 26);
    while (out->size < RIG_BIG_BYTES)
        buffer_add(out, pattern, sizeof pattern);
    buffer_truncate(out, RIG_BIG_BYTES);
}

static void answer(void *context, const char *path, http_response *response) {
    cr_assert_eq(context, &rig);
    if (strcmp(path, "/missing") == 0)
        return;
    response->status = 200;
    response->content_type = "text/x-test";
    if (strcmp(path, "/big") == 0)
        add_big_body(&response->body);
    else
        buffer_add_text(&response->body, path);
}

void http_rig_start(void) {
    error err = {0};
    signal(SIGPIPE, SIG_DFL);
    cr_assert_eq(uv_loop_init(&rig.loop), 0);
    started_ms = uv_now(&rig.loop);
    rig.server = http_server_open(&rig.loop, "127.0.0.1:0", answer, &rig, &err);
    cr_assert_not_null(rig.server, "%s", err.cause);
    rig.timeouts = (http_timeouts){NEVER_MS, NEVER_MS, NEVER_MS, NEVER_MS, NEVER_MS};
    http_server_set_timeouts(rig.server, rig.timeouts);
}

void http_rig_stop(void) {
    http_server_close(rig.server);
    uv_run(&rig.loop, UV_RUN_NOWAIT);
    cr_expect_eq(uv_loop_close(&rig.loop), 0);
    for (rig_client *client = clients; client < clients + client_count; client++) {
        rig_hang_up(client);
        buffer_free(&client->unread);
        buffer_free(&client->head);
        buffer_free(&client->body);
    }
}

void rig_turn(void) {
    if (uv_backend_timeout(&rig.loop) != 0)
        poll(&(struct pollfd){.fd = uv_backend_fd(&rig.loop), .events = POLLIN}, 1, 1);
    uv_run(&rig.loop, UV_RUN_NOWAIT);
    if (uv_now(&rig.loop) - started_ms > PATIENCE_MS)
        cr_assert_fail("what the test waits for does not happen");
}

void rig_turn_for(uint64_t ms) {
    uv_update_time(&rig.loop);
    uint64_t until = uv_now(&rig.loop) + ms;
    rig_await(uv_now(&rig.loop) > until);
}

http_counts rig_counts(void) {
    return http_server_counts(rig.server);
}

rig_client *rig_connect(void) {
    http_address address;
    error err = {0};
    cr_assert(http_address_parse(http_server_address(rig.server), &address, &err));
    cr_assert_lt(client_count, ARRAY_LEN(clients));
    rig_client *client = &clients[client_count++];
    client->fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* Fixed, so that no setting of the machine lets it swallow /big. */
    int window = 128 << 10;
    setsockopt(client->fd, SOL_SOCKET, SO_RCVBUF, &window, sizeof window);
    cr_assert_eq(connect(client->fd, &address.any, sizeof address.v4), 0, "%s", strerror(errno));
    return client;
}

void rig_send(rig_client *client, const char *text) {
    for (size_t left = strlen(text); left;) {
        ssize_t count = send(client->fd, text, left, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (count < 0) {
            cr_assert_eq(errno, EAGAIN, "%s", strerror(errno));
            rig_turn();
        } else {
            text += count;
            left -= (size_t)count;
        }
    }
}

bool rig_receive(rig_client *client) {
    char bytes[64 << 10];
    ssize_t count = recv(client->fd, bytes, sizeof bytes, MSG_DONTWAIT);
    if (count > 0) {
        buffer_add(&client->unread, bytes, (size_t)count);
    } else if (count == 0 || errno != EAGAIN) {
        client->ended = true;
        client->was_reset |= count < 0;
    }
    return count > 0;
}

static void await_more(rig_client *client) {
    while (!rig_receive(client)) {
        if (client->ended)
            cr_assert_fail("the response ends early: '%.200s'", buffer_text(&client->unread));
        rig_turn();
    }
}

static void take(rig_client *client, size_t size, buffer *out) {
    while (client->unread.size < size)
        await_more(client);
    buffer_truncate(out, 0);
    buffer_add(out, buffer_text(&client->unread), size);
    buffer_drop_front(&client->unread, size);
}

int rig_read_head(rig_client *client) {
    const char *end;
    while (!(end = strstr(buffer_text(&client->unread), "\r\n\r\n")))
        await_more(client);
    take(client, (size_t)(end + 4 - client->unread.data), &client->head);
    cr_assert_eq(strncmp(client->head.data, "HTTP/1.1 ", 9), 0, "%s", client->head.data);
    return (int)strtol(client->head.data + 9, NULL, 10);
}

int rig_read_response(rig_client *client) {
    int status = rig_read_head(client);
    const char *length = strstr(client->head.data, "Content-Length: ");
    cr_assert_not_null(length);
    take(client, strtoul(strchr(length, ' '), NULL, 10), &client->body);
    return status;
}

void rig_expect_served(rig_client *client, const char *path) {
    char request[256];
    snprintf(request, sizeof request, "GET %s HTTP/1.1\r\nHost: a\r\n\r\n", path);
    rig_send(client, request);
    cr_expect_eq(rig_read_response(client), 200);
    expect_text(buffer_text(&client->body), path);
}

void rig_expect_end(rig_client *client) {
    rig_await(!rig_receive(client) && client->ended);
    expect_text(buffer_text(&client->unread), "");
    cr_expect_not(client->was_reset);
}

void rig_expect_big_body(const rig_client *client) {
    buffer wanted = {0};
    add_big_body(&wanted);
    cr_assert_eq(client->body.size, wanted.size);
    cr_expect_eq(memcmp(client->body.data, wanted.data, wanted.size), 0);
    buffer_free(&wanted);
}

void rig_hang_up(rig_client *client) {
    file_close(&client->fd);
}
