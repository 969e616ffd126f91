#include "target/child.h"

#include "base/file.h"
#include "base/memory.h"
#include "target/notice.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* The handle comes first, so that its address is the child's. */
struct child {
    uv_process_t handle;
    child_config config;
    int output;
    fd_watch *watch;
    buffer line;
};

static void send_line(child *started) {
    if (started->line.size)
        notice(started->config.lines, EVENT_OUTPUT, "%s", started->line.data);
    buffer_truncate(&started->line, 0);
}

static void close_output(child *started) {
    fd_watch_free(started->watch);
    started->watch = NULL;
    file_close(&started->output);
    send_line(started);
}

static void read_output(void *context) {
    child *started = context;
    char chunk[65536];
    ssize_t count = read(started->output, chunk, sizeof chunk);
    for (ssize_t i = 0; i < count; i++) {
        if (chunk[i] == '\n' || chunk[i] == '\r')
            send_line(started);
        else if (started->line.size < CHILD_MAX_LINE)
            buffer_add_char(&started->line, chunk[i]);
    }
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR))
        close_output(started);
}

static void free_child(uv_handle_t *handle) {
    buffer_free(&((child *)handle)->line);
    free(handle);
}

static void on_exit_seen(uv_process_t *handle, int64_t code, int signal) {
    child *started = (child *)handle;
    if (started->watch)
        read_output(started);
    close_output(started);
    started->config.on_exit(started->config.context, (int)code, signal);
    uv_close((uv_handle_t *)handle, free_child);
}

static size_t count_texts(char **texts) {
    size_t count = 0;
    while (texts[count])
        count++;
    return count;
}

/* The caller frees the array alone. */
static char **merge_environment(char **settings) {
    size_t added = count_texts(settings);
    char **merged = must_alloc((count_texts(environ) + added + 1) * sizeof *merged);
    memcpy(merged, settings, added * sizeof *merged);
    size_t count = added;
    for (char **own = environ; *own; own++) {
        bool replaced = false;
        for (size_t i = 0; i < added; i++)
            replaced |= strncmp(*own, settings[i], strcspn(settings[i], "=") + 1) == 0;
        if (!replaced)
            merged[count++] = *own;
    }
    return merged;
}

bool signal_is_ignored(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

child *child_spawn(uv_loop_t *loop, const child_config *config, error *err) {
    int ends[2] = {-1, -1};
    if (config->lines && pipe2(ends, O_CLOEXEC) != 0) {
        error_set(err, ERROR_IO, "cannot start %s: %s", config->arguments[0], strerror(errno));
        return NULL;
    }
    child *started = must_alloc(sizeof *started);
    started->config = *config;
    started->output = ends[0];
    int output = config->lines ? ends[1] : STDERR_FILENO;
    uv_stdio_container_t streams[] = {
        {.flags = config->reads_stdin ? UV_INHERIT_FD : UV_IGNORE, .data.fd = STDIN_FILENO},
        {.flags = UV_INHERIT_FD, .data.fd = output},
        {.flags = UV_INHERIT_FD, .data.fd = output}};
    /* libuv gives a child the default for every signal, so under nohup only a session of its own
     * keeps a hangup from it. */
    uv_process_options_t options = {.exit_cb = on_exit_seen,
                                    .file = config->arguments[0],
                                    .args = config->arguments,
                                    .env = merge_environment(config->settings),
                                    .flags = config->own_group || config->is_sheltered ||
                                                     signal_is_ignored(SIGHUP)
                                                 ? UV_PROCESS_DETACHED
                                                 : 0,
                                    .stdio_count = ARRAY_LEN(streams),
                                    .stdio = streams};
    int status = uv_spawn(loop, &started->handle, &options);
    free(options.env);
    file_close(&ends[1]);
    if (status != 0) {
        error_set(err, ERROR_NOT_FOUND, "cannot start %s: %s", options.file, uv_strerror(status));
        close_output(started);
        uv_close((uv_handle_t *)&started->handle, free_child);
        return NULL;
    }
    if (config->lines)
        started->watch = fd_watch_new(loop, started->output, read_output, started);
    return started;
}

pid_t child_pid(const child *started) {
    return started->handle.pid;
}

void child_send_signal(child *started, int signal) {
    kill(started->config.own_group ? -started->handle.pid : started->handle.pid, signal);
}

void child_abandon(child *started) {
    close_output(started);
    uv_close((uv_handle_t *)&started->handle, free_child);
}
