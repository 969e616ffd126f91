/* Incremental parser of one request without a body. Does no I/O. */
#pragma once

#include "base/buffer.h"

/* The request line and the headers, with any blank lines before them. */
enum {
    HTTP_MAX_HEAD_BYTES = 8192
};

typedef enum {
    HTTP_REQUEST_AWAITED, /* nothing yet, or only blank lines */
    HTTP_REQUEST_BEGUN,
    HTTP_REQUEST_COMPLETE,
    HTTP_REQUEST_REFUSED,
} http_request_state;

typedef struct {
    http_request_state state;
    bool head_only;
    const char *path; /* once complete: starts with '/', printable ASCII, no query */
    bool keep_alive;  /* false unless complete */
    int status;       /* once refused, with `why` */
    const char *why;
} http_request;

typedef struct http_parser http_parser;

http_parser *http_parser_new(void);
void http_parser_free(http_parser *parser);

/* Returns how many bytes it took. Those after a complete request belong to the next one. Takes
 * none once the request is complete or refused. */
size_t http_parser_feed(http_parser *parser, span bytes);

/* Borrows from the parser. */
const http_request *http_parser_request(const http_parser *parser);

/* Makes ready for the next request. */
void http_parser_reset(http_parser *parser);
