/* A spike or a jump, in the GC heap or outside it. */
#include "analysis/inquiry.h"
#include "analysis/surge.h"

#include <math.h>

/* A tick reports what came before it. */
static int64_t reported_by(const surge *rise) {
    return rise->peak_ns + (rise->peak_ns - rise->from_ns) / 2 + NS_PER_S;
}

static double peak_around(const inquiry *ask, vital_id id, const surge *rise) {
    curve line = inquiry_curve(ask, &ask->past->vitals[id]);
    double peak = curve_peak(&line, rise->from_ns, reported_by(rise));
    curve_free(&line);
    return peak;
}

/* Garbage also piles up whenever the GC gives itself more room. So a good part of the rise must be
 * allocation beyond the usual. Where such bursts are routine, the heap must rest between them. */
static bool came_with_burst(const inquiry *ask, const surge *rise) {
    const track *rates = &ask->past->vitals[VITAL_ALLOC];
    int64_t end_ns = reported_by(rise);
    track_point all = track_between(rates, INT64_MIN, INT64_MAX);
    track_point during = track_between(rates, rise->from_ns + 1, end_ns);
    if (!during.count || during.count == all.count)
        return true;
    double usual = ((double)all.mean * all.count - (double)during.mean * during.count) /
                   (all.count - during.count);
    double tick_s = history_seconds(ask->past) / all.count;
    double height = rise->peak - rise->base;
    double others =
        fmaxf(track_between(rates, ask->past->first.steady_ns + 2 * NS_PER_S, rise->from_ns).most,
              track_between(rates, end_ns, INT64_MAX).most);
    bool is_routine = others - usual >= 0.6 * (during.most - usual);
    double least = track_between(&ask->past->gc_after, INT64_MIN, INT64_MAX).least;
    /* A merged point has only its peak to tell of a burst. */
    double excess = fmax((during.mean - usual) * during.count, during.most - usual) * tick_s;
    return excess >= height / 3 && (!is_routine || rise->base - least <= height / 8);
}

static surge surge_in(const inquiry *ask, const track *values, const track *more) {
    curve line = inquiry_curve(ask, values);
    curve other = more ? inquiry_curve(ask, more) : (curve){0};
    curve_mix(&line, &other);
    curve_free(&other);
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
    rise.found = rise.found && rise.came_back && came_with_burst(ask, &rise);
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
    WRITE(found->evidence, "%s went from %s to %s at %s, most of it within %s.", what,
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
    if (rise.found && inquiry_rate_of(ask, KIND_NATIVE_LEAK) == 0 &&
        gc_growth_in(ask, &rise) < (rise.peak - rise.base) / 2)
        add_surge(ask, &rise, "Private memory", "private");
}
