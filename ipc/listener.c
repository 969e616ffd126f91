#include "ipc/listener.h"

#include "base/file.h"
#include "base/memory.h"
#include "ipc/commands.h"
#include "ipc/unix_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utlist.h>

enum {
    ACCEPT_RETRY_MS = 250
};

/* A runtime connects again after every command. We keep its spare connection, since hanging up
 * would only bring it back at once. */
typedef struct known_runtime {
    uint8_t cookie[IPC_COOKIE_SIZE];
    ipc_channel *channel;
    struct ucred peer;
    bool adopted, turned_down;
    struct known_runtime *next;
} known_runtime;

/* A connection that has yet to say which runtime it is from. */
typedef struct greeting {
    ipc_listener *listener;
    int connection;
    fd_watch *watch;
    timer *deadline;
    uint8_t bytes[IPC_ADVERTISE_SIZE];
    size_t size;
    struct greeting *next;
} greeting;

struct ipc_listener {
    uv_loop_t *loop;
    char *path;
    int socket;
    fd_watch *watch;
    timer *retry;
    listener_callback on_runtime;
    void *context;
    known_runtime *runtimes;
    greeting *greetings;
    size_t greeting_count;
};

static void free_greeting(greeting *hello) {
    fd_watch_free(hello->watch);
    timer_free(hello->deadline);
    file_close(&hello->connection);
    free(hello);
}

static void end_greeting(void *context) {
    greeting *hello = context;
    LL_DELETE(hello->listener->greetings, hello);
    hello->listener->greeting_count--;
    free_greeting(hello);
}

static void forget_runtimes(ipc_listener *listener, bool all) {
    for (known_runtime **link = &listener->runtimes; *link;) {
        known_runtime *runtime = *link;
        if (all || (!runtime->adopted && ipc_channel_is_abandoned(runtime->channel))) {
            *link = runtime->next;
            ipc_channel_free(runtime->channel);
            free(runtime);
        } else {
            link = &runtime->next;
        }
    }
}

static bool offer(ipc_listener *listener, known_runtime *runtime) {
    runtime->adopted = listener->on_runtime(listener->context, runtime->channel, runtime->peer);
    runtime->turned_down = !runtime->adopted;
    return runtime->adopted;
}

static void welcome(ipc_listener *listener, const uint8_t *cookie, int connection) {
    known_runtime *runtime = listener->runtimes;
    while (runtime && memcmp(runtime->cookie, cookie, IPC_COOKIE_SIZE) != 0)
        runtime = runtime->next;
    if (runtime) {
        ipc_channel_offer(runtime->channel, connection);
        return;
    }
    forget_runtimes(listener, false);
    runtime = must_alloc(sizeof *runtime);
    memcpy(runtime->cookie, cookie, IPC_COOKIE_SIZE);
    runtime->channel = ipc_channel_reversed(listener->loop);
    LL_PREPEND(listener->runtimes, runtime);
    runtime->peer = unix_socket_peer(connection);
    ipc_channel_offer(runtime->channel, connection);
    if (!offer(listener, runtime))
        ipc_resume_runtime(runtime->channel, NULL, NULL);
}

static void on_greeting_readable(void *context) {
    greeting *hello = context;
    ssize_t count =
        read(hello->connection, hello->bytes + hello->size, sizeof hello->bytes - hello->size);
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    hello->size += count > 0 ? (size_t)count : 0;
    if (count > 0 && hello->size < sizeof hello->bytes)
        return;
    uint8_t cookie[IPC_COOKIE_SIZE];
    ipc_listener *listener = hello->listener;
    int connection = -1;
    if (message_decode_advertise((span){hello->bytes, hello->size}, cookie)) {
        connection = hello->connection;
        hello->connection = -1;
    }
    end_greeting(hello);
    if (connection >= 0)
        welcome(listener, cookie, connection);
}

static void on_connection(void *context) {
    ipc_listener *listener = context;
    int connection = listener->greeting_count < LISTENER_MAX_GREETINGS
                         ? accept4(listener->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)
                         : -1;
    if (connection < 0) {
        /* The connection stays queued, and would wake us without end. */
        fd_watch_free(listener->watch);
        listener->watch = NULL;
        forget_runtimes(listener, false);
        timer_start(listener->retry, ACCEPT_RETRY_MS);
        return;
    }
    greeting *hello = must_alloc(sizeof *hello);
    hello->listener = listener;
    hello->connection = connection;
    hello->watch = fd_watch_new(listener->loop, connection, on_greeting_readable, hello);
    hello->deadline = timer_new(listener->loop, end_greeting, hello);
    timer_start(hello->deadline, IPC_TIMEOUT_MS);
    LL_PREPEND(listener->greetings, hello);
    listener->greeting_count++;
}

static void start_accepting(void *context) {
    ipc_listener *listener = context;
    listener->watch = fd_watch_new(listener->loop, listener->socket, on_connection, listener);
}

static bool remove_if_stale(const char *path, error *err) {
    int file = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (file < 0)
        return true;
    bool is_socket = fstat(file, &status) == 0 && S_ISSOCK(status.st_mode);
    int connection = is_socket ? unix_socket_connect(file) : -1;
    bool stale = is_socket && connection < 0 && errno == ECONNREFUSED;
    file_close(&connection);
    file_close(&file);
    if (!is_socket)
        return fail(err, ERROR_IO, "cannot listen on %s: a file is in the way", path);
    if (!stale)
        return fail(err, ERROR_IO, "cannot listen on %s: another process does", path) ||
               with_remedy(err, "if that is a runtime's own socket, add ',connect' to the path");
    unlink(path);
    return true;
}

ipc_listener *listener_open(uv_loop_t *loop, const char *path, listener_callback on_runtime,
                            void *context, error *err) {
    if (!remove_if_stale(path, err))
        return NULL;
    int fd = unix_socket_listen(path);
    if (fd < 0) {
        error_set(err, ERROR_IO, "cannot listen on %s: %s", path,
                  errno == ENAMETOOLONG ? "a socket's path is at most 107 bytes" : strerror(errno));
        return NULL;
    }
    ipc_listener *listener = must_alloc(sizeof *listener);
    *listener = (ipc_listener){.loop = loop,
                               .path = must_strdup(path),
                               .socket = fd,
                               .retry = timer_new(loop, start_accepting, listener),
                               .on_runtime = on_runtime,
                               .context = context};
    start_accepting(listener);
    return listener;
}

void listener_release(ipc_listener *listener, const ipc_channel *channel) {
    for (known_runtime *runtime = listener->runtimes; runtime; runtime = runtime->next)
        if (runtime->channel == channel)
            runtime->adopted = false;
}

void listener_put_back(ipc_listener *listener, const ipc_channel *channel) {
    for (known_runtime *runtime = listener->runtimes; runtime; runtime = runtime->next)
        if (runtime->channel == channel)
            runtime->turned_down = true;
}

void listener_offer_again(ipc_listener *listener) {
    forget_runtimes(listener, false);
    for (known_runtime *runtime = listener->runtimes; runtime; runtime = runtime->next)
        if (runtime->turned_down && offer(listener, runtime))
            return;
}

void listener_close(ipc_listener *listener) {
    if (!listener)
        return;
    while (listener->greetings) {
        greeting *hello = listener->greetings;
        listener->greetings = hello->next;
        free_greeting(hello);
    }
    forget_runtimes(listener, true);
    fd_watch_free(listener->watch);
    timer_free(listener->retry);
    file_close(&listener->socket);
    unlink(listener->path);
    free(listener->path);
    free(listener);
}
