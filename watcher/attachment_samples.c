/* Passes what the sampler and the feed bring on to the stream and the rules. */
#include "watcher/attachment_parts.h"

#include <math.h>

void attachment_on_counter(void *context, const sample *taken, bool shown) {
    attachment *link = context;
    if (shown)
        stream_sample(link->config.out, taken);
    captures_observe(link->config.captures, taken);
}

void attachment_on_batch(void *context) {
    attachment *link = context;
    captures_start_due(link->config.captures);
    stream_flush(link->config.out);
}

static void pass_vitals(attachment *link, const double values[VITAL_COUNT], moment time,
                        bool is_tick) {
    vital_set shown = is_tick ? link->config.feed.shown->vitals : 0;
    /* Rules in percent need the limit before the rest. */
    if (!isnan(values[VITAL_LIMIT])) {
        sample limit = sample_of_level(series_by_id(link->config.table, VITAL_LIMIT), time,
                                       values[VITAL_LIMIT]);
        captures_observe(link->config.captures, &limit);
    }
    for (vital_id id = 0; id < VITAL_COUNT; id++) {
        if (!isfinite(values[id]))
            continue;
        sample taken = sample_of_level(series_by_id(link->config.table, id), time, values[id]);
        attachment_on_counter(link, &taken, shown & VITAL_BIT(id));
    }
}

void attachment_on_runtime_vitals(void *context, const double values[VITAL_COUNT], moment time,
                                  bool is_tick) {
    attachment *link = context;
    /* What comes between ticks is a collection's, and has gone down the stream as that. */
    if (is_tick)
        stream_vitals(link->config.out, values, time, true);
    pass_vitals(link, values, time, is_tick);
    if (is_tick) {
        link->reopen_ms = 0;
        link->unanswered_ticks = 0;
        stream_tick(link->config.out, TICK_OF_RUNTIME, time);
    }
}

void attachment_on_kernel_vitals(void *context, const double values[VITAL_COUNT], moment time,
                                 bool is_tick) {
    attachment *link = context;
    stream_vitals(link->config.out, values, time, is_tick);
    smaps_sampler_note_size(link->maps, values[VITAL_USED]);
    pass_vitals(link, values, time, is_tick);
    captures_start_due(link->config.captures);
    if (is_tick) {
        attachment_warn_if_stalled(link);
        stream_tick(link->config.out, link->runtime && link->was_live ? TICK_OF_KERNEL : TICK_ALONE,
                    time);
        stream_flush(link->config.out);
    }
}

poll_plan attachment_plan_poll(void *context) {
    attachment *link = context;
    return triggers_plan_poll(captures_triggers(link->config.captures), clock_steady_ns());
}
