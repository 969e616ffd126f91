/* Unix sockets. Descriptors are non-blocking; failures set errno. */
#pragma once

#include <sys/socket.h>

/* `file` is an O_PATH descriptor of the socket, so its path may have any length. */
int unix_socket_connect(int file);
int unix_socket_listen(const char *path);

/* The pid is 0 for a peer outside our pid namespace. */
struct ucred unix_socket_peer(int connection);
