/* The profiles from the kernel in files, by rule and in the view. */
#include "native/unmanaged.h"

LIVE_TEST(native_outputs, a_stored_profile_of_the_first_release_opens_whole) {
    const char *text = TRACE(STORED_NATIVE_TRACE);
    CHECK(contains(text, "of native memory gained in ") && contains(text, "sampling page faults"));
    CHECK(matches(text, "%.* Unmanaged.Leaks.LeakHGlobal at Leaks.cs:[1-9]"));
    weights kept = FOLDED(STORED_NATIVE_TRACE);
    CHECK(frame_named(kept, "Unmanaged.Leaks.LeakHGlobal").total > 0.9 * kept.sum);
    CHECK(weigh_speedscope(TRACE(STORED_NATIVE_TRACE, "--format", "speedscope")).sum == kept.sum);
    CHECK(contains(TRACE(STORED_NATIVE_TRACE, "--format", "svg"), "Native memory kept"));
}

LIVE_TEST(native_outputs, options_of_the_runtimes_profiles_are_refused) {
    EXPECT_EXIT_SAYING(RUN_TRACE("-p", "1", "--profile", "native-cpu", "--all-threads"), BAD_USAGE,
                       "--all-threads is for --profile cpu");
    EXPECT_EXIT_SAYING(RUN_TRACE("-p", "1", "--profile", "native-alloc", "--type", "Order"),
                       BAD_USAGE, "--type is for --profile alloc");
    EXPECT_EXIT_SAYING(CLRWATCH("watch", "-p", "1", "--dump-when", "rss > 1GB", "--profile", "gc"),
                       BAD_USAGE, "--profile needs --trace-when");
}

LIVE_TEST(full_native_outputs, a_rule_takes_one_that_dotnet_trace_reads_too) {
    app target = unmanaged_start(8);
    app_do(&target, "work");
    EXPECT_EXIT(
        CLRWATCH("watch", "-p", target.pid, "--trace-when", "rss > 1MB", "--profile", "native-cpu"),
        DONE);
    const json_t *notes = json_parse(read_file(first_file("*.trace.json")));
    CHECK(equal(text_member(notes, "profile"), "native-cpu"));
    const char *path = first_file("*.trace.nettrace");
    CHECK(frame_named(FOLDED(path), "adler32_z").self > 0);
    dotnet_trace(WORDS("convert", path, "--format", "Speedscope", "-o", "theirs"));
    const char *theirs = read_file("theirs.speedscope.json");
    CHECK(contains(theirs, "adler32_z") && contains(theirs, "Unmanaged.Work.InManagedCode"));
}

LIVE_TEST(full_native_outputs, the_view_takes_one) {
    app target = unmanaged_start(10);
    app_do(&target, "work");
    tmux_start_clrwatch(100, 30, WORDS("monitor", "-p", target.pid, QUICKLY));
    WAIT_UNTIL(on_screen("Running"));
    tmux_press("c");
    WAIT_UNTIL(on_screen("Profile for 5 s"));
    tmux_press("k");
    WAIT_UNTIL(on_screen("of CPU time in ") && on_screen("adler32_z"));
    tmux_press("q");
    CHECK(tmux_exit_code() == DONE && count_files("*") == 0);
}
