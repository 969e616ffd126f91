#include "counters/gauges.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char *collect_lines(const app *target, const char *path, const char *const *options,
                                 const char *sign) {
    size_t before = count_of(read_file(path), sign);
    child *collector = clrwatch_start(
        concat_words(WORDS("collect", "-p", target->pid, "-o", path, QUICKLY), options),
        (child_options){0});
    WAIT_FOR(collector, count_of(read_file(path), sign) >= before + 4);
    EXPECT_CLEAN_STOP(collector);
    return read_file(path);
}

static bool has_steps_near(const char *text, double per_second) {
    json_t *steps = json_where(json_parse_lines(whole_lines(text)), "name", "steps");
    size_t count = json_array_size(steps);
    return count &&
           is_near(number_member(json_array_get(steps, count - 1), "value"), per_second, 0.1);
}

LIVE_TEST(formats, jsonl_has_bare_names_and_rates_per_second) {
    app gauges = start_gauges(8);
    child *collector = CLRWATCH("collect", "-p", gauges.pid, "--format", "jsonl", "--counters",
                                "Test-Shop,clrwatch[heap]", QUICKLY);
    WAIT_FOR(collector, has_steps_near(read_file("counter.jsonl"), 10 / QUICK_SECONDS));
    WAIT_FOR(collector, contains(read_file("counter.jsonl"), "\"heap\""));
    EXPECT_CLEAN_STOP(collector);

    json_t *lines = json_parse_lines(read_file("counter.jsonl"));
    json_t *depth = json_array_get(json_where(lines, "name", "depth"), 0);
    CHECK(iso_seconds(text_member(depth, "time")) > 0);
    CHECK(number_member(depth, "pid") == gauges.process->pid);
    CHECK(equal(text_member(depth, "provider"), "Test-Shop"));
    CHECK(equal(text_member(depth, "tags"), "site:north,shaft:2"));
    CHECK(equal(text_member(depth, "unit"), "m") && number_member(depth, "value") == 1234.5);
    CHECK(
        equal(text_member(json_array_get(json_where(lines, "name", "steps"), 0), "unit"), "ft/s"));
    CHECK(equal(text_member(json_array_get(json_where(lines, "name", "heap"), 0), "unit"), "B"));
}

LIVE_TEST(formats, json_is_whole_after_the_duration) {
    app gauges = start_gauges(8);
    EXPECT_EXIT(
        CLRWATCH("collect", "-p", gauges.pid, "--format", "json", "--duration", "750ms", QUICKLY),
        DONE);
    json_t *document = json_parse(read_file("counter.json"));
    CHECK(equal(text_member(document, "TargetProcess"), "Gauges"));
    CHECK(json_array_size(json_where(json_object_get(document, "Events"), "name", "rss (B)")) > 0);
}

LIVE_TEST(formats, json_is_whole_after_the_target_exits) {
    app gauges = start_gauges(10);
    child *collector = CLRWATCH("collect", "-p", gauges.pid, "--format", "json", "--duration",
                                "01:00:00", QUICKLY);
    WAIT_FOR(collector, contains(read_file("counter.json"), "heap (B)"));
    app_exit(&gauges);
    EXPECT_EXIT(collector, DONE);
    json_t *events = json_object_get(json_parse(read_file("counter.json")), "Events");
    CHECK(json_array_size(json_where(events, "name", "heap (B)")) > 0);
}

static size_t full_rows(const char *path) {
    csv table = csv_parse(whole_lines(read_file(path)));
    size_t count = 0;
    for (size_t row = 1; row < table.rows; row++)
        count += strtod(csv_field(table, row, 2), NULL) > 40e6 &&
                 strtod(csv_field(table, row, 4), NULL) > 40e6;
    return count;
}

LIVE_TEST(formats, csv_wide_has_the_runtimes_and_the_kernels_vitals_in_one_row) {
    app shop = app_start((app_options){0});
    app_do(&shop, "hold 50");
    child *collector = CLRWATCH("collect", "-p", shop.pid, "--format", "csv-wide", "--counters",
                                "clrwatch[rss,heap.live,heap]", QUICKLY);
    WAIT_FOR(collector, full_rows(OUTPUT) >= 3);
    EXPECT_CLEAN_STOP(collector);

    CHECK(matches(read_file(OUTPUT), "^time,pid,heap,heap.live,rss$"));
    csv table = csv_parse(read_file(OUTPUT));
    CHECK_MSG(equal(csv_field(table, 1, 3), ""), "a vital with no value yet is empty");
    for (size_t row = 2; row < table.rows; row++) {
        CHECK(equal(csv_field(table, row, 1), shop.pid));
        CHECK(iso_seconds(csv_field(table, row, 0)) > iso_seconds(csv_field(table, row - 1, 0)));
    }
}

static const char *append_twice(const char *file_format, const char *path) {
    app shop = app_start((app_options){0});
    const char *const *options =
        WORDS("--format", file_format, "--append", "--counters", "clrwatch[rss]");
    const char *first = collect_lines(&shop, path, options, "\n");
    const char *both = collect_lines(&shop, path, options, "\n");
    CHECK(strncmp(both, first, strlen(first)) == 0);
    return both;
}

LIVE_TEST(formats, append_continues_csv) {
    check_counter_csv(append_twice("csv", OUTPUT));
}

LIVE_TEST(formats, append_continues_csv_wide) {
    const char *text = append_twice("csv-wide", OUTPUT);
    CHECK(count_of(text, "time,pid") == 1 && csv_parse(text).rows >= 8);
}

LIVE_TEST(formats, append_continues_jsonl) {
    CHECK(json_array_size(json_parse_lines(append_twice("jsonl", "counter.jsonl"))) >= 8);
}

LIVE_TEST(formats, append_refuses_json_and_other_columns) {
    app shop = app_start((app_options){0});
    EXPECT_EXIT_SAYING(CLRWATCH("collect", "-p", shop.pid, "--append", "--format", "json"),
                       BAD_USAGE, "jsonl");
    write_file(OUTPUT, "time,pid,rss\n");
    EXPECT_EXIT_SAYING(CLRWATCH("collect", "-p", shop.pid, "--append", "--format", "csv-wide"),
                       FAILED, "cannot append");
    CHECK(equal(read_file(OUTPUT), "time,pid,rss\n"));
}

LIVE_TEST(formats, dotnet_times_are_local_and_month_first) {
    app shop = app_start((app_options){0});
    const char *const *zone = WORDS("TZ=<+0530>-05:30");
    time_t started = time(NULL);
    child *collector = clrwatch_start(WORDS("collect", "-p", shop.pid, "--time-format", "dotnet"),
                                      (child_options){.environment = zone});
    await_samples(collector, OUTPUT, HEAP, 1);
    EXPECT_CLEAN_STOP(collector);

    struct tm parts = {0};
    const char *rest =
        strptime(csv_field(csv_parse(read_file(OUTPUT)), 1, 0), "%m/%d/%Y %H:%M:%S", &parts);
    CHECK(rest && !*rest);
    time_t written = timegm(&parts) - 19800;
    CHECK(written >= started - 1 && written <= time(NULL) + 1);
}

static bool last_gap_is_near(const char *provider, const char *name, double seconds) {
    timeline rows = timeline_in(OUTPUT, provider, name);
    return rows.count > 2 &&
           is_near(rows.seconds[rows.count - 1] - rows.seconds[rows.count - 2], seconds, 0.2);
}

LIVE_TEST(formats, the_shortest_interval_is_kept_but_by_meters) {
    app gauges = start_gauges(10);
    EXPECT_EXIT_SAYING(CLRWATCH("collect", "-p", gauges.pid, "--refresh-interval", "0.04"),
                       BAD_USAGE, "0.05");
    child *collector =
        CLRWATCH("collect", "-p", gauges.pid, "--counters",
                 "Test-Shop,Test.Shop,clrwatch[heap,rss]", "--refresh-interval", "0.05");
    WAIT_FOR(collector, last_gap_is_near(RSS, 0.05));
    WAIT_FOR(collector, last_gap_is_near(HEAP, 0.05));
    WAIT_FOR(collector, last_gap_is_near(METER_BEAT, 0.1));
    WAIT_FOR(collector, last_value("Test-Shop", "Steps (ft / 0.05 sec)") == 10);
    WAIT_FOR(collector, is_near(last_value("Test.Shop", "steps (Count / 0.05 sec)"), 5, 0.1));
    EXPECT_CLEAN_STOP(collector);
    CHECK(said(collector, "speeds up other clients"));
}

LIVE_TEST(formats, show_deltas_adds_the_change_to_plain_lines) {
    app gauges = start_gauges(8);
    child *monitor =
        CLRWATCH("monitor", "-p", gauges.pid, "--counters", "Test.Shop", "--showDeltas", QUICKLY);
    WAIT_FOR(monitor, matches(child_stdout(monitor), "beat +[0-9]+ +\\(\\+1\\)$"));
    WAIT_FOR(monitor, matches(child_stdout(monitor), "temperature \\(Cel\\) +21\\.5 +\\(\\+0\\)$"));
    EXPECT_CLEAN_STOP(monitor);
}
