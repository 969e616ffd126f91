#include "support/live.h"

static void check_runtime_counters(int runtime) {
    app shop = app_start((app_options){.runtime = runtime});
    child *collector = CLRWATCH("collect", "-p", shop.pid, "-o", "shop.csv", "--counters",
                                "EventCounters\\System.Runtime", QUICKLY);
    const char *collections = "Gen 2 GC Count (Count / 0.2 sec)";
    await_samples(collector, "shop.csv", GC_HEAP_SIZE, 2);
    app_do(&shop, "hold 30");
    app_do(&shop, "collect");
    WAIT_FOR(collector, samples_in("shop.csv", "System.Runtime", collections).sum > 0);
    WAIT_FOR(collector, samples_in("shop.csv", GC_HEAP_SIZE).last >= 30);
    EXPECT_CLEAN_STOP(collector);

    check_counter_csv(read_file("shop.csv"));
    CHECK(samples_in("shop.csv", GC_HEAP_SIZE).last < 60);
    CHECK(equal(samples_in("shop.csv", GC_HEAP_SIZE).type, "Metric"));
    CHECK(equal(samples_in("shop.csv", "System.Runtime", collections).type, "Rate"));
    CHECK(samples_in("shop.csv", "System.Runtime", "Number of Assemblies Loaded").last > 1);
    CHECK(equal(child_stdout(collector), ""));
}

LIVE_TEST(collect, writes_the_counters_of_dotnet_3_1) {
    check_runtime_counters(3);
}

LIVE_TEST(collect, writes_the_counters_of_dotnet_8) {
    check_runtime_counters(8);
}

LIVE_TEST(collect, writes_the_counters_of_dotnet_10) {
    check_runtime_counters(10);
}

LIVE_TEST(full_collect, writes_the_counters_of_dotnet_11) {
    check_runtime_counters(11);
}

LIVE_TEST(collect, defaults_are_counter_csv_each_second_with_vitals) {
    app shop = app_start((app_options){0});
    child *collector = CLRWATCH("collect", "--process-id", shop.pid);
    await_samples(collector, "counter.csv", "System.Runtime", "Allocation Rate (B / 1 sec)", 1);
    WAIT_FOR(collector, samples_in("counter.csv", HEAP).count > 0);
    WAIT_FOR(collector, samples_in("counter.csv", RSS).count > 0);
    EXPECT_CLEAN_STOP(collector);

    check_counter_csv(read_file("counter.csv"));
    CHECK(count_files("*") == 1);
}

LIVE_TEST(collect, stdout_gets_the_csv_and_nothing_else) {
    app shop = app_start((app_options){0});
    child *collector = CLRWATCH("collect", "-p", shop.pid, "-o", "-", QUICKLY);
    await_samples(collector, collector->stdout_path, GC_HEAP_SIZE, 2);
    app_exit(&shop);
    EXPECT_EXIT_SAYING(collector, DONE, "exited");

    check_counter_csv(child_stdout(collector));
    CHECK(count_files("*") == 0);
}

LIVE_TEST(collect, a_file_name_gets_the_extension_it_lacks) {
    app shop = app_start((app_options){0});
    child *collector = CLRWATCH("collect", "-p", shop.pid, "-o", "shop", QUICKLY);
    await_samples(collector, "shop.csv", RSS, 1);
    EXPECT_CLEAN_STOP(collector);
    CHECK(!exists("shop"));
}

LIVE_TEST(collect, ends_by_itself_after_the_duration) {
    app shop = app_start((app_options){0});
    EXPECT_EXIT(CLRWATCH("collect", "-p", shop.pid, "--duration", "1s", QUICKLY), DONE);
    check_counter_csv(read_file("counter.csv"));
    app_exit(&shop);
}

LIVE_TEST(collect, replaces_an_existing_file_with_a_warning) {
    app shop = app_start((app_options){0});
    // Longer than what replaces it, so that a missing truncation shows.
    write_file("shop.csv", format("%100000s", "yesterday\n"));
    child *collector = CLRWATCH("collect", "-p", shop.pid, "-o", "shop.csv", QUICKLY);
    WAIT_FOR(collector, contains(read_file("shop.csv"), "heap (B)"));
    EXPECT_CLEAN_STOP(collector);

    CHECK(said(collector, "replacing"));
    CHECK(!contains(read_file("shop.csv"), "yesterday"));
    check_counter_csv(read_file("shop.csv"));
}
