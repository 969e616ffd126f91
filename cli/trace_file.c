#include "cli/trace_file.h"

#include "base/file.h"
#include "base/format.h"
#include "cli/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 1 << 18
};

static bool read_events(int fd, nettrace *reader, trace_listener listener, trace_ending *ending,
                        error *err) {
    static uint8_t chunk[CHUNK_BYTES];
    nettrace_event event;
    double bytes = 0;
    bool has_events = false;
    for (nettrace_status status = NETTRACE_NEED_BYTES; status != NETTRACE_END;) {
        ssize_t count = read(fd, chunk, sizeof chunk);
        if (count == 0)
            return nettrace_get_header(reader) ||
                   fail(err, ERROR_BAD_INPUT,
                        bytes > 0 ? "it is no nettrace, or is cut inside its header"
                                  : "it is empty");
        if (count < 0 && errno != EINTR)
            return fail(err, ERROR_IO, "%s", strerror(errno));
        span piece = {chunk, count > 0 ? (size_t)count : 0};
        if (listener.raw)
            buffer_add(listener.raw, piece.data, piece.size);
        nettrace_feed(reader, piece);
        while ((status = nettrace_next(reader, &event, err)) == NETTRACE_EVENT) {
            listener.on_event(listener.context, reader, &event);
            has_events = true;
        }
        if (status == NETTRACE_ERROR && has_events && listener.bears_damage)
            say("warning: the rest of the trace is damaged: %s", err->cause);
        if (status == NETTRACE_ERROR)
            return has_events && listener.bears_damage;
        bytes += (double)piece.size;
        say_progress("read %s", format_size(bytes).text);
    }
    ending->saw_end_mark = true;
    return true;
}

bool trace_file_read(const char *path, trace_listener listener, trace_ending *ending, error *err) {
    bool is_stdin = strcmp(path, "-") == 0;
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                      : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    nettrace *reader = nettrace_new();
    if (listener.wants_stacks)
        nettrace_keep_stacks(reader);
    *ending = (trace_ending){0};
    bool ok = fd < 0       ? fail(err, ERROR_IO, "%s", strerror(errno))
              : isatty(fd) ? fail(err, ERROR_BAD_INPUT, "it is a terminal")
                           : read_events(fd, reader, listener, ending, err);
    if (!ok)
        error_add_context(err, "cannot read %s", is_stdin ? "stdin" : path);
    if (fd < 0 && !strpbrk(path, "./"))
        error_set_remedy(err, "a process is chosen with -n NAME or -p PID");
    ending->lost_events = nettrace_lost_events(reader);
    nettrace_free(reader);
    file_close(&fd);
    return ok;
}
