#include "counters/gauges.h"

#define OTHER "other.csv"

static child *start_other(const app *gauges, const char *counters, const char *interval) {
    return CLRWATCH("collect", "-p", gauges->pid, "--counters", counters, "--refresh-interval",
                    interval, "-o", OTHER);
}

// Steps grow by 10 at each of the runtime's ticks, and the beat by 1.
static bool steps_match_beats(const char *provider, const char *beat, const char *steps) {
    timeline beats = timeline_in(OUTPUT, provider, beat);
    timeline rates = timeline_in(OUTPUT, provider, steps);
    if (beats.count < 3 || rates.count < 2)
        return false;
    double ticks = beats.values[beats.count - 1] - beats.values[beats.count - 2];
    return ticks > 1 && is_near(rates.values[rates.count - 1], 10 * ticks, 0.05);
}

static void check_event_counters(int runtime) {
    app gauges = start_gauges(runtime);
    child *other = start_other(&gauges, "EventCounters\\Test-Shop", "0.1");
    await_samples(other, OTHER, SOURCE_BEAT, 1);
    child *collector = CLRWATCH("collect", "-p", gauges.pid, "--counters", "Test-Shop",
                                "--refresh-interval", "0.5");
    WAIT_FOR(collector, steps_match_beats(SOURCE_BEAT, "Steps (ft / 0.5 sec)"));
    EXPECT_CLEAN_STOP(collector);

    await_samples(other, OTHER, SOURCE_BEAT, 10);
    EXPECT_CLEAN_STOP(other);
}

static void check_shared_meters(int runtime) {
    app gauges = start_gauges(runtime);
    child *other = start_other(&gauges, "Test.Shop", "0.1");
    await_samples(other, OTHER, METER_BEAT, 1);
    child *collector = CLRWATCH("collect", "-p", gauges.pid, "--counters", "Test.Shop,Test.Tagged",
                                "--refresh-interval", "0.5", "--maxTimeSeries", "50");
    WAIT_FOR(collector,
             said(collector, "share them on its terms: an interval of 0.1 s, at most 1000 series"));
    WAIT_FOR(collector, steps_match_beats(METER_BEAT, "steps (Count / 0.5 sec)"));
    // This has a value in only one of the other client's ticks.
    app_do(&gauges, "sell 1");
    WAIT_FOR(collector, last_value("Test.Shop", "latency (ms)[route=/pay;Percentile=50]") == 8);
    EXPECT_CLEAN_STOP(collector);
    CHECK(contains(read_file(OUTPUT), "Test.Tagged"));

    await_samples(other, OTHER, METER_BEAT, 10);
    EXPECT_CLEAN_STOP(other);
    CHECK(!contains(read_file(OTHER), "Test.Tagged"));
    CHECK(!said(other, "another tool"));

    // Nothing of either is left in the runtime, so the next client sets its own terms.
    child *next =
        CLRWATCH("collect", "-p", gauges.pid, "--counters", "Test.Shop", "-o", "next.csv", QUICKLY);
    await_samples(next, "next.csv", METER_BEAT, 1);
    EXPECT_CLEAN_STOP(next);
    CHECK(!said(next, "another tool"));
}

static void check_unshared_meters(int runtime) {
    app gauges = start_gauges(runtime);
    child *other = start_other(&gauges, "Test.Shop", "0.1");
    await_samples(other, OTHER, METER_BEAT, 1);
    child *collector =
        CLRWATCH("collect", "-p", gauges.pid, "--counters", "Test.Shop,clrwatch", QUICKLY);
    WAIT_FOR(collector, said(collector, "the runtime will not share"));
    await_samples(collector, OUTPUT, HEAP, 3);
    await_samples(other, OTHER, METER_BEAT, 10);
    EXPECT_CLEAN_STOP(collector);
    CHECK(!contains(read_file(OUTPUT), "Test.Shop"));

    await_samples(other, OTHER, METER_BEAT, 10);
    EXPECT_CLEAN_STOP(other);
    CHECK(!said(other, "another tool"));
}

LIVE_TEST(full_other_clients, a_faster_one_leaves_our_rates_right_on_dotnet_6) {
    check_event_counters(6);
}

LIVE_TEST(other_clients, a_faster_one_leaves_our_rates_right_on_dotnet_10) {
    check_event_counters(10);
}

LIVE_TEST(full_other_clients, a_faster_one_leaves_our_rates_right_on_dotnet_11) {
    check_event_counters(11);
}

LIVE_TEST(full_other_clients, a_faster_one_leaves_our_rates_right_on_dotnet_7) {
    check_event_counters(7);
}

LIVE_TEST(full_other_clients, a_faster_one_leaves_our_rates_right_on_dotnet_8) {
    check_event_counters(8);
}

LIVE_TEST(full_other_clients, a_faster_one_leaves_our_rates_right_on_dotnet_9) {
    check_event_counters(9);
}

LIVE_TEST(other_clients, meters_are_shared_on_its_terms_on_dotnet_8) {
    check_shared_meters(8);
}

LIVE_TEST(other_clients, meters_are_shared_on_its_terms_on_dotnet_10) {
    check_shared_meters(10);
}

LIVE_TEST(full_other_clients, meters_are_shared_on_its_terms_on_dotnet_11) {
    check_shared_meters(11);
}

LIVE_TEST(full_other_clients, meters_are_shared_on_its_terms_on_dotnet_9) {
    check_shared_meters(9);
}

LIVE_TEST(other_clients, meters_that_cannot_be_shared_stay_with_it_on_dotnet_6) {
    check_unshared_meters(6);
}

LIVE_TEST(full_other_clients, meters_that_cannot_be_shared_stay_with_it_on_dotnet_7) {
    check_unshared_meters(7);
}
