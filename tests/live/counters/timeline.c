#include "counters/timeline.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "support/arena.h"

double iso_seconds(const char *time) {
    struct tm parts = {0};
    const char *fraction = strptime(time, "%Y-%m-%dT%H:%M:%S", &parts);
    CHECK_MSG(fraction && *fraction == '.', "'%s' is no time", time);
    return (double)timegm(&parts) + strtod(fraction, NULL);
}

timeline timeline_in(const char *path, const char *provider, const char *name) {
    csv table = csv_parse(whole_lines(read_file(path)));
    timeline found = {.seconds = arena_alloc(table.rows * sizeof(double)),
                      .values = arena_alloc(table.rows * sizeof(double))};
    for (size_t row = 1; row < table.rows; row++) {
        if (!equal(csv_field(table, row, 1), provider) || !equal(csv_field(table, row, 2), name))
            continue;
        found.seconds[found.count] = iso_seconds(csv_field(table, row, 0));
        found.values[found.count++] = strtod(csv_field(table, row, 4), NULL);
    }
    return found;
}

double timeline_total(timeline rate, size_t first, double per_seconds) {
    CHECK(first > 0);
    double total = 0;
    for (size_t i = first; i < rate.count; i++)
        total += rate.values[i] * (rate.seconds[i] - rate.seconds[i - 1]) / per_seconds;
    return total;
}

void check_unbroken(samples beats) {
    CHECK(beats.count > 1);
    for (size_t i = 1; i < beats.count; i++)
        CHECK_MSG(beats.values[i] == beats.values[i - 1] + 1, "beat %g follows beat %g",
                  beats.values[i], beats.values[i - 1]);
}

double last_value(const char *provider, const char *name) {
    samples found = samples_in(OUTPUT, provider, name);
    return found.count ? found.last : NAN;
}

static bool has_two_rows_after(timeline rows, double seconds) {
    return rows.count > 1 && rows.seconds[rows.count - 2] > seconds;
}

void await_fresh_rows(child *collector, const char *provider, const char *name) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double seconds = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
    WAIT_FOR(collector, has_two_rows_after(timeline_in(OUTPUT, provider, name), seconds));
}

bool is_near(double value, double expected, double share) {
    return fabs(value - expected) <= fabs(expected) * share;
}
