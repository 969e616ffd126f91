/* A spike or a jump, in the GC heap or outside it. */
#include "analysis/inquiry.h"
#include "analysis/surge.h"

#include <math.h>

/* A tick reports what was allocated before it. */
static double peak_around(const inquiry *ask, vital_id id, const surge *rise) {
    curve line = inquiry_curve(ask, &ask->past->vitals[id]);
    int64_t slack_ns = (rise->peak_ns - rise->from_ns) / 2 + NS_PER_S;
    double peak = curve_peak(&line, rise->from_ns, rise->peak_ns + slack_ns);
    curve_free(&line);
    return peak;
}

/* Garbage also piles up at the usual rate, whenever the GC gives itself more room. */
static bool came_with_burst(const inquiry *ask, const surge *rise) {
    curve line = inquiry_curve(ask, &ask->past->vitals[VITAL_ALLOC]);
    double usual = curve_median(&line, curve_start_ns(&line), curve_end_ns(&line));
    curve_free(&line);
    return !(peak_around(ask, VITAL_ALLOC, rise) < 2 * usual);
}

static surge surge_in(const inquiry *ask, const track *values, const track *more) {
    curve line = inquiry_curve(ask, values);
    if (more)
        curve_add_track(&line, more, ask->end_ns);
    surge rise = surge_find(&line);
    curve_free(&line);
    return rise;
}

static surge find_in_heap(const inquiry *ask) {
    const history *past = ask->past;
    surge rise = surge_in(ask, &past->vitals[VITAL_HEAP], &past->gc_after);
    if (rise.found && came_with_burst(ask, &rise))
        return rise;
    /* Without the garbage, which may dwarf it. */
    rise = surge_in(ask, &past->gc_after, NULL);
    if (rise.found && came_with_burst(ask, &rise) && rise.came_back)
        return rise;
    rise = surge_in(ask, &past->gen2_live, NULL);
    rise.found &= rise.came_back && past->gen2_live.count >= TREND_MIN_POINTS;
    return rise;
}

static double gc_growth_in(const inquiry *ask, const surge *rise) {
    double growth = 0;
    const vital_id sizes[] = {VITAL_HEAP, VITAL_HEAP_COMMITTED, VITAL_HEAP_BEFORE};
    const track_point *heap = track_at(&ask->past->vitals[VITAL_HEAP], rise->from_ns);
    for (size_t i = 0; i < 3; i++) {
        const track_point *before = track_at(&ask->past->vitals[sizes[i]], rise->from_ns);
        before = before ? before : heap;
        growth = fmax(growth, peak_around(ask, sizes[i], rise) - (before ? before->least : 0));
    }
    return growth;
}

static void add_surge(inquiry *ask, const surge *rise, const char *what, const char *vital) {
    double height = rise->peak - rise->base;
    double rise_s = fmax(ns_to_seconds(rise->peak_ns - rise->from_ns), 0.001);
    finding *found = inquiry_add(ask, KIND_SPIKE, rise->from_ns,
                                 rise->came_back ? rise->to_ns : rise->peak_ns, height / rise_s);
    WRITE(found->evidence, "%s went from %s to %s at %s, within %s.", what,
          format_size(rise->base).text, format_size(rise->peak).text,
          inquiry_time(ask, rise->from_ns).text, format_duration(rise_s).text);
    if (rise->came_back)
        WRITE(found->evidence, "It was down again by %s.", inquiry_time(ask, rise->to_ns).text);
    else if (ask->end_ns - rise->peak_ns < 2 * NS_PER_S)
        WRITE(found->evidence, "The data ends there.");
    else
        WRITE(found->evidence, "It has stayed there since: a jump, and not a slope.");
    if (!rise->came_back && vital[0] == 'h' &&
        !track_between(&ask->past->gen2_live, rise->peak_ns, INT64_MAX).count)
        WRITE(found->evidence, "No gen 2 GC has run since, so it may be garbage by now.");
    WRITE(found->advice,
          "One request or job that holds much at once. A rule catches the next one in a dump.");
    WRITE(found->next_step, "clrwatch watch -p %d --dump-when '%s > %.0fMB'", ask->past->pid, vital,
          fmin(floor((rise->base + 0.75 * height) / 1e6), 1e9));
}

void judge_surges(inquiry *ask) {
    /* A heap that grows has ever higher teeth. */
    bool grows =
        inquiry_rate_of(ask, KIND_MANAGED_LEAK) > 0 || inquiry_rate_of(ask, KIND_FRAGMENTATION) > 0;
    surge rise = find_in_heap(ask);
    if (rise.found && !grows) {
        add_surge(ask, &rise, "The heap", "heap");
        return;
    }
    rise = surge_in(ask, &ask->past->vitals[VITAL_PRIVATE], NULL);
    if (rise.found && gc_growth_in(ask, &rise) < (rise.peak - rise.base) / 2)
        add_surge(ask, &rise, "Private memory", "private");
}
