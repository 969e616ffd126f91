#include "rules/watching.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Shop reads `commands` as its input.
static child *run_example(int runtime, const char *commands) {
    make_folder(scratch_path("bin"), 0755);
    CHECK(symlink(clrwatch_binary(), scratch_path("bin/clrwatch")) == 0);
    pipe_ends input = open_pipe();
    CHECK(write(input.write_fd, commands, strlen(commands)) == (ssize_t)strlen(commands));
    return child_start(WORDS(format("%s/examples/ci-memory-gate.sh", CLRWATCH_SOURCE_DIR),
                             dependency(format("runtimes/%d/dotnet", runtime)),
                             dependency("apps/Shop/Shop.dll")),
                       (child_options){.environment = WORDS(format("PATH=%s", scratch_path("bin"))),
                                       .stdin_fd = input.read_fd});
}

LIVE_TEST(rule_gate, the_example_passes_an_app_that_stays_small) {
    child *gate = EXPECT_EXIT(run_example(8, "hold 20\ncollect\nexit 0\n"), DONE);
    CHECK(contains(child_stdout(gate), "armed 'heap.after > 200MB'"));
}

LIVE_TEST(rule_gate, the_example_passes_on_the_apps_own_failure) {
    EXPECT_EXIT(run_example(8, "collect\nexit 7\n"), 7);
}

LIVE_TEST(rule_gate, the_example_fails_and_ends_an_app_that_grows) {
    child *gate = EXPECT_EXIT(run_example(8, "hold 220\ncollect\n"), GATE_FIRED);
    CHECK(contains(child_stdout(gate), "fired 'heap.after > 200MB'"));
    const char *pid = strstr(child_stdout(gate), "(pid ");
    CHECK(pid && process_state((pid_t)strtol(pid + strlen("(pid "), NULL, 10)) == 0);
}

// The only collection over the threshold is the last thing that the app does.
static void check_last_moment(int runtime) {
    EXPECT_EXIT(run_example(runtime, "collect\nhold 201\ncollect\nexit 0\n"), GATE_FIRED);
}

LIVE_TEST(rule_gate, growth_just_before_the_exit_fails_on_dotnet_6) {
    check_last_moment(6);
}

LIVE_TEST(rule_gate, growth_just_before_the_exit_fails_on_dotnet_10) {
    check_last_moment(10);
}

LIVE_TEST(full_rule_gate, growth_just_before_the_exit_fails_on_dotnet_11) {
    check_last_moment(11);
}

LIVE_TEST(rule_gate, a_gate_that_never_had_a_value_does_not_pass) {
    EXPECT_EXIT_SAYING(run_example(8, "exit 0\n"), FAILED, "never had a value");
}

LIVE_TEST(rule_gate, a_gate_waits_for_the_dump_that_fired_with_it) {
    app shop = app_start((app_options){0});
    EXPECT_EXIT(WATCH(shop, "--fail-when", "rss > 1MB", "--dump-when", "rss > 1MB", MINI),
                GATE_FIRED);
    check_dumps_in(".", 1);
    app_exit(&shop);
}
