#include "output/http/socket.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Left alone, the kernel takes megabytes for each client that does not read, and charges them to
 * our cgroup. */
enum {
    MAX_UNSENT_BYTES = 64 << 10
};

static void set_option(int fd, int level, int name, int value) {
    setsockopt(fd, level, name, &value, sizeof value);
}

static int listen_at(http_address *address) {
    bool is_v6 = address->any.sa_family == AF_INET6;
    socklen_t size = is_v6 ? sizeof address->v6 : sizeof address->v4;
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (is_v6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (bind(fd, &address->any, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, &address->any, &size) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static const char *remedy_for(int cause) {
    switch (cause) {
    case EADDRINUSE:
        return "Stop the program that has the port (ss -ltnp names it), or choose another port.";
    case EACCES:
    case EPERM:
        return "A port below 1024 needs root or CAP_NET_BIND_SERVICE: choose a higher one.";
    case EADDRNOTAVAIL:
    case EAFNOSUPPORT:
        return "Choose an address that this machine has, or :PORT for all of them.";
    default:
        return "";
    }
}

int http_socket_listen(http_address *address, error *err) {
    int fd = listen_at(address);
    /* Without IPv6, bind fails with many different errors, so all but one lead to IPv4. */
    if (fd < 0 && address->either_family && errno != EADDRINUSE) {
        in_port_t port = address->v6.sin6_port;
        address->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = port};
        fd = listen_at(address);
    }
    if (fd < 0) {
        int cause = errno;
        error_set(err, ERROR_IO, "cannot listen on %s: %s", http_address_format(address).text,
                  strerror(cause));
        error_set_remedy(err, "%s", remedy_for(cause));
    }
    return fd;
}

int http_socket_accept(int listener) {
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
        set_option(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, MAX_UNSENT_BYTES);
    }
    return fd;
}

void http_socket_abandon(int fd) {
    struct linger at_once = {.l_onoff = 1, .l_linger = 0};
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}
