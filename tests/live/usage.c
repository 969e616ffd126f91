#include "support/live.h"

LIVE_TEST(usage, version_is_one_line_on_stdout) {
    child *run = EXPECT_EXIT(CLRWATCH("--version"), DONE);
    CHECK(matches(child_stdout(run), "^clrwatch [0-9]+\\.[0-9]+\\.[0-9]+"));
    CHECK(count_of(child_stdout(run), "\n") == 1);
    CHECK(equal(child_stderr(run), ""));
}

LIVE_TEST(usage, help_lists_the_commands_and_examples) {
    child *run = EXPECT_EXIT(CLRWATCH("--help"), DONE);
    const char *const *commands = WORDS("ps", "monitor", "collect", "watch", "dump");
    for (size_t i = 0; commands[i]; i++)
        CHECK_MSG(matches(child_stdout(run), format("^ +%s ", commands[i])), "no %s", commands[i]);
    CHECK(matches(child_stdout(run), "clrwatch watch .*--dump-when '"));
    CHECK(equal(child_stderr(run), ""));
}

LIVE_TEST(usage, help_of_a_command_lists_its_options) {
    CHECK(contains(child_stdout(EXPECT_EXIT(CLRWATCH("collect", "--help"), DONE)), "--counters"));
    CHECK(contains(child_stdout(EXPECT_EXIT(CLRWATCH("dump", "--help"), DONE)), "--overwrite"));
}

static void check_refused(const char *culprit, const char *const *arguments) {
    child *run = clrwatch_start(arguments, (child_options){0});
    EXPECT_EXIT_SAYING(run, BAD_USAGE, culprit);
    CHECK(equal(child_stdout(run), ""));
    CHECK(count_files("*") == 0);
}

LIVE_TEST(usage, mistakes_are_named_and_exit_2) {
    const char *name = unique_name("Absent");
    check_refused("frobnicate", WORDS("frobnicate"));
    check_refused("--frobnicate", WORDS("collect", "-n", name, "--frobnicate"));
    check_refused("twelve", WORDS("collect", "-p", "twelve"));
    check_refused("soon", WORDS("collect", "-n", name, "--duration", "soon"));
    check_refused("interval", WORDS("collect", "-n", name, "--refresh-interval", "0"));
    check_refused("huge", WORDS("dump", "-n", name, "--type", "huge"));
    check_refused("unit", WORDS("watch", "-n", name, "--dump-when", "heap > 500"));
    check_refused("comma", WORDS("watch", "-n", name, "--dump-when", "heap > 1,5GB"));
    check_refused("", WORDS("watch", "-n", name));
    check_refused("", WORDS("collect"));
}
