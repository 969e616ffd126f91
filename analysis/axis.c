#include "analysis/axis.h"

#include "base/memory.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#define LARGEST_VALUE 1e18
#define MS_PER_MINUTE INT64_C(60000)
#define MS_PER_DAY INT64_C(86400000)
#define END_OF_9999_MS 253402300799999.0

static const char *const size_units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};

static double bounded(double value) {
    return isnan(value) ? 0 : fmax(-LARGEST_VALUE, fmin(value, LARGEST_VALUE));
}

value_axis axis_of_values(axis_unit unit, double least, double most, size_t max_steps) {
    static const double multiples[] = {1, 2, 2.5, 5};
    least = bounded(least);
    /* A constant gets some room, and no step is so fine that its labels would need 10 digits. */
    most = fmax(bounded(most), least + fmax(1, fabs(least) * 1e-6));
    for (int exponent = unit == AXIS_PERCENT ? -1 : 0;; exponent++) {
        for (size_t i = 0; i < ARRAY_LEN(multiples); i++) {
            double step = multiples[i] * pow(10, exponent);
            if (multiples[i] == 2.5 && exponent < 1)
                continue;
            double first = floor(least / step);
            double last = ceil(most / step);
            if (last - first <= fmax((double)max_steps, 2))
                return (value_axis){unit, first * step, last * step, step, (size_t)(last - first)};
        }
    }
}

double axis_tick(const value_axis *axis, size_t index) {
    return axis->low + (double)index * axis->step;
}

double axis_share(const value_axis *axis, double value) {
    return fmin(fmax((value - axis->low) / (axis->high - axis->low), 0), 1);
}

static size_t size_unit_of(double bytes) {
    size_t unit = 0;
    for (; fabs(bytes) >= 999.5 && unit + 1 < ARRAY_LEN(size_units); unit++)
        bytes /= 1000;
    return unit;
}

static int decimals_of(double step) {
    int decimals = 0;
    for (; decimals < 9 && fabs(step - round(step)) > step * 1e-6; decimals++)
        step *= 10;
    return decimals;
}

static const char *period_of(axis_unit unit) {
    return unit == AXIS_SIZE_RATE ? "/s" : "";
}

short_text axis_label(const value_axis *axis, size_t index) {
    double value = axis_tick(axis, index);
    if (fabs(value) < axis->step / 2)
        return (short_text){"0"};
    if (axis->unit == AXIS_COUNT || axis->unit == AXIS_PERCENT)
        return axis_value_text(axis->unit, value, 0);
    size_t unit = size_unit_of(fmax(fabs(axis->low), fabs(axis->high)));
    double factor = pow(1000, (double)unit);
    short_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s%s", decimals_of(axis->step / factor),
             value / factor, size_units[unit], period_of(axis->unit));
    return out;
}

short_text axis_value_text(axis_unit unit, double value, int digits) {
    short_text out;
    if (unit == AXIS_SIZE || unit == AXIS_SIZE_RATE) {
        size_t size_unit = size_unit_of(value);
        snprintf(out.text, sizeof out.text, "%.*g %s%s", digits,
                 value / pow(1000, (double)size_unit), size_units[size_unit], period_of(unit));
        return out;
    }
    const char *sign = unit == AXIS_PERCENT ? "%" : "";
    if (fabs(value) < 1e8)
        snprintf(out.text, sizeof out.text, "%.30s%s", format_grouped(round(value * 10) / 10).text,
                 sign);
    else
        snprintf(out.text, sizeof out.text, "%.3g%s", value, sign);
    return out;
}

int64_t axis_calendar_ms(double unix_ms) {
    return (int64_t)fmin(fmax(unix_ms, 0), END_OF_9999_MS);
}

time_axis axis_of_time(int64_t from_ms, int64_t to_ms, size_t max_ticks) {
    static const int32_t steps_s[] = {1,     2,     5,     10,    15,     30,    60,
                                      120,   300,   600,   900,   1800,   3600,  7200,
                                      10800, 21600, 43200, 86400, 172800, 604800};
    from_ms = axis_calendar_ms((double)from_ms);
    to_ms = axis_calendar_ms((double)to_ms);
    time_axis axis = {0};
    for (size_t i = 0;; i++) {
        axis.step_ms = i < ARRAY_LEN(steps_s) ? steps_s[i] * INT64_C(1000) : axis.step_ms * 2;
        axis.first_ms = (from_ms + axis.step_ms - 1) / axis.step_ms * axis.step_ms;
        axis.count =
            axis.first_ms > to_ms ? 0 : (size_t)((to_ms - axis.first_ms) / axis.step_ms) + 1;
        if (axis.count <= max_ticks || axis.count == 1)
            return axis;
    }
}

short_text axis_time_label(const time_axis *axis, size_t index) {
    static const char months[] = "JanFebMarAprMayJunJulAugSepOctNovDec";
    int64_t unix_ms = axis->first_ms + (int64_t)index * axis->step_ms;
    time_t seconds = (time_t)(unix_ms / 1000);
    struct tm parts = {0};
    gmtime_r(&seconds, &parts);
    short_text out;
    if (axis->step_ms < MS_PER_MINUTE)
        strftime(out.text, sizeof out.text, "%H:%M:%S", &parts);
    else if (unix_ms % MS_PER_DAY)
        strftime(out.text, sizeof out.text, "%H:%M", &parts);
    else /* Not %b, which follows the locale. */
        snprintf(out.text, sizeof out.text, "%.3s %d", months + 3 * parts.tm_mon, parts.tm_mday);
    return out;
}
