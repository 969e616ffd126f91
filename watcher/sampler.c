#include "watcher/sampler.h"

#include "base/file.h"
#include "base/memory.h"
#include "proc/usage_reader.h"

#include <math.h>
#include <stdlib.h>

struct sampler {
    usage_reader *usage; /* NULL for a process that we cannot see */
    limit_sampler *limits;
    vital_set wanted;
    bool follows_trend;
    int64_t interval_ns, next_tick_ns;
    vital_set polled;
    sampler_callbacks callbacks;
    timer *alarm;
    int exit_signal;
    fd_watch *exit_watch;
};

/* The CPU vitals are shares of the time between ticks, so a poll leaves them alone. */
#define BETWEEN_TICKS (ALL_VITALS & ~(VITAL_BIT(VITAL_CPU) | VITAL_BIT(VITAL_CPU_THREAD)))

static void report_gone(void *context) {
    sampler *reader = context;
    timer_stop(reader->alarm);
    fd_watch_free(reader->exit_watch);
    reader->exit_watch = NULL;
    reader->callbacks.on_gone(reader->callbacks.context);
}

static void schedule(sampler *reader, int64_t now_ns) {
    poll_plan plan = reader->callbacks.plan_poll(reader->callbacks.context);
    uint64_t delay_ms = ns_to_delay_ms(reader->next_tick_ns - now_ns);
    reader->polled = plan.vitals;
    timer_start(reader->alarm, plan.vitals && plan.delay_ms < delay_ms ? plan.delay_ms : delay_ms);
}

static void read_vitals(sampler *reader, vital_set wanted, moment now, bool is_tick) {
    unsigned parts = vitals_usage_parts(wanted);
    /* memory.stat is dear: a poll takes the file cache as the last tick saw it. */
    if (!is_tick && (parts & USAGE_CGROUP) && !(wanted & VITAL_BIT(VITAL_LIMIT)))
        parts ^= USAGE_CGROUP | USAGE_CGROUP_CHARGE;
    if (!reader->follows_trend)
        parts |= USAGE_MAY_LAG;
    process_usage usage;
    if (reader->usage && !usage_reader_read(reader->usage, parts, now.steady_ns, &usage)) {
        report_gone(reader);
        return;
    }
    double values[VITAL_COUNT];
    for (vital_id id = 0; id < VITAL_COUNT; id++)
        values[id] = reader->usage && (wanted & VITAL_BIT(id)) ? vital_from_usage(id, &usage) : NAN;
    const sampler_callbacks *owner = &reader->callbacks;
    limit_sampler_complete(reader->limits, wanted,
                           owner->awaits_counters && owner->awaits_counters(owner->context),
                           values);
    if (is_tick)
        limit_sampler_pace(reader->limits, values);
    owner->on_vitals(owner->context, values, now, is_tick);
    schedule(reader, now.steady_ns);
}

static void on_alarm(void *context) {
    sampler *reader = context;
    moment now = clock_now();
    /* Timers count whole milliseconds, so one may come a little early. */
    int64_t late_ns = now.steady_ns + NS_PER_MS - reader->next_tick_ns;
    if (late_ns < 0) {
        read_vitals(reader, reader->polled, now, false);
        return;
    }
    reader->next_tick_ns += (late_ns / reader->interval_ns + 1) * reader->interval_ns;
    read_vitals(reader, reader->wanted, now, true);
}

sampler *sampler_new(uv_loop_t *loop, const target *watched, vital_set wanted, double interval_s,
                     bool follows_trend, sampler_callbacks callbacks) {
    sampler *reader = must_alloc(sizeof *reader);
    reader->wanted = wanted;
    reader->follows_trend = follows_trend;
    reader->interval_ns = seconds_to_ns(interval_s);
    reader->callbacks = callbacks;
    reader->alarm = timer_new(loop, on_alarm, reader);
    reader->limits =
        limit_sampler_new(loop, watched, follows_trend, callbacks.on_headroom, callbacks.context);
    reader->exit_signal = watched->visible ? process_open_exit_signal(&watched->process) : -1;
    if (reader->exit_signal >= 0)
        reader->exit_watch = fd_watch_new(loop, reader->exit_signal, report_gone, reader);
    if (watched->visible)
        reader->usage = usage_reader_new(&watched->process);
    return reader;
}

void sampler_free(sampler *reader) {
    if (!reader)
        return;
    timer_free(reader->alarm);
    fd_watch_free(reader->exit_watch);
    file_close(&reader->exit_signal);
    usage_reader_free(reader->usage);
    limit_sampler_free(reader->limits);
    free(reader);
}

limit_sampler *sampler_limits(const sampler *reader) {
    return reader->limits;
}

void sampler_want(sampler *reader, vital_set more) {
    reader->wanted |= more;
}

void sampler_tick_now(sampler *reader) {
    moment now = clock_now();
    reader->next_tick_ns = now.steady_ns + reader->interval_ns;
    read_vitals(reader, reader->wanted, now, true);
}

void sampler_poll_now(sampler *reader) {
    read_vitals(reader, reader->wanted & BETWEEN_TICKS, clock_now(), false);
}

void sampler_align(sampler *reader, bool is_one_of_many) {
    int64_t now_ns = clock_steady_ns();
    int64_t grid_ns = is_one_of_many ? reader->interval_ns / 10 : 1;
    reader->next_tick_ns = (now_ns / grid_ns + 1) * grid_ns + reader->interval_ns;
    schedule(reader, now_ns);
}

void sampler_put_off(sampler *reader, int64_t until_ns) {
    int64_t late_ns = until_ns - reader->next_tick_ns;
    if (late_ns > 0 && late_ns <= reader->interval_ns / 4 &&
        late_ns <= SAMPLER_MOST_PUT_OFF_MS * NS_PER_MS)
        timer_start(reader->alarm, ns_to_delay_ms(until_ns - clock_steady_ns()));
}
