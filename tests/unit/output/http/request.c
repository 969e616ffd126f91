#include "output/http/request.h"

#include "base/memory.h"
#include "support/expect.h"
#include "support/seeded.h"

#include <stdlib.h>

typedef struct {
    char text[256];
} outcome;

/* Feeds `bytes` whole or, with `random`, in pieces. Each piece has a block of its own, so that the
 * sanitizer sees a read past it or a pointer kept into it. */
static size_t feed(http_parser *parser, span bytes, seeded *random) {
    size_t taken = 0;
    for (size_t at = 0, size; at < bytes.size; at += size) {
        size = bytes.size - at;
        if (random)
            size = 1 + seeded_below(random, size > 8 && seeded_below(random, 4) ? 8 : size);
        uint8_t *piece = memcpy(must_alloc(size), bytes.data + at, size);
        taken += http_parser_feed(parser, (span){piece, size});
        free(piece);
    }
    return taken;
}

static outcome parse(span bytes, seeded *random) {
    outcome out;
    http_parser *parser = http_parser_new();
    size_t left = bytes.size - feed(parser, bytes, random);
    const http_request *request = http_parser_request(parser);
    if (request->state == HTTP_REQUEST_COMPLETE)
        snprintf(out.text, sizeof out.text, "%s %.100s %s +%zu",
                 request->head_only ? "HEAD" : "GET", request->path,
                 request->keep_alive ? "keep" : "close", left);
    else if (request->state == HTTP_REQUEST_REFUSED)
        snprintf(out.text, sizeof out.text, "%d%s%s", request->status,
                 request->head_only ? " HEAD" : "", request->keep_alive ? " keep" : "");
    else
        snprintf(out.text, sizeof out.text, "%s",
                 request->state == HTTP_REQUEST_BEGUN ? "begun" : "awaited");
    http_parser_free(parser);
    return out;
}

static const char *const cases[][2] = {
    {"GET /metrics HTTP/1.1\r\nHost: a\r\nAccept: */*\r\n\r\n", "GET /metrics keep +0"},
    {"HEAD / HTTP/1.1\r\n\r\n", "HEAD / keep +0"},
    {"GET /a%20b?c=/d#e HTTP/1.1\r\n\r\n", "GET /a%20b keep +0"},
    {"GET http://a:1/b?c HTTP/1.1\r\n\r\n", "GET /b keep +0"},
    {"GET HTTPS://a?/b HTTP/1.1\r\n\r\n", "GET / keep +0"},
    {"GET / HTTP/1.1\r\nConnection: close\r\n\r\n", "GET / close +0"},
    {"GET / HTTP/1.0\r\n\r\n", "GET / close +0"},
    {"GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n", "GET / keep +0"},
    {"GET / HTTP/1.1\r\nContent-Length: 0\r\n\r\n", "GET / keep +0"},
    {"GET / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\nGET", "GET / keep +3"},
    {"\r\n\r\nGET /1 HTTP/1.1\r\n\r\nGET /2 HTTP/1.1\r\n\r\n", "GET /1 keep +19"},
    {"\r\n", "awaited"},
    {"GET / HTTP/1.1\r\nHost: a\r\n", "begun"},
    {"POST / HTTP/1.1\r\nContent-Length: 1\r\n\r\na", "405"},
    {"OPTIONS * HTTP/1.1\r\n\r\n", "405"},
    {"CONNECT a:1 HTTP/1.1\r\n\r\n", "405"},
    {"GET / HTTP/1.1\r\nContent-Length: 1\r\n\r\n", "413"},
    {"HEAD / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", "413 HEAD"},
    {"GET / HTTP/2.0\r\n\r\n", "505"},
    {"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "505"},
    {"GET * HTTP/1.1\r\n\r\n", "400"},
    {"GET ftp://a/b HTTP/1.1\r\n\r\n", "400"},
    {"GET /\xc3\xa9 HTTP/1.1\r\n\r\n", "400"},
    {"GET /\x1b[2J HTTP/1.1\r\n\r\n", "400"},
    {"GET / HTTP/1.1\r\nNo colon\r\n\r\n", "400"},
    {"GET / HTTP/1.1\r\nContent-Length: -1\r\n\r\n", "400"},
    {"GET / HTTP/1.1\r\nContent-Length: 18446744073709551616\r\n\r\n", "400"},
    {"GET / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 0\r\n\r\n", "400"},
    {"\x16\x03\x01\x02", "400"},
};

static span span_of(const char *text) {
    return (span){(const uint8_t *)text, strlen(text)};
}

static void expect_at_any_split(span bytes, const char *wanted) {
    seeded random = {1};
    for (int round = 0; round < 20; round++) {
        outcome got = parse(bytes, round ? &random : NULL);
        cr_assert_str_eq(got.text, wanted, "'%s', not '%s', for %.80s", got.text, wanted,
                         (const char *)bytes.data);
    }
}

Test(http_request, gives_each_request_its_outcome_at_any_split) {
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        expect_at_any_split(span_of(cases[i][0]), cases[i][1]);
}

static void expect_padded(const char *start, char pad, const char *end, size_t size,
                          const char *wanted) {
    buffer bytes = {0};
    buffer_add_text(&bytes, start);
    buffer_add_repeated(&bytes, pad, size - strlen(start) - strlen(end));
    buffer_add_text(&bytes, end);
    expect_at_any_split(buffer_span(&bytes), wanted);
    buffer_free(&bytes);
}

Test(http_request, takes_a_head_up_to_the_limit_and_no_byte_more) {
    const size_t limit = HTTP_MAX_HEAD_BYTES;
    expect_padded("GET / HTTP/1.1\r\nA: ", 'a', "\r\n\r\n", limit, "GET / keep +0");
    expect_padded("GET / HTTP/1.1\r\nA: ", 'a', "\r\n\r\n", limit + 1, "431");
    expect_padded("GET /", 'a', "", limit - 1, "begun");
    expect_padded("GET /", 'a', "", limit, "414");
    expect_padded("", '\n', "", limit, "400");
}

Test(http_request, starts_afresh_after_a_reset) {
    http_parser *parser = http_parser_new();
    const http_request *request = http_parser_request(parser);
    /* Together they are well over the limit of one head. */
    for (int round = 0; round < 500; round++) {
        feed(parser, span_of(round % 2 ? "HEAD /odd HTTP/1.0\r\n\r\n" : "GET / HTTP/1.1\r\n\r\n"),
             NULL);
        cr_assert_eq(request->state, HTTP_REQUEST_COMPLETE);
        cr_assert_str_eq(request->path, round % 2 ? "/odd" : "/");
        cr_assert(request->head_only == round % 2 && request->keep_alive != round % 2);
        http_parser_reset(parser);
    }
    http_parser_free(parser);
}

static bool is_sound(const http_request *request) {
    if (request->state == HTTP_REQUEST_REFUSED)
        return request->status >= 400 && request->why && request->why[0];
    if (request->state != HTTP_REQUEST_COMPLETE)
        return !request->keep_alive;
    for (const char *at = request->path; *at; at++)
        if (*at <= ' ' || *at > '~' || *at == '?')
            return false;
    return request->path[0] == '/';
}

Test(http_request, damaged_bytes_have_one_sound_outcome_at_any_split) {
    seeded random = {2};
    buffer bytes = {0};
    http_parser *parser = http_parser_new();
    for (int round = 0; round < 20000; round++) {
        buffer_truncate(&bytes, 0);
        buffer_add_text(&bytes, cases[seeded_below(&random, ARRAY_LEN(cases))][0]);
        seeded_damage(&random, &bytes);
        outcome whole = parse(buffer_span(&bytes), NULL);
        outcome split = parse(buffer_span(&bytes), &random);
        if (strcmp(whole.text, split.text) != 0)
            cr_assert_fail("round %d: '%s' whole, '%s' split", round, whole.text, split.text);
        http_parser_reset(parser);
        feed(parser, buffer_span(&bytes), NULL);
        if (!is_sound(http_parser_request(parser)))
            cr_assert_fail("round %d: '%s' is not sound", round, whole.text);
    }
    http_parser_free(parser);
    buffer_free(&bytes);
}
