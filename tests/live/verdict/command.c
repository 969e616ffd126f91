#include "support/live.h"

#include <unistd.h>

LIVE_TEST(report, a_run_too_short_is_undecided_and_says_why_and_what_to_run) {
    app shop = app_start((app_options){0});
    const char *text =
        child_stdout(EXPECT_EXIT(CLRWATCH("report", "-p", shop.pid, "--duration", "1s"), DONE));
    CHECK(matches(text, "^Verdict: undecided$"));
    CHECK(matches(text, "Missing +A trend takes 8 s"));
    CHECK(contains(text, format("clrwatch investigate -p %s", shop.pid)));
}

LIVE_TEST(report, a_signal_brings_it_early_in_the_format_of_its_extension) {
    app shop = app_start((app_options){0});
    child *reporter = CLRWATCH("report", "-p", shop.pid, "-o", "shop.json");
    WAIT_FOR(reporter, said(reporter, "the report comes at Ctrl-C"));
    EXPECT_CLEAN_STOP(reporter);
    json_t *report = json_parse(read_file("shop.json"));
    CHECK(equal(text_member(report, "name"), "Shop"));
    CHECK(json_is_array(json_object_get(report, "findings")));
}

LIVE_TEST(report, comes_when_the_target_exits) {
    app shop = app_start((app_options){0});
    child *reporter = CLRWATCH("report", "-p", shop.pid, "--duration", "1h");
    WAIT_FOR(reporter, said(reporter, "attached"));
    app_exit(&shop);
    CHECK(contains(child_stdout(EXPECT_EXIT(reporter, DONE)), "The process exited"));
}

LIVE_TEST(report, of_its_own_recording_is_the_live_one) {
    app shop = app_start((app_options){.arguments = WORDS("native-leak")});
    json_t *live =
        json_parse(child_stdout(EXPECT_EXIT(CLRWATCH("report", "-p", shop.pid, "--duration", "10s",
                                                     "--record", "shop.clrw", "--format", "json"),
                                            DONE)));
    json_t *later = json_parse(
        child_stdout(EXPECT_EXIT(CLRWATCH("report", "--format", "json", "shop.clrw"), DONE)));
    CHECK(equal(text_member(live, "verdict"), text_member(later, "verdict")));
    CHECK(json_equal(json_object_get(live, "memory_map"), json_object_get(later, "memory_map")));

    off_t size = file_status("shop.clrw").st_size;
    CHECK(link("shop.clrw", "twin") == 0);
    EXPECT_EXIT_SAYING(CLRWATCH("report", "shop.clrw", "-o", "twin"), BAD_USAGE,
                       "the recording itself");
    EXPECT_EXIT_SAYING(CLRWATCH("report", "-p", shop.pid, "-o", "shop.clrw"), BAD_USAGE,
                       "--record");
    CHECK(file_status("shop.clrw").st_size == size);
}

LIVE_TEST(report, a_failure_leaves_the_output_file_as_it_was) {
    write_file("old.html", "kept");
    write_file("notes.txt", "not a recording");
    EXPECT_EXIT(CLRWATCH("report", "-n", unique_name("Absent"), "-o", "old.html"), UNREACHABLE);
    EXPECT_EXIT(CLRWATCH("report", "notes.txt", "-o", "old.html"), FAILED);
    EXPECT_EXIT(CLRWATCH("report", "absent.clrw", "-o", "new.html"), FAILED);
    CHECK(equal(read_file("old.html"), "kept") && !exists("new.html"));
}

LIVE_TEST(report, refuses_what_does_not_go_together) {
    EXPECT_EXIT_SAYING(CLRWATCH("report"), BAD_USAGE, "needs a target or a file");
    EXPECT_EXIT_SAYING(CLRWATCH("report", "a.clrw", "-n", "Shop"), BAD_USAGE, "not both");
    EXPECT_EXIT_SAYING(CLRWATCH("report", "a.clrw", "b.clrw"), BAD_USAGE, "only one file");
    EXPECT_EXIT_SAYING(CLRWATCH("report", "a.clrw", "--duration", "5"), BAD_USAGE,
                       "--duration needs a target");
    EXPECT_EXIT_SAYING(CLRWATCH("report", "a.clrw", "--format", "xml"), BAD_USAGE,
                       "'xml' is not one of");
}

LIVE_TEST(report, on_the_recording_beside_a_dump_is_about_the_dumped_process_as_it_was_then) {
    const char *name = unique_name("Twice");
    app first = app_start((app_options){.alias = name});
    child *watcher = CLRWATCH("watch", "-n", name, "--follow", "--dump-when", "rss > 120MB for 3s",
                              "--dump-type", "mini");
    WAIT_FOR(watcher, contains(child_stdout(watcher), "armed"));
    app_do(&first, "spike 1 6000");
    app_exit(&first);
    app second = app_start((app_options){.alias = name});
    WAIT_FOR(watcher, count_of(child_stdout(watcher), "armed") == 2);
    app_do(&second, "native 150");
    EXPECT_EXIT(watcher, DONE);

    const char *file = first_file("*.clrw");
    json_t *report =
        json_parse(child_stdout(EXPECT_EXIT(CLRWATCH("report", file, "--format", "json"), DONE)));
    CHECK(number_member(report, "pid") == second.process->pid);
    CHECK(number_member(json_object_get(report, "memory_map"), "native") > 50e6);
    CHECK(contains(child_stdout(EXPECT_EXIT(CLRWATCH("report", file, "-p", first.pid), DONE)),
                   format("(pid %s", first.pid)));
    EXPECT_EXIT_SAYING(CLRWATCH("report", file, "-p", "1"), FAILED, "holds no process 1");
}
