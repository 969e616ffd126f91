#include "counters/gauges.h"

#define ORDERS "Test.Shop", "orders ({order} / 0.2 sec)[colour=red;size=9]"

static void check_instruments(int runtime) {
    app gauges = start_gauges(runtime);
    child *collector = CLRWATCH("collect", "-p", gauges.pid, "--counters",
                                "Test.Shop,Test.Tagged,Test.Late", QUICKLY);
    await_samples(collector, OUTPUT, METER_BEAT, 1);
    app_do(&gauges, "sell 4");
    app_do(&gauges, "late");
    await_samples(collector, OUTPUT, "Test.Late", "arrived", 1);
    WAIT_FOR(collector, last_value("Test.Shop", "steps (Count / 0.2 sec)") == 10);
    await_fresh_rows(collector, METER_BEAT);
    EXPECT_CLEAN_STOP(collector);

    check_counter_csv(read_file(OUTPUT));
    check_unbroken(samples_in(OUTPUT, METER_BEAT));
    CHECK(last_value(TEMPERATURE) == 21.5);
    samples orders = samples_in(OUTPUT, ORDERS);
    CHECK(equal(orders.type, "Rate") && orders.sum > 0 && orders.last == 0);
    for (const char *const *rank = WORDS("50", "95", "99"); *rank; rank++)
        CHECK(last_value("Test.Shop", format("latency (ms)[route=/pay;Percentile=%s]", *rank)) ==
              8);
    if (runtime >= 8) {
        CHECK(last_value("Test.Shop", "queue ({job})") == -4);
        CHECK(last_value("Test.Shop", "stock") == 77);
        CHECK(last_value("Test.Tagged", "lifts[region=eu;wing=west;floor=1]") == 3);
    }
    if (runtime >= 9)
        CHECK(last_value("Test.Shop", "pressure (Pa)") == 99);
}

static void check_limits(int runtime) {
    app gauges = start_gauges(runtime);
    child *collector =
        CLRWATCH("collect", "-p", gauges.pid, "--counters", "Test.Bulk,Test.Shop[beat]",
                 "--maxTimeSeries", "20", "--maxHistograms", "2", QUICKLY);
    await_samples(collector, OUTPUT, METER_BEAT, 1);
    app_do(&gauges, "histograms 3");
    WAIT_FOR(collector, said(collector, "limit of 2 histograms.*--maxHistograms"));
    app_do(&gauges, "series 30");
    WAIT_FOR(collector, said(collector, "limit of 20 series.*--maxTimeSeries"));
    await_fresh_rows(collector, METER_BEAT);
    EXPECT_CLEAN_STOP(collector);

    CHECK(count_of(read_file(OUTPUT), "Percentile=50") == 2);
    CHECK(count_of(child_stderr(collector), "has reached its limit") == 2);
}

LIVE_TEST(meters, every_instrument_gives_its_value_on_dotnet_6) {
    check_instruments(6);
}

LIVE_TEST(meters, every_instrument_gives_its_value_on_dotnet_8) {
    check_instruments(8);
}

LIVE_TEST(meters, every_instrument_gives_its_value_on_dotnet_10) {
    check_instruments(10);
}

LIVE_TEST(meters, every_instrument_gives_its_value_on_dotnet_11) {
    check_instruments(11);
}

LIVE_TEST(full_meters, every_instrument_gives_its_value_on_dotnet_7) {
    check_instruments(7);
}

LIVE_TEST(full_meters, every_instrument_gives_its_value_on_dotnet_9) {
    check_instruments(9);
}

LIVE_TEST(meters, each_limit_is_said_once_on_dotnet_6) {
    check_limits(6);
}

LIVE_TEST(meters, each_limit_is_said_once_on_dotnet_10) {
    check_limits(10);
}

LIVE_TEST(full_meters, each_limit_is_said_once_on_dotnet_11) {
    check_limits(11);
}

LIVE_TEST(full_meters, each_limit_is_said_once_on_dotnet_7) {
    check_limits(7);
}

LIVE_TEST(full_meters, each_limit_is_said_once_on_dotnet_8) {
    check_limits(8);
}

LIVE_TEST(full_meters, each_limit_is_said_once_on_dotnet_9) {
    check_limits(9);
}
