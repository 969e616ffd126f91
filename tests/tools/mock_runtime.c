/* Passes for a .NET process.
 *
 *   mock_runtime
 *       Has its socket in $TMPDIR. Opens every trace session that is asked for, prints "session",
 *       and fills it with noise.
 *   mock_runtime SOCKET RUNTIME_SOCKET STEP FAULT [SETTING...]
 *       Listens on SOCKET, prints "ready", and relays to a real runtime, but for that fault at that
 *       step. Only a client that is told of SOCKET finds it, so no other can use the fault up.
 *   mock_runtime PORT CLIENT_PORT STEP FAULT reversed [SETTING...]
 *       The same for a runtime whose diagnostic port is PORT, and a client that listens.
 *
 * The names are below, and mock_runtime/fault.h says what they mean. */
#include "base/file.h"
#include "base/text.h"
#include "ipc/locate.h"
#include "mock_runtime/pieces.h"
#include "mock_runtime/relay.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static const char *const step_names[] = {"none",     "advertise", "connect", "info",    "start",
                                         "stop",     "resume",    "dump",    "perfmap", "header",
                                         "metadata", "block",     "rundown", "end",     NULL};
static const char *const fault_names[] = {"stall", "hang-up", "noise", "trickle", "drip",
                                          "size",  "string",  "lose",  "refuse",  NULL};

static _Noreturn void reject(const char *word) {
    fprintf(stderr, "mock_runtime: cannot make sense of '%s'\n", word);
    exit(2);
}

static int index_of(const char *const *names, const char *word) {
    for (int i = 0; names[i]; i++)
        if (strcmp(names[i], word) == 0)
            return i;
    reject(word);
}

static void read_setting(const char *word, fault *chosen, bool *is_reversed) {
    const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : "";
    if (text_starts_with(word, "at="))
        chosen->at = strtol(value, NULL, 10);
    else if (text_starts_with(word, "by="))
        chosen->by = strtol(value, NULL, 10);
    else if (text_starts_with(word, "skip="))
        chosen->skips = strtol(value, NULL, 10);
    else if (strcmp(word, "reversed") == 0)
        *is_reversed = true;
    else if (strcmp(word, "always") == 0)
        chosen->repeats = true;
    else if (strcmp(word, "walk") == 0)
        chosen->awaits_walk = true;
    else if (strcmp(word, "mute") == 0)
        chosen->mutes = true;
    else
        reject(word);
}

static int listen_at(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    text_copy(address.sun_path, sizeof address.sun_path, path);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (fd >= 0 &&
        (bind(fd, (struct sockaddr *)&address, sizeof address) != 0 || listen(fd, SOMAXCONN) != 0))
        file_close(&fd);
    return fd;
}

static int listen_as_runtime(void) {
    const char *folder = getenv("TMPDIR");
    process self;
    error failure;
    if (!folder || !process_open(&self, getpid(), &failure))
        return -1;
    buffer path = {0};
    buffer_printf(&path, "%s/%s", folder,
                  locate_socket_name(folder, self.pid, self.start_ticks).text);
    int fd = listen_at(path.data);
    buffer_free(&path);
    return fd;
}

/* Zeros read as a session id, and as a description whose texts are all empty. */
static void answer_with_noise(int listener) {
    enum {
        PAYLOAD_BYTES = 64
    };
    buffer reply = {0};
    piece request = {0};
    add_reply_header(&reply, true, PAYLOAD_BYTES);
    buffer_add_repeated(&reply, 0, PAYLOAD_BYTES);
    for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
        if (!read_message(client, &request))
            continue;
        file_write_all(client, reply.data, reply.size);
        if (request.step == STEP_START && dprintf(STDOUT_FILENO, "session\n") > 0)
            send_noise(client);
    }
    buffer_free(&request.bytes);
    buffer_free(&reply);
}

static void relay(char **words) {
    static fault chosen = {.at = -1};
    bool is_reversed = false;
    chosen.step = (protocol_step)index_of(step_names, words[2]);
    chosen.kind = (fault_kind)index_of(fault_names, words[3]);
    for (char **setting = words + 4; *setting; setting++)
        read_setting(*setting, &chosen, &is_reversed);
    if (chosen.kind == FAULT_STRING && chosen.step != STEP_INFO)
        reject(words[3]);
    int listener = listen_at(words[0]);
    if (listener < 0)
        return;
    dprintf(STDOUT_FILENO, "ready\n");
    if (is_reversed)
        relay_to_port(listener, words[1], &chosen);
    else
        relay_to_socket(listener, words[1], &chosen);
}

int main(int count, char **words) {
    signal(SIGPIPE, SIG_IGN);
    if (count == 1)
        answer_with_noise(listen_as_runtime());
    else if (count >= 5)
        relay(words + 1);
    else
        reject(words[1]);
    perror("mock_runtime");
    return 1;
}
