#include "counters/value_history.h"

#include "base/clock.h"
#include "support/expect.h"
#include "support/seeded.h"

#include <criterion/criterion.h>

enum {
    POINTS = 256,
    DAY_S = 86400
};

Test(value_history, a_day_stays_bounded_and_keeps_every_peak_where_it_was) {
    seeded random = {7};
    value_history values = {0};
    double sum = 0;
    for (int64_t second = 0; second < DAY_S; second++) {
        double value =
            second % 20000 == 777 ? 5000.0 + (double)second : (double)seeded_below(&random, 100);
        sum += value;
        value_history_add(&values, POINTS, second * NS_PER_S, value);
        cr_assert_leq(values.count, POINTS);
    }
    for (int64_t second = 777; second < DAY_S; second += 20000)
        expect_near(value_history_between(&values, second * NS_PER_S, (second + 1) * NS_PER_S).most,
                    5000 + second);
    history_point all = value_history_between(&values, 0, INT64_MAX);
    cr_expect_eq(all.count, DAY_S);
    cr_expect_float_eq(all.mean, sum / DAY_S, 0.1);
    for (size_t i = 1; i < values.count; i++)
        cr_assert_lt(values.items[i - 1].last_ns, values.items[i].first_ns);
    value_history_free(&values);
}

Test(value_history, thins_out_with_age_but_never_into_one_lump) {
    value_history values = {0};
    for (int64_t second = 0; second < DAY_S; second++)
        value_history_add(&values, POINTS, second * NS_PER_S, 1);
    cr_expect_eq(values.items[values.count - 5].count, 1);
    cr_expect_gt(values.items[0].count, 100);
    for (size_t i = 0; i < values.count; i++)
        cr_expect_lt(values.items[i].count, DAY_S / 20);
    value_history_free(&values);
}

Test(value_history, takes_equal_and_backward_times_and_huge_values) {
    value_history values = {0};
    for (int i = 0; i < 1000; i++)
        value_history_add(&values, VALUE_HISTORY_MIN_POINTS, i % 2 ? 5 : 9, i % 2 ? 1e300 : -1e300);
    cr_expect_leq(values.count, VALUE_HISTORY_MIN_POINTS);
    cr_expect_eq(value_history_between(&values, 9, 10).count, 1000);
    cr_expect_eq(value_history_latest(&values), 1e300);
    cr_expect_null(value_history_at(&values, 8));
    value_history_free(&values);
}
