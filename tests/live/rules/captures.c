#include "rules/watching.h"

static void check_baseline_and_spike(int runtime) {
    app shop = app_start((app_options){.runtime = runtime});
    app_do(&shop, "hold 5");
    child *watcher = WATCH(shop, "--baseline", "--dump-when", "rss.anon > 150MB");
    const char *baseline = text_member(await_event(watcher, "captured", 0), "path");
    // Native memory crosses the threshold, so that the dump finds the heap at rest.
    app_do(&shop, "hold 20");
    app_do(&shop, "native 150");
    EXPECT_EXIT(watcher, DONE);
    const char *spike = text_member(await_event(watcher, "captured", 1), "path");
    check_dumps_in(".", 2);
    app_exit(&shop);

    CHECK(matches(baseline, "-baseline\\.dmp$") && matches(spike, "-1\\.dmp$"));
    CHECK(count_objects_in_dump(baseline, "Shop\\.Order") == 5000);
    CHECK(count_objects_in_dump(spike, "Shop\\.Order") == 25000);
}

LIVE_TEST(rule_captures, baseline_and_spike_both_open_in_dotnet_dump) {
    check_baseline_and_spike(8);
}

LIVE_TEST(full_rule_captures, baseline_and_spike_both_open_on_dotnet_6) {
    check_baseline_and_spike(6);
}

LIVE_TEST(full_rule_captures, baseline_and_spike_both_open_on_dotnet_10) {
    check_baseline_and_spike(10);
}

LIVE_TEST(full_rule_captures, baseline_and_spike_both_open_on_dotnet_11) {
    check_baseline_and_spike(11);
}

LIVE_TEST(rule_captures, the_events_and_the_notes_describe_the_dump) {
    app shop = app_start((app_options){0});
    child *watcher = EXPECT_EXIT(WATCH(shop, "--dump-when", "rss > 1MiB", MINI), DONE);
    CHECK(equal(event_kinds(watcher), "attached armed fired captured"));
    CHECK(count_of(child_stdout(watcher), format("\"pid\":%s,", shop.pid)) == 4);
    json_t *armed = await_event(watcher, "armed", 0);
    CHECK(equal(text_member(armed, "rule"), "rss > 1MiB"));
    CHECK(number_member(armed, "threshold") == 1048576);

    json_t *captured = await_event(watcher, "captured", 0);
    const char *path = text_member(captured, "path");
    CHECK(matches(path, format("Shop-%s-[0-9]{8}T[0-9]{6}Z-1\\.dmp$", shop.pid)));
    CHECK(number_member(captured, "pause_ms") > 0);

    json_t *notes = notes_of(captured);
    double value = number_member(await_event(watcher, "fired", 0), "value");
    CHECK(equal(text_member(notes, "rule"), "rss > 1MiB"));
    CHECK(equal(text_member(notes, "runtime"), shop.version));
    CHECK(number_member(notes, "value") == value);
    CHECK(number_member(json_object_get(notes, "vitals"), "rss") == value);
    CHECK(number_member(notes, "pause_ms") == number_member(captured, "pause_ms"));
    CHECK(number_member(notes, "bytes") == (double)file_status(path).st_size);
    CHECK((file_status(first_file("*.json")).st_mode & 0777) == 0600);
}

LIVE_TEST(rule_captures, the_event_lines_read_as_text) {
    app shop = app_start((app_options){0});
    child *watcher = CLRWATCH("watch", "-p", shop.pid, "--dump-when", "rss > 1MB", MINI);
    EXPECT_EXIT(watcher, DONE);
    CHECK(matches(child_stdout(watcher),
                  "^[-0-9T:.]+Z attached to Shop .*\n"
                  "[-0-9T:.]+Z armed 'rss > 1MB': .* now, threshold 1.*MB\n"
                  "[-0-9T:.]+Z fired 'rss > 1MB': .*\n"
                  "[-0-9T:.]+Z captured .*\\.dmp \\(.*paused for [0-9]+ ms\\)$"));
}

static child *launch_spike(int runtime, const char *commands) {
    const char *host = dependency(format("runtimes/%d/dotnet", runtime));
    return child_start(WORDS("sh", "-c", "ulimit -c 0; echo \"$0\" | exec \"$@\"", commands,
                             clrwatch_binary(), "watch", "--format", "jsonl", "--dump-on-crash",
                             MINI, "--", host, dependency("apps/Spike/Spike.dll")),
                       (child_options){0});
}

static void check_crash(int runtime) {
    child *watcher = EXPECT_EXIT(launch_spike(runtime, "crash"), 128 + SIGABRT);
    json_t *captured = await_event(watcher, "captured", 0);
    CHECK(matches(text_member(captured, "path"), "Spike-[0-9]+-.*-crash\\.dmp$"));
    CHECK(equal(text_member(notes_of(captured), "rule"), "crash"));
    child *exporter = EXPECT_EXIT(CLRWATCH("export", first_file("*-crash.clrw")), DONE);
    CHECK(contains(child_stdout(exporter), "rss (B)"));
    check_dumps_in(".", 1);
}

LIVE_TEST(rule_captures, a_launched_command_that_crashes_leaves_a_dump_on_dotnet_6) {
    check_crash(6);
}

LIVE_TEST(rule_captures, a_launched_command_that_crashes_leaves_a_dump_on_dotnet_10) {
    check_crash(10);
}

LIVE_TEST(full_rule_captures, a_launched_command_that_crashes_leaves_a_dump_on_dotnet_11) {
    check_crash(11);
}

LIVE_TEST(rule_captures, a_launched_command_that_ends_well_leaves_no_crash_dump) {
    EXPECT_EXIT(launch_spike(8, "exit 0"), DONE);
    CHECK(count_files("*") == 0);
}
