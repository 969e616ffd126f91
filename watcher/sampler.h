/* Reads the kernel's vitals: all of them at each tick, and between ticks those that rules poll. */
#pragma once

#include "counters/sample.h"
#include "target/target.h"
#include "triggers/triggers.h"
#include "watcher/limit_sampler.h"

typedef struct sampler sampler;

/* None may free the sampler. */
typedef struct {
    void *context;
    /* `values` has NaN for what is absent or was not read. */
    void (*on_vitals)(void *context, const double values[VITAL_COUNT], moment time, bool is_tick);
    poll_plan (*plan_poll)(void *context);
    void (*on_gone)(void *context);
    /* These may be NULL. */
    void (*on_headroom)(void *context);
    bool (*awaits_counters)(void *context); /* the runtime's next tick is to be expected */
} sampler_callbacks;

/* `follows_trend` is for a run that has rules or takes memory maps. Any other reads the limits and
 * the file cache less often. */
sampler *sampler_new(uv_loop_t *loop, const target *watched, vital_set wanted, double interval_s,
                     bool follows_trend, sampler_callbacks callbacks);
void sampler_free(sampler *reader);

limit_sampler *sampler_limits(const sampler *reader);

void sampler_want(sampler *reader, vital_set more);

/* Each of these reads before it returns. */
void sampler_tick_now(sampler *reader);
void sampler_poll_now(sampler *reader);

/* Puts the next tick one interval from now, in step with a trace session that has just opened.
 * One of many is put off by up to a tenth of that, so that they share their wake-ups. */
void sampler_align(sampler *reader, bool is_one_of_many);

/* Takes the next tick at this time, when the loop wakes anyway, if that is at most a quarter of the
 * interval and SAMPLER_MOST_PUT_OFF_MS late. Not for a sampler that polls between ticks. */
enum {
    SAMPLER_MOST_PUT_OFF_MS = 140
};
void sampler_put_off(sampler *reader, int64_t until_ns);
