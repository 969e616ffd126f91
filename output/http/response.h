/* A response, and its head as it is sent. Does no I/O. */
#pragma once

#include "base/buffer.h"

#include <time.h>

#define HTTP_PLAIN_TEXT "text/plain; charset=utf-8"

typedef struct {
    int status;
    const char *content_type; /* borrowed; read just after the handler returns */
    buffer body;
} http_response;

/* The server's own answer, whose body says `why`. */
http_response http_refusal(int status, const char *why);

void http_add_head(buffer *out, const http_response *response, bool keep_alive, time_t now);
