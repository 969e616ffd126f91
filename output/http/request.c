#include "output/http/request.h"

#include "base/memory.h"

#include <llhttp.h>
#include <stdlib.h>
#include <strings.h>

enum {
    TLS_HANDSHAKE = 0x16
};

struct http_parser {
    llhttp_t llhttp;
    http_request request;
    buffer target;
    bool target_ended;
    size_t head_bytes; /* at most HTTP_MAX_HEAD_BYTES */
};

/* Yields what a callback returns to stop llhttp. */
static int refuse(http_parser *parser, int status, const char *why) {
    parser->request.state = HTTP_REQUEST_REFUSED;
    parser->request.status = status;
    parser->request.why = why;
    return -1;
}

static int refuse_version(http_parser *parser) {
    return refuse(parser, 505, "only HTTP/1.0 and HTTP/1.1 are spoken here");
}

/* Cuts `target`, which is "/path?query" or "http://host/path?query". NULL for anything else. */
static const char *cut_to_path(char *target) {
    target[strcspn(target, "?#")] = '\0';
    for (const char *at = target; *at; at++)
        if (*at <= ' ' || *at > '~')
            return NULL;
    if (target[0] == '/')
        return target;
    if (strncasecmp(target, "http://", 7) != 0 && strncasecmp(target, "https://", 8) != 0)
        return NULL;
    const char *path = strchr(target + strcspn(target, "/") + 2, '/');
    return path ? path : "/";
}

static int on_begin(llhttp_t *llhttp) {
    http_parser *parser = llhttp->data;
    parser->request.state = HTTP_REQUEST_BEGUN;
    return 0;
}

static int on_target(llhttp_t *llhttp, const char *text, size_t size) {
    http_parser *parser = llhttp->data;
    buffer_add(&parser->target, text, size);
    return 0;
}

static int on_target_end(llhttp_t *llhttp) {
    http_parser *parser = llhttp->data;
    parser->target_ended = true;
    return 0;
}

static int on_head_end(llhttp_t *llhttp) {
    http_parser *parser = llhttp->data;
    if (llhttp->http_major != 1)
        return refuse_version(parser);
    if (llhttp->method != HTTP_GET && llhttp->method != HTTP_HEAD)
        return refuse(parser, 405, "only GET and HEAD are answered");
    if (llhttp->content_length > 0 || llhttp->flags & (F_CHUNKED | F_TRANSFER_ENCODING))
        return refuse(parser, 413, "a request may have no body");
    if (!parser->target.data || !(parser->request.path = cut_to_path(parser->target.data)))
        return refuse(parser, 400, "the target is not a path in printable ASCII");
    return 0;
}

static int on_end(llhttp_t *llhttp) {
    http_parser *parser = llhttp->data;
    parser->request.state = HTTP_REQUEST_COMPLETE;
    parser->request.keep_alive = llhttp_should_keep_alive(llhttp);
    return HPE_PAUSED;
}

static const llhttp_settings_t callbacks = {
    .on_message_begin = on_begin,
    .on_url = on_target,
    .on_url_complete = on_target_end,
    .on_headers_complete = on_head_end,
    .on_message_complete = on_end,
};

http_parser *http_parser_new(void) {
    http_parser *parser = must_alloc(sizeof *parser);
    http_parser_reset(parser);
    return parser;
}

void http_parser_free(http_parser *parser) {
    if (parser)
        buffer_free(&parser->target);
    free(parser);
}

void http_parser_reset(http_parser *parser) {
    buffer_free(&parser->target);
    *parser = (http_parser){0};
    llhttp_init(&parser->llhttp, HTTP_REQUEST, &callbacks);
    parser->llhttp.data = parser;
}

static void refuse_as_too_long(http_parser *parser) {
    if (parser->target_ended)
        refuse(parser, 431, "the request's head is over 8 KiB");
    else if (parser->target.size)
        refuse(parser, 414, "the request's first line is over 8 KiB");
    else
        refuse(parser, 400, "no request came in 8 KiB");
}

static bool is_settled(const http_request *request) {
    return request->state == HTTP_REQUEST_COMPLETE || request->state == HTTP_REQUEST_REFUSED;
}

size_t http_parser_feed(http_parser *parser, span bytes) {
    http_request *request = &parser->request;
    if (is_settled(request) || bytes.size == 0)
        return 0;
    const char *text = (const char *)bytes.data;
    bool is_tls = parser->head_bytes == 0 && bytes.data[0] == TLS_HANDSHAKE;
    size_t room = HTTP_MAX_HEAD_BYTES - parser->head_bytes;
    size_t taken = bytes.size < room ? bytes.size : room;
    llhttp_errno_t outcome = llhttp_execute(&parser->llhttp, text, taken);
    request->head_only = parser->llhttp.method == HTTP_HEAD;

    if (request->state == HTTP_REQUEST_COMPLETE)
        taken = (size_t)(llhttp_get_error_pos(&parser->llhttp) - text);
    parser->head_bytes += taken;
    if (is_settled(request))
        return taken;
    if (is_tls)
        refuse(parser, 400, "this port speaks plain HTTP, not HTTPS");
    else if (outcome == HPE_PAUSED_H2_UPGRADE)
        refuse_version(parser);
    else if (outcome != HPE_OK)
        refuse(parser, 400, llhttp_get_error_reason(&parser->llhttp));
    else if (parser->head_bytes == HTTP_MAX_HEAD_BYTES)
        refuse_as_too_long(parser);
    return taken;
}

const http_request *http_parser_request(const http_parser *parser) {
    return &parser->request;
}
