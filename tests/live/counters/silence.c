// Targets and providers that say nothing.
#include "counters/gauges.h"

static void check_times_rise(timeline rows) {
    for (size_t i = 1; i < rows.count; i++)
        CHECK_MSG(rows.seconds[i] > rows.seconds[i - 1], "row %zu is doubled", i + 1);
}

static double span_from(timeline rows, size_t first) {
    return rows.count > first ? rows.seconds[rows.count - 1] - rows.seconds[first] : 0;
}

// Rows that made up for the freeze would outnumber the intervals outside it.
static void check_no_burst(timeline rows, double frozen_seconds) {
    check_times_rise(rows);
    double intervals = (span_from(rows, 0) - frozen_seconds) / QUICK_SECONDS;
    CHECK_MSG((double)rows.count < intervals + 5, "%zu rows in %g intervals", rows.count,
              intervals);
}

// Memory would give the heap's size during the freeze.
static void check_freeze(int runtime) {
    app gauges = start_gauges(runtime);
    child *collector = CLRWATCH("collect", "-p", gauges.pid, BY_RUNTIME, "--counters",
                                "Test.Shop,Test-Shop,clrwatch", QUICKLY);
    await_samples(collector, OUTPUT, METER_BEAT, 2);
    await_samples(collector, OUTPUT, SOURCE_BEAT, 1);

    app_freeze(&gauges);
    await_fresh_rows(collector, RSS);
    size_t first = samples_in(OUTPUT, RSS).count;
    WAIT_FOR(collector, span_from(timeline_in(OUTPUT, RSS), first) >= 5);
    child_signal(gauges.process, SIGCONT);
    await_fresh_rows(collector, METER_BEAT);
    await_fresh_rows(collector, SOURCE_BEAT);
    await_fresh_rows(collector, HEAP);
    EXPECT_CLEAN_STOP(collector);

    check_times_rise(timeline_in(OUTPUT, RSS));
    check_no_burst(timeline_in(OUTPUT, HEAP), 5);
    check_no_burst(timeline_in(OUTPUT, METER_BEAT), 5);
    check_no_burst(timeline_in(OUTPUT, SOURCE_BEAT), 5);
}

LIVE_TEST(silence, a_provider_that_never_reports_is_named_once) {
    app gauges = start_gauges(8);
    child *collector = CLRWATCH("collect", "-p", gauges.pid, "--counters",
                                "Test-Shoop,Test.Shop[beat,baet]", QUICKLY);
    WAIT_FOR(collector, said(collector, "warning: Test-Shoop has not reported in three intervals"));
    WAIT_FOR(collector, said(collector, "warning: Test.Shop\\[baet] has not reported"));
    await_samples(collector, OUTPUT, METER_BEAT, 5);
    EXPECT_CLEAN_STOP(collector);
    CHECK(count_of(child_stderr(collector), "Test-Shoop") == 1);
}

// A late tick is followed by a short one, to get back in step.
LIVE_TEST(silence, short_freezes_lose_no_sample_of_a_meter) {
    app gauges = start_gauges(10);
    child *collector =
        CLRWATCH("collect", "-p", gauges.pid, "--counters", "Test.Shop,clrwatch[rss]", QUICKLY);
    for (int i = 0; i < 4; i++) {
        await_samples(collector, OUTPUT, METER_BEAT, 2);
        app_freeze(&gauges);
        await_samples(collector, OUTPUT, RSS, 2);
        child_signal(gauges.process, SIGCONT);
    }
    await_samples(collector, OUTPUT, METER_BEAT, 2);
    EXPECT_CLEAN_STOP(collector);
    check_unbroken(samples_in(OUTPUT, METER_BEAT));
}

LIVE_TEST(silence, a_freeze_of_five_seconds_doubles_no_row_on_dotnet_8) {
    check_freeze(8);
}

LIVE_TEST(full_silence, a_freeze_of_five_seconds_doubles_no_row_on_dotnet_6) {
    check_freeze(6);
}

LIVE_TEST(full_silence, a_freeze_of_five_seconds_doubles_no_row_on_dotnet_10) {
    check_freeze(10);
}

LIVE_TEST(full_silence, a_freeze_of_five_seconds_doubles_no_row_on_dotnet_11) {
    check_freeze(11);
}

LIVE_TEST(silence, a_stall_loses_nothing_from_the_sum_of_a_rate) {
    app gauges = start_gauges(8);
    child *collector =
        CLRWATCH("collect", "-p", gauges.pid, "--counters", "Test.Shop,clrwatch[rss]", QUICKLY);
    const char *orders = "orders ({order} / 0.2 sec)[colour=red;size=9]";
    await_samples(collector, OUTPUT, METER_BEAT, 1);
    app_do(&gauges, "sell 100");
    app_freeze(&gauges);
    await_samples(collector, OUTPUT, RSS, 4);
    child_signal(gauges.process, SIGCONT);
    await_fresh_rows(collector, METER_BEAT);
    EXPECT_CLEAN_STOP(collector);
    CHECK(samples_in(OUTPUT, "Test.Shop", orders).sum == 100);
}

LIVE_TEST(silence, a_callback_that_throws_is_reported_once) {
    app gauges = start_gauges(8);
    app_do(&gauges, "break");
    child *collector = CLRWATCH("collect", "-p", gauges.pid, "--counters", "Test.Shop", QUICKLY);
    WAIT_FOR(collector, said(collector, "no sensor"));
    await_samples(collector, OUTPUT, METER_BEAT, 3);
    EXPECT_CLEAN_STOP(collector);
    CHECK(count_of(child_stderr(collector), "no sensor") == 1);
}

LIVE_TEST(silence, a_slower_shared_session_is_not_taken_for_silence) {
    app gauges = start_gauges(8);
    child *other = CLRWATCH("collect", "-p", gauges.pid, "--counters", "Test.Shop",
                            "--refresh-interval", "4", "-o", "other.csv");
    await_samples(other, "other.csv", METER_BEAT, 1);
    child *collector = CLRWATCH("collect", "-p", gauges.pid, "--counters", "Test.Shop", QUICKLY);
    await_samples(collector, OUTPUT, METER_BEAT, 1);
    EXPECT_CLEAN_STOP(collector);
    EXPECT_CLEAN_STOP(other);
    CHECK(!said(collector, "has not reported"));
}

LIVE_TEST(silence, without_meters_dotnet_10_gives_its_event_counters) {
    copy_tree(dependency("apps/Shop"), "shop");
    write_file("shop/Shop.runtimeconfig.json",
               "{\"runtimeOptions\": {\"framework\": {\"name\": \"Microsoft.NETCore.App\", "
               "\"version\": \"10.0.0\"},"
               "\"configProperties\": {\"System.Globalization.Invariant\": true,"
               "\"System.Diagnostics.Metrics.Meter.IsSupported\": false}}}");
    child *collector = CLRWATCH("collect", QUICKLY, "--", dependency("runtimes/10/dotnet"),
                                "shop/Shop.dll", "healthy");
    await_samples(collector, OUTPUT, GC_HEAP_SIZE, 1);
    EXPECT_CLEAN_STOP(collector);
}
