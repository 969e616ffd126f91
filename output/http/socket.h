/* TCP sockets, non-blocking and closed on exec. */
#pragma once

#include "output/http/address.h"

/* Sets `address` to what was bound. -1 with ERROR_IO. */
int http_socket_listen(http_address *address, error *err);

/* -1 with errno. */
int http_socket_accept(int listener);

/* Makes closing reset the connection, so that the kernel too lets go of what is unsent. */
void http_socket_abandon(int fd);
