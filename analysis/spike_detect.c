#include "analysis/spike_detect.h"

#include "base/clock.h"

#include <math.h>

#define LEAST_BYTES 16e6
#define LEAST_SHARE 0.2
/* In median deviations. A regular saw-tooth peaks at 2, and noise is seldom above 4. */
#define LEAST_SPREADS 6
/* A spike must follow this much calm, since a rise from the very start is warm-up. */
#define CALM_BEFORE_NS (3 * NS_PER_S / 2)
#define JUMP_NS (3 * NS_PER_S)

static bool is_high(double base, double peak) {
    return peak - base >= fmax(LEAST_BYTES, LEAST_SHARE * base);
}

static bool follows_calm(const curve *line, const spike *rise) {
    return rise->from_ns - curve_start_ns(line) >= CALM_BEFORE_NS;
}

/* The stretch around the highest point that stands out from `usual`. */
static spike around_top(const curve *line, double usual) {
    const curve_point *points = line->items;
    size_t top = 0;
    for (size_t i = 1; i < line->count; i++)
        if (points[i].most > points[top].most)
            top = i;
    double height = points[top].most - usual;
    size_t first = top;
    size_t last = top;
    while (first > 0 && points[first].most > usual + height / 4)
        first--;
    while (last + 1 < line->count && points[last].most > usual + height / 2)
        last++;
    size_t high = first;
    while (high < top && points[high].most < usual + 0.75 * height)
        high++;
    spike rise = {.from_ns = points[first].time_ns,
                  .peak_ns = points[high].time_ns,
                  .to_ns = points[last].time_ns,
                  .base = curve_median(line, curve_start_ns(line), points[first].time_ns),
                  .peak = points[top].most};
    if (points[last].most <= usual + height / 2 && is_high(usual, rise.peak) &&
        follows_calm(line, &rise))
        rise.kind = SPIKE_CAME_BACK;
    return rise;
}

static spike find_short_spike(const curve *line) {
    double usual = curve_median(line, curve_start_ns(line), curve_end_ns(line));
    spike rise = around_top(line, usual);
    double height = rise.peak - usual;
    /* A cache that fills and overshoots starts from below its usual level, and is no spike. */
    bool stands_out = height >= LEAST_SPREADS * curve_spread(line, usual);
    return stands_out && rise.base >= usual - height / 4 ? rise : (spike){0};
}

/* A long spike lifts the median itself, so it is measured against the level at the start. */
static spike find_long_spike(const curve *line) {
    int64_t start_ns = curve_start_ns(line);
    double usual = curve_peak(line, start_ns, start_ns + CALM_BEFORE_NS);
    spike rise = around_top(line, usual);
    double others = fmax(curve_peak(line, start_ns, rise.from_ns),
                         curve_peak(line, rise.to_ns, curve_end_ns(line)));
    bool is_sudden = rise.peak_ns - rise.from_ns <= JUMP_NS;
    return is_sudden && others <= (usual + rise.peak) / 2 ? rise : (spike){0};
}

/* The steepest stretch of the floor, no longer than it has to be. */
static spike steepest_rise(const curve *floor) {
    const curve_point *points = floor->items;
    size_t first = 0;
    size_t last = 0;
    for (size_t from = 0, to = 1; to < floor->count; to++) {
        while (from + 2 < to && points[to].time_ns - points[from].time_ns > JUMP_NS)
            from++;
        if (points[to].least - points[from].least > points[last].least - points[first].least) {
            first = from;
            last = to;
        }
    }
    double slack = (points[last].least - points[first].least) / 20;
    while (first + 1 < last && points[first + 1].least - points[first].least < slack)
        first++;
    while (last > first + 1 && points[last].least - points[last - 1].least < slack)
        last--;
    return (spike){.from_ns = points[first].time_ns,
                   .peak_ns = points[last].time_ns,
                   .to_ns = curve_end_ns(floor),
                   .base = points[first].least,
                   .peak = points[last].least};
}

static bool follows_a_step(const curve *floor, const spike *rise) {
    curve before = *floor;
    while (before.count > 1 && curve_end_ns(&before) > rise->from_ns)
        before.count--;
    spike step = steepest_rise(&before);
    return follows_calm(floor, &step) && step.peak - step.base >= (rise->peak - rise->base) / 2;
}

static bool precedes_a_step(const curve *floor, const spike *rise) {
    curve after = curve_since(floor, rise->peak_ns);
    spike step = steepest_rise(&after);
    return step.peak - step.base >= (rise->peak - rise->base) / 2;
}

static spike find_jump(const curve *line) {
    curve floor = curve_floor(line);
    spike rise = steepest_rise(&floor);
    double height = rise.peak - rise.base;
    int64_t span_ns = rise.peak_ns - rise.from_ns + JUMP_NS;
    double around =
        curve_at(&floor, rise.peak_ns + span_ns) - curve_at(&floor, rise.from_ns - span_ns);
    /* It is no jump if the growth continues on either side, or if the line was as high before. */
    if (is_high(rise.base, rise.peak) && follows_calm(line, &rise) && height >= 0.75 * around &&
        !follows_a_step(&floor, &rise) && !precedes_a_step(&floor, &rise) &&
        curve_peak(line, curve_start_ns(line), rise.from_ns) < rise.peak - height / 2)
        rise.kind = SPIKE_STAYED;
    curve_free(&floor);
    return rise;
}

spike spike_detect(const curve *line) {
    if (line->count < 3)
        return (spike){0};
    spike rise = find_short_spike(line);
    if (rise.kind == SPIKE_NONE)
        rise = find_long_spike(line);
    return rise.kind != SPIKE_NONE ? rise : find_jump(line);
}
