#include "support/live.h"

LIVE_TEST(monitor_plain, without_a_terminal_it_prints_lines) {
    app beacon = app_start((app_options){.name = "Beacon"});
    child *monitor =
        CLRWATCH("monitor", "-p", beacon.pid, "--counters", "Test-Beacon,clrwatch", QUICKLY);
    WAIT_FOR(monitor, count_of(child_stdout(monitor), "Depth") >= 2);
    WAIT_FOR(monitor, contains(child_stdout(monitor), "heap"));
    app_exit(&beacon);
    EXPECT_EXIT_SAYING(monitor, DONE, "exited");

    const char *lines = child_stdout(monitor);
    CHECK(matches(lines, "Depth.*1,?234\\.5"));
    CHECK(equal(lines, whole_lines(lines)));
    CHECK(!matches(lines, "[\033\r\b]"));
    CHECK(!contains(lines, "q quit"));
}

LIVE_TEST(monitor_plain, a_dumb_terminal_gets_no_escapes) {
    app shop = app_start((app_options){0});
    pseudo_terminal terminal = open_terminal();
    child *monitor = clrwatch_start(
        WORDS("monitor", "-p", shop.pid, QUICKLY),
        (child_options){.terminal = terminal.path, .environment = WORDS("TERM=dumb")});
    WAIT_FOR(monitor, contains(drain(terminal.read_fd, "screen"), "heap"));
    child_signal(monitor, SIGINT);

    CHECK(!contains(drain_until_exit(terminal.read_fd, "screen", monitor), "\033"));
    EXPECT_EXIT(monitor, DONE);
}
