#include "watcher/fleet/member.h"

#include "base/memory.h"
#include "target/notice.h"
#include "watcher/sampler.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* Many processes are gone by then, and the rest have their socket. */
    FIRST_ATTEMPT_AGE_S = 1,
    FIRST_RETRY_MS = 1000,
    LONGEST_RETRY_MS = 30000,
    /* One that has only just started may well fail once. */
    FAILURES_BEFORE_WARNING = 2,
};

struct member {
    uv_loop_t *loop;
    watcher_config config;
    stream *out;
    callback on_finished;
    void *context;
    target *unattached; /* NULL once attached, and for a config's own target */
    sampler *stand_in;
    stream attempt; /* a watcher subscribes to its stream for good, so each gets a new one */
    watcher *watch;
    timer *retry, *step;
    int failures;
    uint64_t retry_ms;
    bool stopping;
};

static void request_step(void *context) {
    timer_start(((member *)context)->step, 0);
}

static void pass_vitals(void *context, const double values[VITAL_COUNT], moment time,
                        bool is_tick) {
    stream_vitals(((member *)context)->out, values, time, is_tick);
}

static poll_plan poll_nothing(void *context) {
    (void)context;
    return (poll_plan){0};
}

static void on_gone(void *context) {
    member_stop(context, 0);
}

static void start_stand_in(member *one) {
    const target *found = one->unattached;
    moment now = clock_now();
    stream_target(one->out, target_label_of(found, now), now);
    one->stand_in = sampler_new(one->loop, found, vitals_from(FROM_KERNEL), one->config.interval_s,
                                (sampler_callbacks){one, pass_vitals, poll_nothing, on_gone});
    sampler_tick_now(one->stand_in);
}

static void end_stand_in(member *one) {
    sampler_free(one->stand_in);
    one->stand_in = NULL;
}

static void drop_unattached(member *one) {
    if (one->unattached)
        process_close(&one->unattached->process);
    free(one->unattached);
    one->unattached = NULL;
}

/* The watcher samples the kernel from here on. */
static void on_target(void *context, const target_label *label, moment time) {
    (void)label, (void)time;
    end_stand_in(context);
}

static void on_event(void *context, const stream_event *event) {
    if (event->kind == EVENT_ATTACHED)
        drop_unattached(context);
}

static void attempt(void *context) {
    member *one = context;
    /* Its pid may be another's by now. */
    if (one->unattached && !process_is_alive(&one->unattached->process)) {
        member_stop(one, 0);
        return;
    }
    one->attempt = (stream){.target = one->out->target};
    stream_subscribe(&one->attempt,
                     (observer){.context = one, .on_target = on_target, .on_event = on_event});
    stream_subscribe(&one->attempt, stream_forwarder(one->out));
    one->watch = watcher_start(one->loop, &one->config, &one->attempt, request_step, one);
}

static void try_again_later(member *one) {
    run_outcome attempted = {0};
    watcher_add_outcome(one->watch, &attempted);
    watcher_free(one->watch);
    one->watch = NULL;
    if (!one->stand_in)
        start_stand_in(one);
    if (++one->failures == FAILURES_BEFORE_WARNING) {
        error_add_context(&attempted.failure,
                          "only the kernel's vitals for now, and no rules or recording");
        notice_error(one->out, (stream_event){.kind = EVENT_WARNING}, &attempted.failure);
    }
    one->retry_ms = one->retry_ms ? one->retry_ms * 2 : FIRST_RETRY_MS;
    if (one->retry_ms > LONGEST_RETRY_MS)
        one->retry_ms = LONGEST_RETRY_MS;
    if (!one->stopping)
        timer_start(one->retry, one->retry_ms);
}

/* The watcher has finished, or there is none and we are to stop. */
static void take_step(void *context) {
    member *one = context;
    if (!one->stopping && one->unattached && process_is_alive(&one->unattached->process))
        try_again_later(one);
    else
        one->on_finished(one->context);
}

member *member_start(uv_loop_t *loop, const watcher_config *config, const dotnet_process *found,
                     uint64_t delay_ms, stream *out, callback on_finished, void *context) {
    member *one = must_alloc(sizeof *one);
    *one = (member){.loop = loop,
                    .config = *config,
                    .out = out,
                    .on_finished = on_finished,
                    .context = context};
    one->retry = timer_new(loop, attempt, one);
    one->step = timer_new(loop, take_step, one);
    if (!found) {
        attempt(one);
        return one;
    }
    one->config.target = (target_spec){.kind = TARGET_PID, .pid = found->process.pid};
    one->config.is_one_of_many = true;
    one->unattached = must_alloc(sizeof *one->unattached);
    *one->unattached = (target){.visible = true, .process = found->process, .who = found->who};
    double wait_s = FIRST_ATTEMPT_AGE_S - fmax(process_age_seconds(&found->process), 0);
    timer_start(one->retry, delay_ms + ns_to_delay_ms(seconds_to_ns(wait_s)));
    start_stand_in(one);
    return one;
}

void member_free(member *one) {
    if (one->watch)
        watcher_free(one->watch);
    end_stand_in(one);
    drop_unattached(one);
    timer_free(one->retry);
    timer_free(one->step);
    free(one);
}

void member_stop(member *one, int signal) {
    one->stopping = true;
    timer_stop(one->retry);
    if (one->watch)
        watcher_stop(one->watch, signal);
    else
        request_step(one);
}

watcher *member_watcher(const member *one) {
    return one->watch;
}

bool member_is_unreachable(const member *one) {
    return one->unattached && (one->failures >= FAILURES_BEFORE_WARNING ||
                               (one->failures && process_is_alive(&one->unattached->process)));
}
