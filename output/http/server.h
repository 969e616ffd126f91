/* A read-only HTTP/1.1 server: GET and HEAD, with one request answered in a turn of the loop. It
 * never blocks, and raises no SIGPIPE. */
#pragma once

#include "base/error.h"
#include "output/http/request.h"
#include "output/http/response.h"

#include <uv.h>

/* The limits, besides HTTP_MAX_HEAD_BYTES in request.h. */
enum {
    /* For a whole request, from the connection or, after a response, from its first byte. */
    HTTP_REQUEST_MS = 5000,
    /* For the client to take a whole response. */
    HTTP_RESPONSE_MS = 30000,
    /* Between a response and the next request. */
    HTTP_IDLE_MS = 300000,
    /* For the client to close, after the last response. */
    HTTP_LINGER_MS = 2000,
    /* A connection beyond this many closes the one that has kept us waiting longest. */
    HTTP_MAX_CONNECTIONS = 64,
    /* While unsent responses hold this many bytes, further requests wait. So memory holds at most
     * this much plus one response. */
    HTTP_MAX_HELD_BYTES = 4 << 20,
    /* A client whose unread response makes requests wait is closed once it has read nothing for
     * this long divided by the number waiting, or once one has waited for HTTP_REQUEST_MS. */
    HTTP_STALL_MS = 1000,
};

typedef struct {
    uint64_t request_ms, response_ms, idle_ms, linger_ms, stall_ms;
} http_timeouts;

typedef struct {
    uint64_t answered; /* by the handler */
    uint64_t refused;  /* with 4xx or 5xx, by the server itself */
    uint64_t dropped;  /* connections closed for a timeout or for room; a 408 counts as both */
    size_t open;
} http_counts;

typedef struct http_server http_server;

/* `path` has no query, and is printable ASCII with its % escapes left as they are. The response
 * starts as 404, text/plain, with an empty body, which the server frees. A handler must not close
 * the server. */
typedef void (*http_handler)(void *context, const char *path, http_response *response);

/* `address` is as in address.h. NULL with ERROR_USAGE for a bad one, and with ERROR_IO for
 * one that cannot be listened on. */
http_server *http_server_open(uv_loop_t *loop, const char *address, http_handler handler,
                              void *context, error *err);

/* For waits that begin from now on. */
void http_server_set_timeouts(http_server *server, http_timeouts timeouts);

/* As bound: "127.0.0.1:9753" or "[::1]:9753", with the real port if 0 was asked for. */
const char *http_server_address(const http_server *server);
http_counts http_server_counts(const http_server *server);

/* Accepts NULL. Closes every connection; the loop must run once more to free them. */
void http_server_close(http_server *server);
