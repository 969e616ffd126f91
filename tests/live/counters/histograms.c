/* A histogram's count and sum, and rules in units of time. */
#include "counters/gauges.h"
#include "rules/watching.h"
#include "serve/serving.h"
#include "view/screen.h"

#include <math.h>
#include <unistd.h>

#define DURATION "http.server.request.duration"

static double total_in(const char *jsonl, const char *name) {
    json_t *rows = json_where(json_parse_lines(jsonl), "name", name);
    double total = 0;
    for (size_t i = 0; i < json_array_size(rows); i++)
        total += number_member(json_array_get(rows, i), "increase");
    return total;
}

static void check_requests(int runtime) {
    app web = app_start((app_options){.name = "Web", .runtime = runtime});
    child *collector = CLRWATCH("collect", "-p", web.pid, "--counters",
                                "Microsoft.AspNetCore.Hosting,clrwatch[heap]", "--format", "jsonl",
                                "-o", "-", "--record", "run.clrw", QUICKLY);
    WAIT_FOR(collector, contains(child_stdout(collector), "\"heap\""));
    app_do(&web, "get 137");
    WAIT_FOR(collector, total_in(child_stdout(collector), DURATION ".count") >= 137);
    EXPECT_CLEAN_STOP(collector);
    const char *live = child_stdout(collector);
    CHECK(total_in(live, DURATION ".count") == 137 && total_in(live, DURATION ".sum") > 0);

    const char *stored = PEEK("export", "run.clrw", "--format", "jsonl", "-o", "-");
    CHECK(total_in(stored, DURATION ".count") == 137);
    CHECK(total_in(stored, DURATION ".sum") == total_in(live, DURATION ".sum"));
    for (const char *const *name = WORDS("csv", "json"); *name; name++) {
        const char *rows = PEEK("export", "run.clrw", "--format", *name, "-o", "-");
        CHECK(contains(rows, "Percentile=95") && !matches(rows, "duration\\.(count|sum)"));
    }
}

LIVE_TEST(histograms, count_every_request_also_in_a_recording_on_dotnet_8) {
    check_requests(8);
}

LIVE_TEST(full_histograms, count_every_request_also_in_a_recording_on_dotnet_10_and_11) {
    check_requests(10);
    unlink("run.clrw");
    check_requests(11);
}

static void check_summary(int runtime) {
    app gauges = start_gauges(runtime);
    service server = SERVE("-p", gauges.pid, "--counters", "Test.Shop");
    WAIT_FOR(server.process, value_of(server, "dotnet_test_shop_beat", &gauges) > 0);
    int sold = 0;
    WAIT_FOR(server.process,
             (app_do(&gauges, "sell 1"), ++sold >= 5 && contains(scrape(server), "quantile")));
    double beat = value_of(server, "dotnet_test_shop_beat", &gauges);
    WAIT_FOR(server.process, value_of(server, "dotnet_test_shop_beat", &gauges) > beat + 2 &&
                                 value_in(scrape(server), "dotnet_test_shop_orders_total",
                                          gauges.pid, ",colour=\"red\",size=\"9\"") == sold);
    const char *metrics = scrape(server);
    double count =
        value_in(metrics, "dotnet_test_shop_latency_seconds_count", gauges.pid, ",route=\"/pay\"");
    double sum =
        value_in(metrics, "dotnet_test_shop_latency_seconds_sum", gauges.pid, ",route=\"/pay\"");
    CHECK_MSG(runtime < 8 ? isnan(count) && isnan(sum)
                          : count == sold && fabs(sum - 0.008 * sold) < 1e-9,
              "%s", metrics);
    check_with_promtool(metrics);
    EXPECT_CLEAN_STOP(server.process);
}

LIVE_TEST(histograms, are_served_as_summaries_with_totals) {
    check_summary(10);
}

LIVE_TEST(histograms, have_no_totals_on_dotnet_6) {
    check_summary(6);
}

LIVE_TEST(full_histograms, have_totals_from_dotnet_8_and_none_on_7) {
    check_summary(7);
    check_summary(8);
    check_summary(9);
    check_summary(11);
}

LIVE_TEST(histograms, show_their_totals_in_the_view) {
    app gauges = start_gauges(8);
    tmux_start_clrwatch(
        100, 30,
        WORDS("monitor", "-p", gauges.pid, "--counters", "Test.Shop[latency,beat]", QUICKLY));
    WAIT_UNTIL(on_screen("Running$"));
    press_for("2", "beat +[0-9]");
    for (int i = 0; i < 3; i++)
        app_do(&gauges, "sell 1");
    WAIT_UNTIL(on_screen("latency.count *\n.*\n.*\n +/pay +3 ") &&
               on_screen("latency.sum \\(ms\\) *\n.*\n.*\n +/pay +24 "));
    quit_view();
}

LIVE_TEST(histograms, a_rule_in_another_unit_of_time_fires) {
    app gauges = start_gauges(8);
    child *watcher = WATCH(gauges, "--fail-when", "Test.Shop[latency] > 0.009s", "--fail-when",
                           "Test.Shop[latency].p50 > 7000us");
    WAIT_FOR(watcher, (app_do(&gauges, "sell 1"), count_events(watcher, "fired")));
    EXPECT_EXIT(watcher, GATE_FIRED);
    json_t *fired = await_event(watcher, "fired", 0);
    CHECK(number_member(fired, "threshold") == 7 && count_events(watcher, "fired") == 1);
}

LIVE_TEST(histograms, a_time_is_refused_on_an_instrument_that_is_none) {
    app gauges = start_gauges(8);
    EXPECT_EXIT_SAYING(WATCH(gauges, "--dump-when", "Test.Shop[temperature] > 5ms"), NO_CAPTURE,
                       "its unit is Cel");
    EXPECT_EXIT_SAYING(WATCH(gauges, "--fail-when", "Test.Shop[beat] > 5ms"), FAILED,
                       "it has no unit");
}
