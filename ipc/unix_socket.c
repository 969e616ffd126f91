#include "ipc/unix_socket.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <sys/un.h>

static int new_socket(void) {
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int unix_socket_connect(int file) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    text_copy(address.sun_path, sizeof address.sun_path, file_fd_path(file).text);
    int fd = new_socket();
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        file_close(&fd);
    return fd;
}

int unix_socket_listen(const char *path) {
    /* Whoever connects must fit the same path into an address. */
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    text_copy(address.sun_path, sizeof address.sun_path, path);
    int fd = new_socket();
    if (fd >= 0 &&
        (bind(fd, (struct sockaddr *)&address, sizeof address) != 0 || listen(fd, SOMAXCONN) != 0))
        file_close(&fd);
    return fd;
}

struct ucred unix_socket_peer(int connection) {
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer;
}
