#include "proc/descriptors.h"

#include "base/buffer.h"
#include "support/expect.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static void add_line(void *context, const char *kind) {
    buffer_printf(context, "%s\n", kind);
}

Test(descriptors, are_told_by_kind_and_peer) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    cr_assert(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 2) == 0 &&
              getsockname(listener, (struct sockaddr *)&address, &size) == 0);
    cr_assert(connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&address, size) == 0);
    cr_assert(accept(listener, NULL, NULL) >= 0 && pipe((int[2]){0}) == 0 &&
              open("/dev/null", O_RDONLY) >= 0);
    process self;
    buffer kinds = {0};
    cr_assert(process_open(&self, getpid(), &(error){0}));
    cr_assert(descriptors_list(&self, (descriptor_listener){&kinds, add_line}, &(error){0}));
    char wanted[80];
    snprintf(wanted, sizeof wanted, "TCP connections to 127.0.0.1:%d\n", ntohs(address.sin_port));
    expect_part(kinds.data, wanted);
    snprintf(wanted, sizeof wanted, "accepted on port %d\n", ntohs(address.sin_port));
    expect_part(kinds.data, wanted);
    expect_part(kinds.data, "pipes\n");
    expect_part(kinds.data, "files in /dev\n");
    buffer_free(&kinds);
    process_close(&self);
}
