/* Addresses to listen on, as people type them: ADDR:PORT, [V6]:PORT, localhost:PORT, :PORT (every
 * interface) and PORT (loopback). Does no I/O, and looks up no names. */
#pragma once

#include "base/error.h"

#include <netinet/in.h>

typedef struct {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
    bool either_family; /* ":PORT" means [::], or 0.0.0.0 where there is no IPv6 */
} http_address;

typedef struct {
    char text[INET6_ADDRSTRLEN + sizeof "[]:65535"];
} http_address_text;

/* Fails with ERROR_USAGE. */
bool http_address_parse(const char *text, http_address *address, error *err);
http_address_text http_address_format(const http_address *address);
