#include "cli/result_file.h"

#include "base/file.h"
#include "cli/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool result_goes_to_stdout(const options *chosen) {
    return !chosen->output || strcmp(chosen->output, "-") == 0 ||
           strcmp(chosen->output, "/dev/stdout") == 0;
}

static bool is_pipe_or_device(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode));
}

bool result_check(const options *chosen, bool is_raw, error *err) {
    if (result_goes_to_stdout(chosen))
        return !is_raw || !isatty(STDOUT_FILENO) ||
               fail(err, ERROR_USAGE, "a nettrace is not text, and stdout is a terminal") ||
               with_remedy(err, "give -o FILE.nettrace");
    if (!is_raw && is_pipe_or_device(chosen->output))
        return true;
    destination place;
    bool ok = destination_open(&place, chosen->output, chosen->watch.captures.dump.overwrite, err);
    destination_close(&place);
    return ok;
}

static bool write_to_device(const char *path, const buffer *content, error *err) {
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    bool ok = (fd >= 0 && file_write_all(fd, content->data, content->size) == content->size) ||
              errno == EPIPE ||
              fail(err, ERROR_FAILURE, "cannot write %s: %s", path, strerror(errno));
    file_close(&fd);
    return ok;
}

int result_deliver(const options *chosen, const buffer *content) {
    error failure;
    if (result_goes_to_stdout(chosen))
        return print_result(content);
    if (is_pipe_or_device(chosen->output))
        return write_to_device(chosen->output, content, &failure) ? 0 : say_error(&failure);
    if (!destination_write(chosen->output, chosen->watch.captures.dump.overwrite,
                           buffer_span(content), &failure))
        return say_error(&failure);
    say("wrote %s", chosen->output);
    return 0;
}
