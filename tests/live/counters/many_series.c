#include "counters/gauges.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    TICKS = 4
};

static double peak_bytes(const child *process) {
    const char *line = line_matching(read_file(format("/proc/%d/status", process->pid)), "^VmHWM:");
    return strtod(line + strlen("VmHWM:"), NULL) * 1024;
}

// Each row holds the number of its tick. The stop may cut the last tick short.
static void check_whole_ticks(const char *text, size_t series) {
    csv table = csv_parse(text);
    CHECK(table.rows > TICKS * series);
    double first_tick = strtod(csv_field(table, 1, 4), NULL);
    size_t sum_of_tags = 0;
    for (size_t row = 0; row < TICKS * series; row++) {
        size_t tick = row / series;
        CHECK_MSG(strtod(csv_field(table, row + 1, 4), NULL) == first_tick + (double)tick,
                  "a sample is lost or doubled before row %zu", row + 2);
        sum_of_tags += strtoul(csv_field(table, row + 1, 2) + strlen("cell[n="), NULL, 10);
    }
    CHECK(sum_of_tags == TICKS * series * (series - 1) / 2);
}

// Returns our peak memory.
static double collect_series(int runtime, size_t series) {
    app gauges = start_gauges(runtime);
    app_do(&gauges, format("series %zu", series));
    const char *path = format("%zu.csv", series);
    // Freed memory that the sanitizer holds back would count as ours.
    const char *sanitizer =
        format("ASAN_OPTIONS=exitcode=%d:quarantine_size_mb=0", SANITIZER_EXIT_CODE);
    child *collector = clrwatch_start(WORDS("collect", "-p", gauges.pid, "--counters", "Test.Bulk",
                                            "--maxTimeSeries", "5000", "-o", path),
                                      (child_options){.environment = WORDS(sanitizer)});
    WAIT_FOR(collector, count_of(read_file(path), "\n") > TICKS * series);
    double peak = peak_bytes(collector);
    EXPECT_CLEAN_STOP(collector);
    CHECK(!said(collector, "dropped|limit|left out"));
    check_whole_ticks(read_file(path), series);
    return peak;
}

static void check_many_series(int runtime) {
    double few = collect_series(runtime, 500);
    double many = collect_series(runtime, 5000);
    CHECK_MSG(many - few < 4500 * 4096, "%g bytes for 500 series, but %g for 5,000", few, many);
}

LIVE_TEST(full_many_series, five_thousand_lose_no_sample_on_dotnet_10) {
    check_many_series(10);
}

LIVE_TEST(full_many_series, five_thousand_lose_no_sample_on_dotnet_11) {
    check_many_series(11);
}

LIVE_TEST(full_many_series, five_thousand_lose_no_sample_on_dotnet_6) {
    check_many_series(6);
}

LIVE_TEST(full_many_series, five_thousand_lose_no_sample_on_dotnet_8) {
    check_many_series(8);
}

LIVE_TEST(many_series, a_reader_far_behind_costs_whole_intervals_and_exit_code_1) {
    app gauges = start_gauges(8);
    app_do(&gauges, "series 5000");
    CHECK(mkfifo("rows", 0600) == 0);
    int unread = open("rows", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    child *collector = CLRWATCH("collect", "-p", gauges.pid, "-o", "rows", "--counters",
                                "Test.Bulk", "--maxTimeSeries", "6000", QUICKLY);
    WAIT_FOR(collector, said(collector, "4 MiB behind"));
    app_exit(&gauges);
    WAIT_FOR(collector, said(collector, "intervals were dropped"));
    child_signal(collector, SIGTERM);
    EXPECT_EXIT(collector, FAILED);
    close(unread);
}
