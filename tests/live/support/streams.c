#include "support/streams.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "support/check.h"
#include "support/files.h"

// Long enough for a writer to refill a small pipe, so that draining is not paced by the waits.
enum {
    REFILL_MILLISECONDS = 5
};

pipe_ends open_pipe(void) {
    int fds[2];
    CHECK(pipe2(fds, O_CLOEXEC) == 0);
    return (pipe_ends){.read_fd = fds[0], .write_fd = fds[1]};
}

pseudo_terminal open_terminal(void) {
    int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    CHECK(master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0);
    CHECK(ioctl(master, TIOCSWINSZ, &(struct winsize){.ws_col = 100, .ws_row = 50}) == 0);
    const char *path = format("%s", ptsname(master));
    int filler = open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    CHECK(filler >= 0);
    return (pseudo_terminal){.read_fd = master, .path = path, .filler_fd = filler};
}

void fill_terminal(pseudo_terminal terminal) {
    while (write(terminal.filler_fd, "        ", 8) > 0)
        continue;
}

const char *drain(int fd, const char *log) {
    int log_fd = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    CHECK(log_fd >= 0);
    char bytes[4096];
    while (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, REFILL_MILLISECONDS) > 0) {
        ssize_t got = read(fd, bytes, sizeof bytes);
        if (got <= 0)
            break;
        CHECK(write(log_fd, bytes, (size_t)got) == got);
    }
    close(log_fd);
    return read_file(log);
}

const char *drain_until_exit(int fd, const char *log, child *writer) {
    WAIT_UNTIL((drain(fd, log), !child_running(writer)));
    return drain(fd, log);
}
