#include "support/live.h"

#include <fcntl.h>
#include <unistd.h>

static pid_t show(const app *shop) {
    pid_t monitor = tmux_start_clrwatch(100, 30, WORDS("monitor", "-p", shop->pid, QUICKLY));
    WAIT_UNTIL(on_screen("Status: Running"));
    CHECK(!tmux_terminal_restored());
    return monitor;
}

static int exit_code_with_terminal_restored(void) {
    int code = tmux_exit_code();
    CHECK(tmux_terminal_restored());
    CHECK(!on_screen("Press p to pause"));
    return code;
}

static int exit_code_after_key(const char *key) {
    app shop = app_start((app_options){0});
    show(&shop);
    tmux_press(key);
    return exit_code_with_terminal_restored();
}

static int exit_code_after_signal(int signal_number) {
    app shop = app_start((app_options){0});
    CHECK(kill(show(&shop), signal_number) == 0);
    return exit_code_with_terminal_restored();
}

LIVE_TEST(monitor_exit, q_restores_the_terminal) {
    CHECK(exit_code_after_key("q") == DONE);
}

LIVE_TEST(monitor_exit, ctrl_c_restores_the_terminal) {
    CHECK(exit_code_after_key("C-c") == DONE);
}

LIVE_TEST(monitor_exit, ctrl_backslash_restores_the_terminal) {
    int code = exit_code_after_key("C-\\");
    CHECK(code == DONE || code == 128 + SIGQUIT);
}

LIVE_TEST(monitor_exit, sigint_restores_the_terminal) {
    CHECK(exit_code_after_signal(SIGINT) == DONE);
}

LIVE_TEST(monitor_exit, sigterm_restores_the_terminal) {
    CHECK(exit_code_after_signal(SIGTERM) == DONE);
}

LIVE_TEST(monitor_exit, sighup_restores_the_terminal) {
    int code = exit_code_after_signal(SIGHUP);
    CHECK(code == DONE || code == 128 + SIGHUP);
}

LIVE_TEST(monitor_exit, the_targets_exit_restores_the_terminal_and_stays_readable) {
    app shop = app_start((app_options){0});
    show(&shop);
    app_exit(&shop);
    CHECK(exit_code_with_terminal_restored() == DONE);
    CHECK(on_screen("^clrwatch: .*exited"));
}

LIVE_TEST(monitor_exit, a_terminal_that_goes_away_ends_it) {
    app shop = app_start((app_options){0});
    pseudo_terminal terminal = open_terminal();
    child *monitor = clrwatch_start(WORDS("monitor", "-p", shop.pid, QUICKLY),
                                    (child_options){.terminal = terminal.path});
    WAIT_FOR(monitor, contains(drain(terminal.read_fd, "screen"), "Press p"));
    close(terminal.read_fd);

    CHECK(child_wait(monitor) == DONE || monitor->exit_code == -SIGHUP);
    app_exit(&shop);
}

// The flag is shared with the shell, whose next command would fail with EAGAIN.
LIVE_TEST(monitor_exit, the_terminal_is_not_left_non_blocking) {
    app shop = app_start((app_options){0});
    pseudo_terminal terminal = open_terminal();
    int shared = open(terminal.path, O_RDWR | O_NOCTTY | O_CLOEXEC);
    child *monitor = clrwatch_start(WORDS("monitor", "-p", shop.pid, QUICKLY),
                                    (child_options){.stdin_fd = shared, .stdout_fd = shared});
    WAIT_FOR(monitor, contains(drain(terminal.read_fd, "screen"), "Press p"));
    CHECK(write(terminal.read_fd, "q", 1) == 1);

    drain_until_exit(terminal.read_fd, "screen", monitor);
    EXPECT_EXIT(monitor, DONE);
    CHECK((fcntl(shared, F_GETFL) & O_NONBLOCK) == 0);
}
