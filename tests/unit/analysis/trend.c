#include "analysis/trend.h"

#include "base/clock.h"
#include "support/seeded.h"

#include <criterion/criterion.h>
#include <math.h>

/* Shapes over a run from 0 to 1, each growing by about 100. */
static double slope(double at) {
    return 100 * at;
}
static double stairs(double at) {
    return 20 * floor(at * 5 + 0.5);
}
static double slope_under_teeth(double at) {
    return 100 * at + 80 * fmod(at * 6, 1);
}
static double slope_after_warm_up(double at) {
    return 1000 * fmin(at * 8, 1) + 100 * at;
}
static double late_slope(double at) {
    return 250 * fmax(at - 0.6, 0);
}
static double teeth(double at) {
    return 100 * fmod(at * 4.3, 1);
}
static double long_teeth(double at) {
    return 100 * fmod(at * 1.5, 1);
}
static double jump(double at) {
    return at > 0.5 ? 100 : 0;
}
static double spike(double at) {
    return at > 0.5 && at < 0.6 ? 100 : 0;
}
static double fill(double at) {
    return 100 * fmin(at * 3, 1);
}
static double long_fill(double at) {
    return 100 * fmin(at / 0.8, 1);
}
static double easing(double at) {
    return 100 * (1 - exp(-3 * at));
}

static trend judge(double (*shape)(double), int seconds, uint64_t seed) {
    seeded random = {seed};
    curve line = {0};
    for (int second = 0; second <= seconds; second++) {
        double value =
            500 + shape((double)second / seconds) + (double)seeded_below(&random, 100) / 100;
        curve_add(&line, (1000 + second) * NS_PER_S, value, value);
    }
    trend found = trend_of(&line, 10);
    curve_free(&line);
    return found;
}

#define EXPECT_SHAPE(form, condition)                                                              \
    for (uint64_t seed = 1; seed <= 20; seed++)                                                    \
        for (int seconds = 30; seconds <= 3000; seconds *= 10) {                                   \
            trend found = judge(form, seconds, seed);                                              \
            cr_assert(condition, "%s over %d s has shape %d, rate %g", #form, seconds,             \
                      found.shape, found.rate *seconds);                                           \
        }

Test(trend, a_slope_rises_at_its_rate_whatever_lies_on_it){
    EXPECT_SHAPE(slope, found.shape == TREND_RISING && fabs(found.rate * seconds - 100) < 3)
        EXPECT_SHAPE(stairs, found.shape == TREND_RISING && fabs(found.rate * seconds - 100) < 15)
            EXPECT_SHAPE(slope_under_teeth,
                         found.shape == TREND_RISING && fabs(found.rate * seconds - 100) < 20)
                EXPECT_SHAPE(slope_after_warm_up,
                             found.shape == TREND_RISING && fabs(found.rate * seconds - 100) < 5)}

Test(trend, a_slope_that_starts_late_rises){
    EXPECT_SHAPE(late_slope, found.shape == TREND_RISING && found.rate * seconds > 200)}

Test(trend, what_comes_back_is_no_growth){EXPECT_SHAPE(teeth, found.shape <= TREND_STOPPED)
                                              EXPECT_SHAPE(long_teeth, found.shape <= TREND_STOPPED)
                                                  EXPECT_SHAPE(spike, found.shape == TREND_FLAT)}

Test(trend,
     a_jump_and_a_fill_have_stopped){EXPECT_SHAPE(jump, found.shape == TREND_STOPPED)
                                         EXPECT_SHAPE(fill, found.shape == TREND_STOPPED)
                                             EXPECT_SHAPE(long_fill, found.shape == TREND_STOPPED)}

Test(trend,
     growth_that_eases_off_is_not_called_a_slope){EXPECT_SHAPE(easing, found.shape != TREND_RISING)}

Test(trend, an_empty_curve_is_flat) {
    cr_expect_eq(trend_of(&(curve){0}, 1).shape, TREND_FLAT);
}
