/* One client, from its requests to its close. Inside http/ only. */
#pragma once

#include "loop/loop.h"
#include "output/http/server.h"

typedef enum {
    HTTP_IDLE,      /* between a response and the next request */
    HTTP_READING,   /* a request is due */
    HTTP_QUEUED,    /* its request waits for http_connection_answer */
    HTTP_WRITING,   /* it holds a response */
    HTTP_LINGERING, /* our side is shut; input is thrown away, lest a reset overtake the response */
} http_phase;

typedef struct http_connection http_connection;

/* What the connections of a server share. */
typedef struct {
    uv_loop_t *loop;
    http_timeouts timeouts;
    http_counts counts;
    http_connection *connections; /* by `since_ms`, the oldest first */
    size_t held_bytes;
    callback on_change; /* a request was queued or a response let go; must not act at once */
    void *context;
} http_pool;

struct http_connection {
    uv_poll_t poll; /* first, so that its address is the connection's */
    http_pool *pool;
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

/* Takes over `fd`. Any of these may close the connection, which then leaves the pool at once. */
void http_connection_open(http_pool *pool, int fd);
void http_connection_answer(http_connection *client, http_handler handler, void *context);

/* Writes what the socket takes now. False if it took nothing, and nothing changed. */
bool http_connection_write(http_connection *client);

/* Closes it, and counts that. */
void http_connection_drop(http_connection *client);
void http_connection_close(http_connection *client);
