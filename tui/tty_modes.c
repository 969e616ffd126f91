#include "tui/tty_modes.h"

#include "base/memory.h"
#include "base/text.h"

#include <poll.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>

/* Fatal signals that the loop does not handle as a request to stop. */
static const int fatal_signals[] = {SIGSEGV,   SIGBUS,  SIGFPE,  SIGILL,  SIGABRT,
                                    SIGTRAP,   SIGSYS,  SIGUSR1, SIGUSR2, SIGALRM,
                                    SIGVTALRM, SIGPROF, SIGXCPU, SIGIO,   SIGPWR};

/* Global, so that the signal handler can reach it. */
static struct {
    bool entered;
    int fd;
    struct termios modes;
    char exit_sequence[128];
    struct sigaction actions[ARRAY_LEN(fatal_signals)];
} saved;

bool tty_is_ours(int fd) {
    pid_t foreground = tcgetpgrp(fd);
    return isatty(fd) && (foreground <= 0 || foreground == getpgrp());
}

void tty_modes_leave(void) {
    if (!saved.entered)
        return;
    saved.entered = false;
    /* Not TCSADRAIN: that would wait for a terminal that may never read. */
    tcsetattr(saved.fd, TCSANOW, &saved.modes);
    for (size_t i = 0; i < ARRAY_LEN(fatal_signals); i++)
        sigaction(fatal_signals[i], &saved.actions[i], NULL);
}

static void on_fatal_signal(int signal) {
    tty_modes_leave();
    if (poll(&(struct pollfd){.fd = saved.fd, .events = POLLOUT}, 1, 100) > 0) {
        ssize_t written = write(saved.fd, saved.exit_sequence, strlen(saved.exit_sequence));
        (void)written;
    }
    raise(signal);
}

void tty_modes_enter(int fd, const char *exit_sequence) {
    if (saved.entered || tcgetattr(fd, &saved.modes) != 0)
        return;
    saved.entered = true;
    saved.fd = fd;
    text_copy(saved.exit_sequence, sizeof saved.exit_sequence, exit_sequence);
    for (size_t i = 0; i < ARRAY_LEN(fatal_signals); i++) {
        sigaction(fatal_signals[i], NULL, &saved.actions[i]);
        if (saved.actions[i].sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &(struct sigaction){.sa_handler = on_fatal_signal}, NULL);
    }
    struct termios modes = saved.modes;
    modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    modes.c_iflag &= ~(tcflag_t)IXON;
    modes.c_oflag &= ~(tcflag_t)ONLCR; /* ncurses moves down with a line feed */
    modes.c_cc[VMIN] = 0;
    modes.c_cc[VTIME] = 0;
    tcsetattr(fd, TCSANOW, &modes);
}
