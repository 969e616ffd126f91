#include "counters/resampler.h"

#include "base/memory.h"
#include "support/expect.h"

static const series increase = {.kind = SERIES_INCREASE};

Test(resampler, keeps_our_pace_and_rate_under_any_shorter_interval) {
    const double ticks_s[] = {0.01, 0.1, 0.3, 0.7, 1};
    for (size_t i = 0; i < ARRAY_LEN(ticks_s); i++) {
        resampler pace = {.interval_s = 1};
        int samples = 0;
        for (int count = (int)round(210 / ticks_s[i]); count; count--) {
            sample tick = {.series = &increase, .value = 50 * ticks_s[i], .span_s = ticks_s[i]};
            if (resampler_add(&pace, &tick, 1)) {
                samples++;
                expect_near(sample_per_interval(&tick, 1), 50);
            }
        }
        cr_expect(abs(samples - 210) <= 1, "%d samples at %g s", samples, ticks_s[i]);
        resampler_free(&pace);
    }
}

Test(resampler, neither_a_doubled_tick_nor_a_freeze_doubles_a_sample) {
    const double spans_s[] = {0.999, 0.002, 0.998, 6.2, 0.002, 0.8, 1};
    const bool completes[] = {true, false, true, true, false, true, true};
    resampler pace = {.interval_s = 1};
    for (size_t i = 0; i < ARRAY_LEN(spans_s); i++) {
        sample tick = {.series = &increase, .value = 10 * spans_s[i], .span_s = spans_s[i]};
        cr_expect_eq(resampler_add(&pace, &tick, 1), completes[i], "tick %zu", i);
        expect_near(sample_per_second(&tick), 10);
    }
    resampler_free(&pace);
}

Test(resampler, at_our_own_pace_a_stall_loses_neither_a_tick_nor_a_count) {
    const double spans_s[] = {1, 3.7, 0.3, 0.002, 0.998};
    resampler pace = {.interval_s = 1};
    double total = 0;
    int samples = 0;
    for (size_t i = 0; i < ARRAY_LEN(spans_s); i++) {
        sample tick = {
            .series = &increase, .value = 100, .span_s = spans_s[i], .at_our_pace = true};
        if (resampler_add(&pace, &tick, 1)) {
            total += sample_per_interval(&tick, 1);
            samples++;
        }
    }
    cr_expect(samples == 4 && total == 500);
    resampler_free(&pace);
}

Test(resampler, a_polled_level_is_its_last_value_and_a_mean_is_weighted) {
    const series levels[] = {{.id = 0}, {.id = 1}};
    resampler pace = {.interval_s = 1};
    sample ticks[] = {{.series = &levels[0], .value = 10, .span_s = 0.5},
                      {.series = &levels[0], .value = 30, .span_s = 0.5},
                      {.series = &levels[1], .value = 10, .span_s = 0.5},
                      {.series = &levels[1], .value = 30, .span_s = 0.5}};
    const double weights[] = {1, 1, 3, 1};
    for (size_t i = 0; i < ARRAY_LEN(ticks); i++)
        cr_expect_eq(resampler_add(&pace, &ticks[i], weights[i]), i % 2 == 1);
    expect_near(ticks[1].value, 30);
    expect_near(ticks[3].value, 15);
    resampler_free(&pace);
}

Test(series, the_table_refuses_what_is_past_its_limits) {
    series_table *table = series_table_new();
    char tags[SERIES_MAX_TEXT + 1] = {0};
    const series *first = series_intern(table, &(series){.source = SOURCE_METER, .name = "a"});
    cr_expect(first->id == VITAL_COUNT && !series_table_has_refused(table));
    cr_expect_eq(series_intern(table, &(series){.source = SOURCE_METER, .name = "a", .tags = ""}),
                 first);
    memset(tags, 'x', SERIES_MAX_TEXT);
    cr_expect_null(
        series_intern(table, &(series){.source = SOURCE_METER, .name = "a", .tags = tags}));
    cr_expect(series_table_has_refused(table));
    series_table_free(table);
}
