// Cultures, names and values that have broken other tools.
#include "counters/gauges.h"

static double shortest_gap(timeline rows) {
    double shortest = 1e9;
    for (size_t i = 1; i < rows.count; i++)
        if (rows.seconds[i] - rows.seconds[i - 1] < shortest)
            shortest = rows.seconds[i] - rows.seconds[i - 1];
    return shortest;
}

// A German runtime would read an interval of "0.5" as 5.
static void check_german(int runtime) {
    app gauges = app_start(
        (app_options){.name = "Gauges", .runtime = runtime, .arguments = WORDS("german")});
    child *collector = clrwatch_start(WORDS("collect", "-p", gauges.pid, "--counters",
                                            "Test.Shop,Test-Shop", "--refresh-interval", "0.5"),
                                      (child_options){.environment = WORDS("LC_ALL=de_DE.UTF-8")});
    WAIT_FOR(collector, shortest_gap(timeline_in(OUTPUT, SOURCE_BEAT)) < 0.75);
    WAIT_FOR(collector, shortest_gap(timeline_in(OUTPUT, METER_BEAT)) < 0.75);
    app_do(&gauges, "sell 1");
    WAIT_FOR(collector, last_value("Test.Shop", "latency (ms)[route=/pay;Percentile=95]") == 8);
    WAIT_FOR(collector, last_value("Test.Shop", "steps (Count / 0.5 sec)") == 10);
    EXPECT_CLEAN_STOP(collector);

    check_counter_csv(read_file(OUTPUT));
    CHECK(last_value(TEMPERATURE) == 21.5);
    CHECK(last_value(SOURCE_DEPTH) == 1234.5);
}

static const char *collect_awkward(const char *counters, const char *file_format) {
    app gauges = start_gauges(8);
    child *collector = CLRWATCH("collect", "-p", gauges.pid, "--counters", counters, "--format",
                                file_format, "-o", "-", QUICKLY);
    WAIT_FOR(collector, count_of(child_stdout(collector), "=1+1") >= 3);
    EXPECT_CLEAN_STOP(collector);
    const char *text = child_stdout(collector);
    CHECK(!contains(text, "\x1b"));
    CHECK_MSG(!matches(text, "nan|NaN|inf"), "what has no finite value has no row");
    return text;
}

LIVE_TEST(awkward, a_meters_text_stays_text_in_csv) {
    write_file(OUTPUT, collect_awkward("Test-Awkward", "csv"));
    check_counter_csv(read_file(OUTPUT));
    CHECK(last_value("Test-Awkward", "tagged[k=a;b=\"c\"]") == 1);
    CHECK(last_value("Test-Awkward", "'=1+1") == 2);
    CHECK(last_value("Test-Awkward", "red\\x1b[31m") == 3);
}

LIVE_TEST(awkward, an_event_counters_text_stays_text_in_csv) {
    write_file(OUTPUT, collect_awkward("EventCounters\\Test-Awkward,clrwatch[heap]", "csv"));
    check_counter_csv(read_file(OUTPUT));
    CHECK(last_value("Test-Awkward", "'=1+1") == 11);
    CHECK(last_value("Test-Awkward", "red\\x1b[31m") == 12);
    // A negative number is no formula, and another provider's heap size is not the vital.
    CHECK(last_value("Test-Awkward", "gc-heap-size") == -13);
    samples heap = samples_in(OUTPUT, HEAP);
    CHECK(heap.count > 0);
    for (size_t i = 0; i < heap.count; i++)
        CHECK(heap.values[i] > 0);
}

static void check_exact_texts(const json_t *events) {
    json_t *tagged = json_array_get(json_where(events, "name", "tagged"), 0);
    CHECK(equal(text_member(tagged, "tags"), "k=a,b=\"c\""));
    CHECK(number_member(json_array_get(json_where(events, "name", "=1+1"), 0), "value") == 2);
    CHECK(number_member(json_array_get(json_where(events, "name", "red\x1b[31m"), 0), "value") ==
          3);
}

LIVE_TEST(awkward, jsonl_keeps_texts_exactly) {
    check_exact_texts(json_parse_lines(collect_awkward("Test-Awkward", "jsonl")));
}

LIVE_TEST(awkward, json_keeps_texts_exactly) {
    check_exact_texts(
        json_object_get(json_parse(collect_awkward("Test-Awkward", "json")), "Events"));
}

LIVE_TEST(awkward, a_german_target_keeps_half_a_second_on_dotnet_6) {
    check_german(6);
}

LIVE_TEST(awkward, a_german_target_keeps_half_a_second_on_dotnet_10) {
    check_german(10);
}

LIVE_TEST(full_awkward, a_german_target_keeps_half_a_second_on_dotnet_11) {
    check_german(11);
}

LIVE_TEST(full_awkward, a_german_target_keeps_half_a_second_on_dotnet_7) {
    check_german(7);
}

LIVE_TEST(full_awkward, a_german_target_keeps_half_a_second_on_dotnet_8) {
    check_german(8);
}

LIVE_TEST(full_awkward, a_german_target_keeps_half_a_second_on_dotnet_9) {
    check_german(9);
}
