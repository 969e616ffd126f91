/* What a client that keeps within the limits sees. */
#include "base/memory.h"
#include "output/http/rig.h"
#include "support/expect.h"

TestSuite(http_server, .init = http_rig_start, .fini = http_rig_stop);

Test(http_server, answers_get_and_head_on_one_connection) {
    rig_client *client = rig_connect();
    rig_send(client, "HEAD /abc?d HTTP/1.1\r\n\r\n");
    cr_expect_eq(rig_read_head(client), 200);
    expect_part(client->head.data, "Content-Length: 4\r\n");
    expect_part(client->head.data, "Content-Type: text/x-test\r\n");
    expect_part(client->head.data, "Connection: keep-alive\r\n");

    rig_send(client, "GET /missing HTTP/1.1\r\n\r\n");
    cr_expect_eq(rig_read_response(client), 404);
    rig_expect_served(client, "/metrics");
    cr_expect_eq(rig_counts().answered, 3);
    cr_expect_eq(rig_counts().open, 1);

    rig_hang_up(client);
    rig_await(rig_counts().open == 0);
    cr_expect_eq(rig_counts().refused + rig_counts().dropped, 0);
}

Test(http_server, closes_after_the_response_when_asked_to) {
    static const char *const requests[] = {
        "GET /a HTTP/1.0\r\n\r\n",
        "GET /a HTTP/1.1\r\nConnection: close\r\n\r\nGET /b HTTP/1.1\r\n\r\n",
    };
    for (size_t i = 0; i < ARRAY_LEN(requests); i++) {
        rig_client *client = rig_connect();
        rig_send(client, requests[i]);
        cr_expect_eq(rig_read_response(client), 200);
        expect_part(client->head.data, "Connection: close\r\n");
        rig_expect_end(client);
    }
}

Test(http_server, answers_pipelined_requests_in_order_and_one_a_turn) {
    rig_client *client = rig_connect();
    buffer text = {0};
    for (int i = 0; i < 500; i++)
        buffer_printf(&text, "GET /%d HTTP/1.1\r\n\r\n", i);
    rig_send(client, text.data);
    shutdown(client->fd, SHUT_WR);
    for (uint64_t before; (before = rig_counts().answered) < 500; rig_receive(client)) {
        rig_turn();
        cr_assert_leq(rig_counts().answered, before + 1);
    }
    for (int i = 0; i < 500; i++) {
        buffer_truncate(&text, 0);
        buffer_printf(&text, "/%d", i);
        cr_assert_eq(rig_read_response(client), 200);
        cr_assert_str_eq(client->body.data, text.data);
    }
    rig_expect_end(client);
    buffer_free(&text);
}

Test(http_server, answers_a_request_that_comes_byte_by_byte) {
    rig_client *client = rig_connect();
    for (const char *at = "GET /slow HTTP/1.1\r\n\r\n"; *at; at++) {
        rig_send(client, (char[]){*at, '\0'});
        rig_turn();
    }
    cr_expect_eq(rig_read_response(client), 200);
    expect_text(client->body.data, "/slow");
}

Test(http_server, sends_a_big_response_whole) {
    rig_client *client = rig_connect();
    rig_send(client, "GET /big HTTP/1.1\r\n\r\n");
    cr_expect_eq(rig_read_response(client), 200);
    rig_expect_big_body(client);
    rig_expect_served(client, "/next");
}

/* Sends `start`, then `padding` letters, then no more. */
static void expect_refused(const char *start, size_t padding, int status, const char *why) {
    rig_client *client = rig_connect();
    buffer request = {0};
    buffer_add_text(&request, start);
    buffer_add_repeated(&request, 'a', padding);
    rig_send(client, request.data);
    shutdown(client->fd, SHUT_WR);
    cr_expect_eq(rig_read_response(client), status, "%s for %s", client->head.data, start);
    expect_part(client->head.data, "Connection: close\r\n");
    expect_part(client->body.data, why);
    rig_expect_end(client);
    buffer_free(&request);
}

Test(http_server, refuses_with_a_reason_and_closes) {
    expect_refused("DELETE / HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\n\r\n", 0, 405, "GET and HEAD");
    expect_refused("GET / HTTP/1.1\r\nContent-Length: 3\r\n\r\n", 3, 413, "no body");
    expect_refused("GET / HTTP/1.1\r\nA: ", HTTP_MAX_HEAD_BYTES, 431, "8 KiB");
    expect_refused("GET /", HTTP_MAX_HEAD_BYTES, 414, "8 KiB");
    expect_refused("GET / HTTP/1.1\r\n", 0, 400, "ends before");
    expect_refused("hello\r\n", 0, 400, "Bad Request: ");
    expect_refused("\x16\x03\x01\x02", 0, 400, "HTTPS");
    cr_expect_eq(rig_counts().refused, 7);
    cr_expect_eq(rig_counts().answered, 0);
    rig_await(rig_counts().open == 0);
}

Test(http_server, lets_an_upload_finish_so_that_its_refusal_is_seen) {
    expect_refused("POST / HTTP/1.1\r\nContent-Length: 8000000\r\n\r\n", 8000000, 405, "GET");
}

Test(http_server, outlives_clients_that_leave_early) {
    rig_client *before = rig_connect(), *during = rig_connect();
    rig_send(before, "GET /big HTTP/1.1\r\n\r\n");
    rig_hang_up(before);
    rig_send(during, "GET /big HTTP/1.1\r\n\r\n");
    cr_expect_eq(rig_read_head(during), 200);
    rig_hang_up(during);
    rig_await(rig_counts().open == 0);
    rig_expect_served(rig_connect(), "/after");
}

Test(http_server, says_that_its_address_is_taken) {
    error err = {0};
    const char *address = http_server_address(rig.server);
    cr_assert_null(http_server_open(&rig.loop, address, NULL, NULL, &err));
    cr_expect_eq(err.code, ERROR_IO);
    expect_part(err.cause, address);
    expect_part(err.cause, "in use");
    expect_part(err.remedy, "another port");

    cr_assert_null(http_server_open(&rig.loop, "nowhere", NULL, NULL, &err));
    cr_expect_eq(err.code, ERROR_USAGE);
}

Test(http_server, closes_with_clients_in_every_phase) {
    rig_client *idle = rig_connect(), *lingering = rig_connect(), *writing = rig_connect();
    rig_expect_served(idle, "/");
    rig_send(lingering, "GET / HTTP/1.0\r\n\r\n");
    cr_expect_eq(rig_read_response(lingering), 200);
    rig_send(writing, "GET /big HTTP/1.1\r\n\r\n");
    cr_expect_eq(rig_read_head(writing), 200);
    rig_send(rig_connect(), "GET /queued HTTP/1.1\r\n\r\n");
    rig_client *reading = rig_connect();
    rig_await(rig_counts().open == 5);

    http_server_close(rig.server);
    rig.server = NULL;
    rig_expect_end(idle);
    rig_expect_end(reading);
    cr_expect_not(uv_run(&rig.loop, UV_RUN_NOWAIT), "a handle is still active");
}
