/* Passes for a .NET process, opens every trace session that is asked for, and fills it with noise.
 * Its socket is in $TMPDIR. It prints "session" for each. */
#include "base/file.h"
#include "ipc/locate.h"
#include "ipc/wire/message.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static int listen_as_runtime(void) {
    const char *folder = getenv("TMPDIR");
    process self;
    error failure;
    if (!folder || !process_open(&self, getpid(), &failure))
        return -1;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(address.sun_path, sizeof address.sun_path, "%s/%s", folder,
                          locate_socket_name(folder, self.pid, self.start_ticks).text);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    bool ok = length > 0 && bind(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
              listen(fd, SOMAXCONN) == 0;
    return ok ? fd : -1;
}

/* Zeros read as a session id, and as a description whose texts are all empty. */
static void answer(int client) {
    enum {
        PAYLOAD_BYTES = 64
    };
    buffer reply = {0};
    buffer_add(&reply, "DOTNET_IPC_V1", sizeof "DOTNET_IPC_V1");
    buffer_add_u16(&reply, IPC_HEADER_SIZE + PAYLOAD_BYTES);
    buffer_add_u32(&reply, 0xff);
    buffer_add_repeated(&reply, 0, PAYLOAD_BYTES);
    file_write_all(client, reply.data, reply.size);
    buffer_free(&reply);
}

static void send_noise(int client) {
    unsigned char noise[65536];
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (unsigned char)(i * 2654435761U >> 13);
    while (file_write_all(client, noise, sizeof noise) == sizeof noise)
        continue;
}

int main(void) {
    enum {
        COMMAND_SET_AT = 16,
        TRACING_SET = 2
    };
    signal(SIGPIPE, SIG_IGN);
    int listener = listen_as_runtime();
    for (int client = accept(listener, NULL, NULL); client >= 0;
         client = accept(listener, NULL, NULL)) {
        unsigned char request[4096];
        if (read(client, request, sizeof request) >= IPC_HEADER_SIZE) {
            answer(client);
            if (request[COMMAND_SET_AT] == TRACING_SET && dprintf(STDOUT_FILENO, "session\n") > 0)
                send_noise(client);
        }
        close(client);
    }
    perror("mock_runtime");
    return 1;
}
