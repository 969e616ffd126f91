#include "analysis/axis.h"

#include "base/memory.h"
#include "support/expect.h"
#include "support/seeded.h"

#define NEW_YEAR_MS INT64_C(1767225600000)

static void expect_labels(value_axis axis, const char *wanted) {
    buffer labels = {0};
    for (size_t i = 0; i <= axis.steps; i++)
        buffer_printf(&labels, "%s%s", i ? "|" : "", axis_label(&axis, i).text);
    expect_text(buffer_text(&labels), wanted);
    buffer_free(&labels);
}

static void expect_times(int64_t from_s, int64_t to_s, const char *wanted) {
    time_axis axis = axis_of_time(NEW_YEAR_MS + from_s * 1000, NEW_YEAR_MS + to_s * 1000, 4);
    buffer labels = {0};
    for (size_t i = 0; i < axis.count; i++)
        buffer_printf(&labels, "%s%s", i ? "|" : "", axis_time_label(&axis, i).text);
    expect_text(buffer_text(&labels), wanted);
    buffer_free(&labels);
}

Test(axis, has_round_ticks_in_one_unit) {
    expect_labels(axis_of_values(AXIS_SIZE, 0, 730e6, 4), "0|200 MB|400 MB|600 MB|800 MB");
    expect_labels(axis_of_values(AXIS_SIZE, 0, 1.2e9, 4), "0|0.5 GB|1.0 GB|1.5 GB");
    expect_labels(axis_of_values(AXIS_SIZE_RATE, 0, 19e6, 2), "0|10 MB/s|20 MB/s");
    expect_labels(axis_of_values(AXIS_PERCENT, 0, 97, 4), "0|25%|50%|75%|100%");
    expect_labels(axis_of_values(AXIS_COUNT, 0, 9, 4), "0|5|10");
    expect_labels(axis_of_values(AXIS_COUNT, -900, 1800, 4), "-1,000|0|1,000|2,000");
}

Test(axis, tells_apart_large_values_that_barely_differ) {
    expect_labels(axis_of_values(AXIS_SIZE, 274.11e9, 274.19e9, 2),
                  "274.10 GB|274.15 GB|274.20 GB");
}

Test(axis, gives_a_constant_room) {
    expect_labels(axis_of_values(AXIS_COUNT, 0, 0, 4), "0|1");
    expect_labels(axis_of_values(AXIS_PERCENT, 0, 0, 4), "0|0.5%|1%");
}

Test(axis, is_sound_for_any_values) {
    const double odd[] = {0, NAN, INFINITY, -INFINITY, 1e308, -1e308, 5e-324, 1e18, -1, 0.3};
    seeded random = {1};
    for (int round = 0; round < 5000; round++) {
        double ends[2];
        for (int i = 0; i < 2; i++)
            ends[i] = seeded_below(&random, 3) ? pow(1.37, (double)seeded_below(&random, 120))
                                               : odd[seeded_below(&random, ARRAY_LEN(odd))];
        size_t max_steps = 2 + seeded_below(&random, 8);
        value_axis axis = axis_of_values((axis_unit)(round % 4), ends[0], ends[1], max_steps);
        double share = axis_share(&axis, ends[1]);
        bool sound = axis.steps >= 1 && axis.steps <= max_steps && axis.low < axis.high &&
                     isfinite(axis.high - axis.low) && share >= 0 && share <= 1;
        if (ends[0] >= 0 && ends[0] <= ends[1] && ends[1] < 1e18)
            sound &= axis.low <= ends[0] * (1 + 1e-12) && axis.high >= ends[1] * (1 - 1e-12);
        if (!sound)
            cr_assert_fail("%g to %g gave %g to %g", ends[0], ends[1], axis.low, axis.high);
    }
}

Test(axis, has_round_times) {
    expect_times(3, 33, "00:00:10|00:00:20|00:00:30");
    expect_times(100, 3700, "00:15|00:30|00:45|01:00");
    expect_times(50000, 130000, "18:00|Jan 2|06:00|12:00");
    expect_times(1, 10 * 86400, "Jan 8");
    expect_times(9, 3, "");
}

Test(axis, keeps_times_within_the_calendar) {
    time_axis axis = axis_of_time(INT64_MIN, INT64_MAX, 8);
    cr_expect(axis.count >= 4 && axis.count <= 8);
    expect_text(axis_time_label(&axis, 0).text, "Jan 1");
}
