/* Notes on problems that are not leaks: a saturated thread, and long GC pauses. */
#include "analysis/verdict_context.h"

#include <math.h>

static void note_saturated_thread(verdict_context *context) {
    const value_history *busiest = &context->past->vitals[VITAL_CPU_THREAD];
    double all = 0;
    double saturated = 0;
    for (size_t i = 0; i < busiest->count; i++) {
        all += busiest->items[i].count;
        saturated += busiest->items[i].mean >= SATURATED_PERCENT ? busiest->items[i].count : 0;
    }
    if (all < TREND_MIN_POINTS || saturated < all / 2)
        return;
    finding *found = verdict_add(context, KIND_SATURATED_THREAD, context->past->first.steady_ns,
                                 context->end_ns, NAN);
    WRITE(found->evidence, "One thread used %d%% of a core or more in %.0f%% of the intervals.",
          SATURATED_PERCENT, 100 * saturated / all);
    WRITE(found->advice, "A loop that spins, or work that more cores cannot speed up.");
    WRITE(found->next_step, "clrwatch trace -p %d", context->past->pid);
}

static void note_gc_pause(verdict_context *context) {
    const value_history *by_vital = context->past->vitals;
    history_point pause = value_history_between(&by_vital[VITAL_GC_PAUSE], INT64_MIN, INT64_MAX);
    if (pause.count < TREND_MIN_POINTS || pause.mean < HIGH_PAUSE_PERCENT)
        return;
    finding *found =
        verdict_add(context, KIND_GC_PAUSE, context->past->first.steady_ns, context->end_ns, NAN);
    WRITE(
        found->evidence,
        "The app stood still for GC %.1f%% of the time, where under %d%% is healthy. It "
        "allocated %s/s.",
        pause.mean, HIGH_PAUSE_PERCENT,
        format_size(value_history_between(&by_vital[VITAL_ALLOC], INT64_MIN, INT64_MAX).mean).text);
    WRITE(found->advice, "Much allocation, objects that live just long enough to be promoted, "
                         "large objects, or calls of GC.Collect.");
    WRITE(found->next_step, "clrwatch monitor -p %d", context->past->pid);
}

void judge_health(verdict_context *context) {
    note_saturated_thread(context);
    note_gc_pause(context);
}
