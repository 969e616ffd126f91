#include "view/screen.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static pid_t show(const app *shop) {
    pid_t monitor = tmux_start_clrwatch(100, 30, WORDS("monitor", "-p", shop->pid, QUICKLY));
    WAIT_UNTIL(on_screen("Running$"));
    CHECK(!tmux_terminal_restored());
    return monitor;
}

static int exit_code_with_terminal_restored(void) {
    int code = tmux_exit_code();
    CHECK(tmux_terminal_restored());
    CHECK(!on_screen("q quit"));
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

LIVE_TEST(view_exit, q_restores_the_terminal) {
    CHECK(exit_code_after_key("q") == DONE);
}

LIVE_TEST(view_exit, ctrl_c_restores_the_terminal) {
    CHECK(exit_code_after_key("C-c") == DONE);
}

LIVE_TEST(view_exit, ctrl_backslash_restores_the_terminal) {
    int code = exit_code_after_key("C-\\");
    CHECK(code == DONE || code == 128 + SIGQUIT);
}

LIVE_TEST(view_exit, sigint_restores_the_terminal) {
    CHECK(exit_code_after_signal(SIGINT) == DONE);
}

LIVE_TEST(view_exit, sigterm_restores_the_terminal) {
    CHECK(exit_code_after_signal(SIGTERM) == DONE);
}

LIVE_TEST(view_exit, sighup_restores_the_terminal) {
    int code = exit_code_after_signal(SIGHUP);
    CHECK(code == DONE || code == 128 + SIGHUP);
}

LIVE_TEST(view_exit, the_view_outlasts_the_target_until_q) {
    app shop = app_start((app_options){0});
    show(&shop);
    app_exit(&shop);
    WAIT_UNTIL(on_screen("Exited at [0-9:]{8} UTC"));
    tmux_press("d");
    WAIT_UNTIL(on_screen("^The process has exited"));
    tmux_press("q");
    CHECK(exit_code_with_terminal_restored() == DONE);
    CHECK(on_screen("^clrwatch: .*exited"));
}

static void check_leaves_with_the_target(const char *option, const char *value) {
    app shop = app_start((app_options){0});
    tmux_start_clrwatch(100, 30, WORDS("monitor", "-p", shop.pid, option, value, QUICKLY));
    // A gate that never had a value fails the run.
    WAIT_UNTIL(on_screen("Running$") && shows_heap(ANY_SIZE) && !on_screen("no value yet"));
    app_exit(&shop);
    // The messages under the picture may push its top out of sight.
    WAIT_UNTIL(on_screen("^clrwatch: .*exited") && on_screen("^memory limit .*[0-9] [MG]B of"));
    CHECK(exit_code_with_terminal_restored() == DONE);
}

LIVE_TEST(view_exit, with_a_duration_the_last_screen_is_printed) {
    check_leaves_with_the_target("--duration", "1h");
}

LIVE_TEST(view_exit, with_a_gate_the_last_screen_is_printed) {
    check_leaves_with_the_target("--fail-when", "heap > 4GB");
}

LIVE_TEST(view_exit, without_a_keyboard_the_last_screen_is_printed) {
    app shop = app_start((app_options){0});
    pseudo_terminal terminal = open_terminal();
    int screen = open(terminal.path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    child *monitor = clrwatch_start(WORDS("monitor", "-p", shop.pid, QUICKLY),
                                    (child_options){.stdout_fd = screen});
    WAIT_FOR(monitor, contains(drain(terminal.read_fd, "screen"), "Running"));
    app_exit(&shop);
    CHECK(matches(drain_until_exit(terminal.read_fd, "screen", monitor), "Exited at .* UTC *\r$"));
    EXPECT_EXIT(monitor, DONE);
}

LIVE_TEST(view_exit, q_gives_a_launched_commands_own_code) {
    const char *script = "echo $$ >shell.pid\n"
                         "{ until [ -e leave ]; do sleep 0.1; done; echo exit 7; } | \"$0\" \"$1\"";
    tmux_start_clrwatch(100, 30,
                        WORDS("monitor", QUICKLY, "--", "sh", "-c", script,
                              dependency("runtimes/8/dotnet"), dependency("apps/Shop/Shop.dll")));
    WAIT_UNTIL(on_screen("Running$"));
    write_file("leave", "");
    WAIT_UNTIL(on_screen("Exited at"));
    // A shell that is still there at q would be ended, and give that code instead.
    WAIT_UNTIL(process_state((pid_t)strtol(read_file("shell.pid"), NULL, 10)) == 0);
    tmux_press("4");
    WAIT_UNTIL(on_screen("\\[4 Events\\]"));
    tmux_press("q");
    CHECK(exit_code_with_terminal_restored() == 7);
}

LIVE_TEST(view_exit, a_terminal_that_goes_away_ends_it) {
    app shop = app_start((app_options){0});
    pseudo_terminal terminal = open_terminal();
    child *monitor = clrwatch_start(WORDS("monitor", "-p", shop.pid, QUICKLY),
                                    (child_options){.terminal = terminal.path});
    WAIT_FOR(monitor, contains(drain(terminal.read_fd, "screen"), "quit"));
    close(terminal.read_fd);

    CHECK(child_wait(monitor) == DONE || monitor->exit_code == -SIGHUP);
    app_exit(&shop);
}

// The flag is shared with the shell, whose next command would fail with EAGAIN.
LIVE_TEST(view_exit, the_terminal_is_not_left_non_blocking) {
    app shop = app_start((app_options){0});
    pseudo_terminal terminal = open_terminal();
    int shared = open(terminal.path, O_RDWR | O_NOCTTY | O_CLOEXEC);
    child *monitor = clrwatch_start(WORDS("monitor", "-p", shop.pid, QUICKLY),
                                    (child_options){.stdin_fd = shared, .stdout_fd = shared});
    WAIT_FOR(monitor, contains(drain(terminal.read_fd, "screen"), "quit"));
    CHECK(write(terminal.read_fd, "q", 1) == 1);

    drain_until_exit(terminal.read_fd, "screen", monitor);
    EXPECT_EXIT(monitor, DONE);
    CHECK((fcntl(shared, F_GETFL) & O_NONBLOCK) == 0);
}
