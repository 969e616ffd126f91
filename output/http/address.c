#include "output/http/address.h"

#include "base/text.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static bool is_digits(const char *text) {
    return text[0] && !text[strspn(text, "0123456789")];
}

static bool set_v4(http_address *address, const char *host, in_port_t port) {
    address->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = port};
    return inet_pton(AF_INET, host, &address->v4.sin_addr) == 1;
}

static bool set_v6(http_address *address, const char *host, in_port_t port) {
    address->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = port};
    return inet_pton(AF_INET6, host, &address->v6.sin6_addr) == 1;
}

/* Both return what is wrong, or NULL. */
static const char *read_host(buffer *host, in_port_t port, http_address *address) {
    const char *text = buffer_text(host);
    if (host->size == 0) {
        address->either_family = set_v6(address, "::", port);
        return NULL;
    }
    if (text[0] == '[' && text_ends_with(text, "]")) {
        buffer_truncate(host, host->size - 1);
        if (strchr(text, '%'))
            return "an IPv6 zone is not supported";
        return set_v6(address, text + 1, port) ? NULL : "the brackets hold no IPv6 address";
    }
    if (strchr(text, ':'))
        return "an IPv6 address needs brackets, and a port after them";
    if (set_v4(address, strcasecmp(text, "localhost") == 0 ? "127.0.0.1" : text, port))
        return NULL;
    return "the host is not an IP address, and names are not looked up";
}

static const char *read_address(const char *text, http_address *address) {
    if (strstr(text, "://"))
        return "it is a URL";
    const char *colon = strrchr(text, ':');
    const char *digits = colon ? colon + 1 : text;
    if (colon ? !digits[0] || text_ends_with(digits, "]") : !is_digits(digits))
        return "it has no port";
    unsigned long port = strtoul(digits, NULL, 10);
    if (!is_digits(digits) || port > UINT16_MAX)
        return "the port is not a number from 0 to 65535";

    buffer host = {0};
    if (colon)
        buffer_add(&host, text, (size_t)(colon - text));
    else
        buffer_add_text(&host, "localhost");
    const char *problem = read_host(&host, htons((uint16_t)port), address);
    buffer_free(&host);
    return problem;
}

bool http_address_parse(const char *text, http_address *address, error *err) {
    *address = (http_address){0};
    const char *problem = read_address(text, address);
    if (!problem)
        return true;
    error_set(err, ERROR_USAGE, "'%.200s' is not an address to listen on: %s", text, problem);
    return with_remedy(err, "Write it like 127.0.0.1:9753 or [::1]:9753, or like :9753 for every "
                            "interface.");
}

http_address_text http_address_format(const http_address *address) {
    http_address_text out;
    char host[INET6_ADDRSTRLEN] = "";
    if (address->any.sa_family == AF_INET6) {
        inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof host);
        snprintf(out.text, sizeof out.text, "[%s]:%u", host, ntohs(address->v6.sin6_port));
    } else {
        inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof host);
        snprintf(out.text, sizeof out.text, "%s:%u", host, ntohs(address->v4.sin_port));
    }
    return out;
}
