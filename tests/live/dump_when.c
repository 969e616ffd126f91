#include "support/live.h"

static json_t *events(const child *watcher, const char *kind) {
    return json_where(json_parse_lines(child_stdout(watcher)), "event", kind);
}

static void check_watch(int runtime) {
    app shop =
        app_start((app_options){.runtime = runtime, .environment = WORDS("DOTNET_gcConcurrent=0")});
    app_do(&shop, "hold 80");
    child *watcher = CLRWATCH("watch", "-p", shop.pid, "--dump-when", "heap > 100MB", "--format",
                              "jsonl", QUICKLY);
    WAIT_FOR(watcher, json_array_size(events(watcher, "armed")) == 1);

    // `watch` is silent below the threshold, so a second client counts the samples going by.
    child *witness = CLRWATCH("collect", "-p", shop.pid, "-o", "-", QUICKLY);
    CHECK(await_samples(witness, witness->stdout_path, HEAP, 4).last > 80e6);
    EXPECT_CLEAN_STOP(witness);
    CHECK(json_array_size(events(watcher, "fired")) == 0);
    CHECK(count_files("*") == 0);

    // dotnet-dump cannot walk a heap that was caught inside a GC, so let the target come to rest.
    child_signal(watcher, SIGSTOP);
    app_do(&shop, "hold 30");
    child_signal(watcher, SIGCONT);
    EXPECT_EXIT(watcher, DONE);
    check_dumps_in(".", 1);
    CHECK(json_array_size(events(watcher, "fired")) == 1);
    CHECK(number_member(json_array_get(events(watcher, "fired"), 0), "value") > 100e6);
    json_t *captured = json_array_get(events(watcher, "captured"), 0);
    const char *path = text_member(captured, "path");
    CHECK(number_member(captured, "bytes") == (double)file_status(path).st_size);
    app_exit(&shop);

    long orders = count_objects_in_dump(path, "Shop\\.Order");
    CHECK_MSG(orders == 110000, "the dump has %ld orders", orders);
}

LIVE_TEST(dump_when, watch_dumps_once_above_the_threshold_on_dotnet_8) {
    check_watch(8);
}

LIVE_TEST(dump_when, watch_dumps_once_above_the_threshold_on_dotnet_10) {
    check_watch(10);
}

LIVE_TEST(full_dump_when, watch_dumps_once_above_the_threshold_on_dotnet_11) {
    check_watch(11);
}

LIVE_TEST(dump_when, watch_catches_the_leaking_example_and_names_the_dump) {
    const char *name = unique_name("Shop");
    app_start((app_options){.alias = name, .arguments = WORDS("leak")});
    child *watcher = CLRWATCH("watch", "-n", name, "--dump-when", "heap > 30MB", QUICKLY);
    EXPECT_EXIT(watcher, DONE);
    check_dumps_in(".", 1);
    CHECK(contains(child_stdout(watcher), first_file(format("%s-*.dmp", name))));
}

LIVE_TEST(dump_when, an_rss_rule_that_is_true_at_attach_fires) {
    app shop = app_start((app_options){0});
    app_do(&shop, "native 100");
    make_folder("dumps", 0755);
    EXPECT_EXIT(CLRWATCH("watch", "-p", shop.pid, "--dump-when", "rss above 100MB", "--dump-type",
                         "mini", "--dump-dir", "dumps", QUICKLY),
                DONE);
    check_dumps_in("dumps", 1);
    CHECK(file_status(first_file("dumps/*.dmp")).st_size < 100e6);
}

LIVE_TEST(dump_when, watch_ends_with_its_target_if_nothing_fired) {
    app shop = app_start((app_options){0});
    child *watcher = CLRWATCH("watch", "-p", shop.pid, "--dump-when", "heap > 100MB", "--format",
                              "jsonl", QUICKLY);
    WAIT_FOR(watcher, json_array_size(events(watcher, "armed")) == 1);
    app_exit(&shop);
    EXPECT_EXIT(watcher, DONE);
    CHECK(json_array_size(events(watcher, "exited")) == 1);
    CHECK(count_files("*") == 0);
}

LIVE_TEST(dump_when, collect_dumps_once_and_goes_on) {
    app shop = app_start((app_options){0});
    child *collector =
        CLRWATCH("collect", "-p", shop.pid, "-o", "-", "--dump-when", "heap > 30MB", QUICKLY);
    await_samples(collector, collector->stdout_path, HEAP, 2);
    CHECK(count_files("*") == 0);

    app_do(&shop, "hold 40");
    WAIT_FOR(collector, count_files("*.dmp") > 0);
    CHECK(await_samples(collector, collector->stdout_path, HEAP, 4).last > 30e6);
    EXPECT_CLEAN_STOP(collector);
    check_dumps_in(".", 1);
    check_counter_csv(child_stdout(collector));
}

LIVE_TEST(dump_when, monitor_dumps_once_shows_it_and_goes_on) {
    app shop = app_start((app_options){0});
    tmux_start_clrwatch(200, 50,
                        WORDS("monitor", "-p", shop.pid, "--counters", "clrwatch[heap]",
                              "--dump-when", "heap > 30MB", QUICKLY));
    WAIT_UNTIL(on_screen("^ +heap \\(B\\) +[0-9]"));
    CHECK(count_files("*") == 0);
    tmux_press("x");

    app_do(&shop, "hold 40");
    WAIT_UNTIL(on_screen(format("Shop-%s-.*\\.dmp", shop.pid)));
    app_do(&shop, "hold 70");
    WAIT_UNTIL(on_screen("^ +heap \\(B\\) +1[0-9]{2},[0-9]{3},[0-9]{3}"));
    tmux_press("q");
    CHECK(tmux_exit_code() == DONE);
    check_dumps_in(".", 1);
}
