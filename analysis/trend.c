#include "analysis/trend.h"

#include <math.h>

enum {
    /* Growth is timed in this many equal steps, to find its pauses. */
    STEPS = 20,
    MIN_STANDSTILL_S = 3,
};
/* The thirds leave out the end of the run, where garbage that is not yet collected lifts the
 * floor. */
#define THIRDS_COVER 0.9

static int64_t time_of_reaching(const curve *floor, int64_t from_ns, double level) {
    int64_t low = from_ns;
    int64_t high = curve_end_ns(floor);
    while (high - low > NS_PER_MS) {
        int64_t middle = low + (high - low) / 2;
        if (curve_at(floor, middle) < level)
            low = middle;
        else
            high = middle;
    }
    return high;
}

static trend measure(const curve *floor, int64_t from_ns) {
    int64_t end_ns = curve_end_ns(floor);
    trend found = {.from_ns = from_ns,
                   .to_ns = end_ns,
                   .from = curve_at(floor, from_ns),
                   .to = curve_at(floor, end_ns),
                   .rate = curve_slope(floor, from_ns, end_ns)};
    int64_t longest_pause_ns = 0;
    int64_t reached_ns = 0;
    for (int step = 1; step < STEPS; step++) {
        double level = found.from + (found.to - found.from) * step / STEPS;
        int64_t next_ns = time_of_reaching(floor, from_ns, level);
        if (step > 1 && next_ns - reached_ns > longest_pause_ns)
            longest_pause_ns = next_ns - reached_ns;
        reached_ns = next_ns;
    }
    bool has_stopped = end_ns - reached_ns > 2 * longest_pause_ns &&
                       end_ns - reached_ns > MIN_STANDSTILL_S * NS_PER_S;
    found.shape = has_stopped ? TREND_STOPPED : TREND_NO_SLOPE;
    if (has_stopped)
        found.to_ns = reached_ns;
    return found;
}

/* On a slope, each third of the time has at least a third of its even share of the growth. */
static trend_shape shape_of_thirds(const curve *floor, int64_t from_ns, double counts_from) {
    double growth[3];
    for (int third = 0; third < 3; third++) {
        int64_t start_ns = time_between(from_ns, curve_end_ns(floor), THIRDS_COVER * third / 3);
        int64_t end_ns = time_between(from_ns, curve_end_ns(floor), THIRDS_COVER * (third + 1) / 3);
        growth[third] = curve_at(floor, end_ns) - curve_at(floor, start_ns);
    }
    double least = fmin(growth[0], fmin(growth[1], growth[2]));
    double all = growth[0] + growth[1] + growth[2];
    if (all < THIRDS_COVER * counts_from || least < all / 9)
        return TREND_NO_SLOPE;
    bool slows =
        growth[1] < 0.9 * growth[0] && growth[2] < 0.95 * growth[1] && growth[2] < 0.6 * growth[0];
    return slows ? TREND_UNCLEAR : TREND_RISING;
}

/* Whether the line was as high before `late`, and for longer than a spike would be. */
static bool repeats_earlier_peak(const curve *line, const trend *late) {
    int64_t high_ns = 0;
    for (size_t i = 1; i < line->count && line->items[i].time_ns <= late->from_ns; i++)
        if (line->items[i].most >= (late->from + late->to) / 2)
            high_ns += line->items[i].time_ns - line->items[i - 1].time_ns;
    return high_ns >= (late->to_ns - late->from_ns) / 4 &&
           curve_peak(line, curve_start_ns(line), late->from_ns) >= late->to;
}

/* A short stretch of any curve looks straight. So a late stretch counts only if the growth is not
 * slowing down, and is not just another rise of a saw-tooth. */
static bool is_new_growth(const curve *line, const curve *floor, const trend *late) {
    double before = late->from - curve_at(floor, late->from_ns - (late->to_ns - late->from_ns));
    return late->to - late->from >= 0.8 * before && !repeats_earlier_peak(line, late);
}

/* Two or three steps are more than a jump, but too few for a slope. A step that is not well above
 * the largest fall may be part of a saw-tooth, and does not count. */
static bool grows_in_steps(const curve *line, const curve *floor, const trend *whole,
                           double counts_from) {
    double middle = curve_at(floor, time_between(whole->from_ns, whole->to_ns, 0.5));
    double late = whole->to - middle;
    double early = middle - curve_at(floor, time_between(whole->from_ns, whole->to_ns, 0.1));
    return whole->shape != TREND_STOPPED && late >= counts_from &&
           late > 1.5 * curve_largest_fall(line) && early >= late / 3;
}

static trend find_trend(const curve *line, const curve *floor, double counts_from) {
    int64_t start_ns = curve_start_ns(floor);
    int64_t end_ns = curve_end_ns(floor);
    trend best = {.from_ns = start_ns,
                  .to_ns = end_ns,
                  .from = curve_at(floor, start_ns),
                  .to = curve_at(floor, end_ns)};
    if (!(best.to - best.from >= counts_from))
        return best;
    best = measure(floor, start_ns);
    if (grows_in_steps(line, floor, &best, counts_from))
        best.shape = TREND_UNCLEAR;
    /* Tries the whole run, then ever shorter ends of it: a leak may follow warm-up, or start
     * late. */
    for (int window = 0;; window++) {
        double share = pow(M_SQRT1_2, window);
        int64_t from_ns = time_between(end_ns, start_ns, share);
        if ((window && end_ns - from_ns < TREND_MIN_SECONDS * NS_PER_S) ||
            curve_since(floor, from_ns).count < TREND_MIN_POINTS)
            return best;
        trend part = measure(floor, from_ns);
        if (part.to - part.from < counts_from)
            return best;
        if (part.shape == TREND_STOPPED || (share < 0.49 && !is_new_growth(line, floor, &part)))
            continue;
        part.shape = shape_of_thirds(floor, from_ns, counts_from);
        if (part.shape == TREND_RISING)
            return part;
        if (part.shape > best.shape)
            best = part;
    }
}

/* Finds a climb at the very end: too short for a slope, but no jump, and above all earlier
 * peaks. */
static void look_for_new_climb(const curve *line, const curve *floor, double counts_from,
                               trend *found) {
    int64_t end_ns = curve_end_ns(floor);
    int64_t from_ns = end_ns - TREND_MIN_SECONDS * NS_PER_S;
    double climb = curve_at(floor, end_ns) - curve_peak(line, curve_start_ns(line), from_ns);
    double middle = curve_at(floor, time_between(from_ns, end_ns, 0.75));
    double first = middle - curve_at(floor, time_between(from_ns, end_ns, 0.5));
    double second = curve_at(floor, end_ns) - middle;
    if (!(climb >= fmax(counts_from, 2 * curve_largest_fall(line))) ||
        fmin(first, second) < climb / 10)
        return;
    *found = measure(floor, from_ns);
    found->shape = TREND_NEW;
    found->rate = (first + second) / (TREND_MIN_SECONDS / 2.0);
}

trend trend_of(const curve *line, double counts_from) {
    curve floor = curve_floor(line);
    trend found = find_trend(line, &floor, counts_from);
    if (found.shape == TREND_NO_SLOPE)
        look_for_new_climb(line, &floor, counts_from, &found);
    curve_free(&floor);
    if (found.shape >= TREND_UNCLEAR && !(found.rate > 0))
        found.rate = (found.to - found.from) / fmax(trend_seconds(&found), 1);
    return found;
}
