#include "analysis/curve.h"

#include "base/clock.h"
#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

enum {
    SLICES = 64,
    SLOPE_POINTS = 25,
};

void curve_add(curve *line, int64_t time_ns, double least, double most) {
    *(curve_point *)ARRAY_PUSH(line) = (curve_point){time_ns, least, most};
}

static int by_time(const void *left, const void *right) {
    const curve_point *a = left;
    const curve_point *b = right;
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return (a->least < b->least) - (a->least > b->least);
}

void curve_mix(curve *line, const curve *other) {
    for (size_t i = 0; i < other->count; i++)
        *(curve_point *)ARRAY_PUSH(line) = other->items[i];
    if (other->count)
        qsort(line->items, line->count, sizeof *line->items, by_time);
}

void curve_free(curve *line) {
    free(line->items);
    *line = (curve){0};
}

curve curve_floor(const curve *line) {
    curve floor = {0};
    for (size_t i = 0; i < line->count; i++)
        curve_add(&floor, line->items[i].time_ns, 0, 0);
    double least = INFINITY;
    for (size_t i = floor.count; i-- > 0;) {
        least = fmin(least, line->items[i].least);
        floor.items[i].least = floor.items[i].most = least;
    }
    return floor;
}

void curve_lift_dips(curve *line) {
    for (size_t i = 1; i + 1 < line->count; i++) {
        curve_point *point = &line->items[i];
        point->least = fmax(point->least, fmin(point[-1].least, point[1].least));
        point->most = fmax(point->most, point->least);
    }
}

static size_t count_before(const curve *line, int64_t time_ns) {
    size_t low = 0;
    size_t high = line->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (line->items[middle].time_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

curve curve_since(const curve *line, int64_t from_ns) {
    size_t skipped = count_before(line, from_ns);
    return (curve){skipped ? line->items + skipped : line->items, line->count - skipped, 0};
}

double curve_at(const curve *line, int64_t time_ns) {
    size_t next = count_before(line, time_ns);
    if (!line->count)
        return NAN;
    if (next == 0 || next == line->count)
        return line->items[next ? next - 1 : 0].least;
    const curve_point *from = &line->items[next - 1];
    const curve_point *to = from + 1;
    double share = (double)(time_ns - from->time_ns) / (double)(to->time_ns - from->time_ns);
    return from->least + (to->least - from->least) * share;
}

double curve_peak(const curve *line, int64_t from_ns, int64_t to_ns) {
    double peak = NAN;
    for (size_t i = count_before(line, from_ns); i < line->count && line->items[i].time_ns <= to_ns;
         i++)
        peak = fmax(peak, line->items[i].most);
    return peak;
}

int compare_doubles(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median_of(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
    return count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : NAN;
}

/* A slice with no point in it has the value before it. */
static size_t slice(const curve *line, int64_t from_ns, int64_t to_ns, double peaks[SLICES]) {
    size_t count = 0;
    for (int i = 0; i < SLICES && from_ns <= to_ns; i++) {
        int64_t start_ns = time_between(from_ns, to_ns, (double)i / SLICES);
        double peak = curve_peak(line, start_ns, time_between(from_ns, to_ns, (i + 1.0) / SLICES));
        size_t before = count_before(line, start_ns);
        if (!isnan(peak) || before)
            peaks[count++] = isnan(peak) ? line->items[before - 1].most : peak;
    }
    return count;
}

double curve_median(const curve *line, int64_t from_ns, int64_t to_ns) {
    double peaks[SLICES];
    return median_of(peaks, slice(line, from_ns, to_ns, peaks));
}

double curve_spread(const curve *line, double middle) {
    double peaks[SLICES];
    size_t count = slice(line, curve_start_ns(line), curve_end_ns(line), peaks);
    for (size_t i = 0; i < count; i++)
        peaks[i] = fabs(peaks[i] - middle);
    return median_of(peaks, count);
}

double curve_slope(const curve *line, int64_t from_ns, int64_t to_ns) {
    double values[SLOPE_POINTS];
    double slopes[SLOPE_POINTS * SLOPE_POINTS / 2];
    double step_s = ns_to_seconds(to_ns - from_ns) / (SLOPE_POINTS - 1);
    size_t count = 0;
    for (int i = 0; i < SLOPE_POINTS && line->count && step_s > 0; i++) {
        values[i] = curve_at(line, time_between(from_ns, to_ns, i / (SLOPE_POINTS - 1.0)));
        for (int earlier = 0; earlier < i; earlier++)
            slopes[count++] = (values[i] - values[earlier]) / ((i - earlier) * step_s);
    }
    return median_of(slopes, count);
}

int64_t curve_start_ns(const curve *line) {
    return line->count ? line->items[0].time_ns : 0;
}

int64_t curve_end_ns(const curve *line) {
    return line->count ? line->items[line->count - 1].time_ns : 0;
}

double curve_largest_fall(const curve *line) {
    double peak = -INFINITY;
    double fall = 0;
    for (size_t i = 0; i < line->count; i++) {
        peak = fmax(peak, line->items[i].most);
        fall = fmax(fall, peak - line->items[i].least);
    }
    return fall;
}
