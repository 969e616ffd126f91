#include "rules/watching.h"

static void check_growth(int runtime) {
    app shop = app_start((app_options){.runtime = runtime});
    app_do(&shop, "hold 5");
    /* The gate keeps a session for GC events open, with which type names are sent only once. */
    child *watcher = WATCH(shop, "--baseline", "--heap-when", "rss.anon > 200MB", "--fail-when",
                           "heap.after > 10GB");
    json_t *baseline = await_event(watcher, "captured", 0);
    CHECK(matches(text_member(baseline, "path"), "-baseline\\.heap\\.nettrace$"));
    CHECK(!json_object_get(baseline, "growth"));
    app_do(&shop, "hold 20");
    app_do(&shop, "native 200");
    json_t *later = await_event(watcher, "captured", 1);
    CHECK(json_is_true(json_object_get(later, "complete")));
    json_t *growth = json_object_get(later, "growth");
    json_t *orders = json_array_get(json_where(growth, "name", "Order"), 0);
    CHECK(orders && number_member(orders, "count_delta") == 20000);
    CHECK(json_equal(
        growth, json_object_get(json_parse(read_file(first_file("*-1.heap.json"))), "growth")));
    CHECK((file_status(text_member(later, "path")).st_mode & 0777) == 0600);
    CHECK(number_member(later, "pause_ms") > 0);
    EXPECT_CLEAN_STOP(watcher);
    CHECK(count_of(child_stderr(watcher), "forces a gen 2 GC") == 1);
    CHECK(count_files("*") == 6);
    app_exit(&shop);
}

LIVE_TEST(rule_snapshots, growth_since_the_baseline_on_dotnet_3) {
    check_growth(3);
}

LIVE_TEST(rule_snapshots, growth_since_the_baseline_on_dotnet_6) {
    check_growth(6);
}

LIVE_TEST(rule_snapshots, growth_since_the_baseline_on_dotnet_8) {
    check_growth(8);
}

LIVE_TEST(rule_snapshots, growth_since_the_baseline_on_dotnet_10) {
    check_growth(10);
}

LIVE_TEST(full_rule_snapshots, growth_since_the_baseline_on_dotnet_11) {
    check_growth(11);
}

LIVE_TEST(rule_snapshots, growth_after_a_restart_is_the_new_processs_own) {
    const char *name = unique_name("Shop");
    app first = app_start((app_options){.alias = name});
    app_do(&first, "hold 15");
    child *watcher = CLRWATCH("watch", "-n", name, "--follow", "--format", "jsonl", QUICKLY,
                              "--baseline", "--heap-when", "rss.anon > 200MB");
    await_event(watcher, "captured", 0);
    app_exit(&first);
    app second = app_start((app_options){.alias = name});
    WAIT_FOR(watcher, said(watcher, "took a new baseline"));
    app_do(&second, "hold 20");
    app_do(&second, "native 200");
    json_t *growth = json_object_get(await_event(watcher, "captured", 1), "growth");
    json_t *orders = json_array_get(json_where(growth, "name", "Order"), 0);
    CHECK(orders && number_member(orders, "count_delta") == 20000);
    EXPECT_EXIT(watcher, DONE);
    CHECK(count_files("*-baseline.heap.nettrace") == 1);
}

LIVE_TEST(rule_snapshots, rules_of_a_kind_share_a_capture_and_the_dump_goes_first) {
    app shop = app_start((app_options){0});
    child *watcher = WATCH(shop, "--heap-when", "rss > 1MB", "--heap-when", "rss > 2MB",
                           "--dump-when", "rss > 3MB", MINI, "--exec", "echo >> hooked");
    EXPECT_EXIT(watcher, DONE);
    CHECK(count_events(watcher, "captured") == 2);
    CHECK(equal(text_member(await_event(watcher, "captured", 0), "rule"), "rss > 3MB"));
    CHECK(equal(text_member(await_event(watcher, "captured", 1), "capture"), "snapshot"));
    CHECK(count_files("*.json") == 2 && count_files("*.clrw") == 2);
    CHECK(equal(read_file("hooked"), "\n\n"));
}

LIVE_TEST(rule_snapshots, one_that_would_pass_the_cap_is_skipped) {
    app shop = app_start((app_options){0});
    child *watcher =
        CLRWATCH("watch", "-p", shop.pid, "--heap-when", "rss > 1MB", "--max-dump-bytes", "1kB");
    EXPECT_EXIT(watcher, NO_CAPTURE);
    CHECK(matches(child_stdout(watcher), "skipped the snapshot .*--max-dump-bytes"));
    CHECK(count_files("*") == 0);
}

LIVE_TEST(rule_snapshots, a_stopped_target_is_not_asked) {
    app shop = app_start((app_options){0});
    child *watcher = WATCH(shop, "--heap-when", "rss.anon > 80MB", BY_RUNTIME);
    await_event(watcher, "armed", 0);
    // It is to find the rule true only once the target has stopped.
    child_signal(watcher, SIGSTOP);
    WAIT_FOR(watcher, process_state(watcher->pid) == 'T');
    app_do(&shop, "native 80");
    app_freeze(&shop);
    child_signal(watcher, SIGCONT);
    CHECK(contains(text_member(await_event(watcher, "skipped", 0), "reason"), "is stopped"));
    child_signal(watcher, SIGTERM);
    EXPECT_EXIT(watcher, NO_CAPTURE);
    CHECK(count_files("*") == 0);
}
