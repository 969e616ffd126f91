/* Notes on what hurts without being a leak. */
#include "analysis/inquiry.h"

#include <math.h>

#define SATURATED_PERCENT 90
#define HIGH_PAUSE_PERCENT 5

static void note_saturated_thread(inquiry *ask) {
    const track *busiest = &ask->past->vitals[VITAL_CPU_THREAD];
    double all = 0;
    double saturated = 0;
    for (size_t i = 0; i < busiest->count; i++) {
        all += busiest->items[i].count;
        saturated += busiest->items[i].mean >= SATURATED_PERCENT ? busiest->items[i].count : 0;
    }
    if (all < TREND_MIN_POINTS || saturated < all / 2)
        return;
    finding *found =
        inquiry_add(ask, KIND_SATURATED_THREAD, ask->past->first.steady_ns, ask->end_ns, NAN);
    WRITE(found->evidence, "One thread used %d%% of a core or more in %.0f%% of the intervals.",
          SATURATED_PERCENT, 100 * saturated / all);
    WRITE(found->advice, "A loop that spins, or work that more cores cannot speed up.");
    WRITE(found->next_step, "top -H -p %d", ask->past->pid);
}

static void note_gc_pause(inquiry *ask) {
    const track *all = ask->past->vitals;
    track_point pause = track_between(&all[VITAL_GC_PAUSE], INT64_MIN, INT64_MAX);
    if (pause.count < TREND_MIN_POINTS || pause.mean < HIGH_PAUSE_PERCENT)
        return;
    finding *found = inquiry_add(ask, KIND_GC_PAUSE, ask->past->first.steady_ns, ask->end_ns, NAN);
    WRITE(found->evidence,
          "The app stood still for GC %.1f%% of the time, where under %d%% is healthy. It "
          "allocated %s/s.",
          pause.mean, HIGH_PAUSE_PERCENT,
          format_size(track_between(&all[VITAL_ALLOC], INT64_MIN, INT64_MAX).mean).text);
    WRITE(found->advice, "Much allocation, objects that live just long enough to be promoted, "
                         "large objects, or calls of GC.Collect.");
    WRITE(found->next_step, "clrwatch monitor -p %d", ask->past->pid);
}

void judge_health(inquiry *ask) {
    note_saturated_thread(ask);
    note_gc_pause(ask);
}
