#include "watcher/attachment.h"

#include "base/memory.h"
#include "capture/outside.h"
#include "capture/rule_advice.h"
#include "ipc/gather.h"
#include "proc/thread_times.h"
#include "target/notice.h"
#include "watcher/allowance.h"
#include "watcher/garbage_check.h"
#include "watcher/heap_feed.h"
#include "watcher/sampler.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

enum {
    /* A runtime ends its streams a little before its process exits. */
    EXIT_GRACE_MS = 1000,
    /* Each stop has its own timeout; this also covers waiting for a first tick of Meters. */
    STOP_GRACE_MS = 4000,
    FIRST_REOPEN_MS = 1000,
    LONGEST_REOPEN_MS = 60000,
    RENEW_POLL_MS = 250,
    /* For delivery, and for an app that is still starting. */
    SILENCE_GRACE_MS = 500,
    /* By then the sessions of a runtime that is not busy are open, or have failed. */
    SLOW_OPENING_MS = IPC_TIMEOUT_MS + 500,
    /* Beyond the sessions' own timeout, for a long GC or a busy machine. */
    STALLED_AFTER_S = 10,
    /* A busy runtime is more likely late than stuck, and new sessions would add to its work. */
    PATIENCE_WITH_BUSY = 5,
    MOST_DOUBLINGS = 6,
    /* A shorter silence is no reason to change the source. */
    LEAST_SILENCE_S = 3,
    /* A runtime sends what it has every 100 ms, and its ticks come a little late. */
    DELIVERY_MS = 115,
};

static_assert((int)DELIVERY_MS < SAMPLER_MOST_PUT_OFF_MS, "a tick must be able to wait for it");

typedef enum {
    SESSIONS_IN_USE,   /* or there are none */
    SESSIONS_TO_RENEW, /* they are silent, or too few for a new rule or for new room */
    SESSIONS_RENEWING, /* they are closing, to be opened as they are now needed */
    SESSIONS_BROKEN,   /* one has closed by itself */
} sessions_state;

struct attachment {
    target *watched;
    attachment_config config;
    attachment_state state;
    bool was_live, has_exited;
    error failure;
    sampler *kernel;
    smaps_sampler *maps;
    garbage_check *garbage;
    heap_feed *sizes;

    bool needs_sessions;
    counter_sessions *sessions;
    sessions_state sessions_state;
    timer *grace, *reopen, *renew, *flush;
    uint64_t reopen_ms;
    allowance allowed;
    bool is_held_back; /* sessions wait for room, or for the runtime's first answer */
    bool leaves_out;   /* some, for want of room, and has said so */
    bool has_ticked;   /* the runtime, ever */

    timer *silence;
    double silence_s; /* for which that timer was set */
    bool said_silence;
    size_t rules_checked;    /* for having no data */
    size_t unanswered_ticks; /* the kernel's, since the runtime's last */
    size_t silent_ticks;     /* the same, also while no session is open */
    unsigned renewals;       /* of sessions that were silent, since then */
    size_t renewed_ticks;    /* the kernel's, since the last of those */
    bool expects_no_counters;
};

static void on_ready(void *context);

static bool may_use_runtime(const attachment *self) {
    return self->config.source != SOURCE_MEMORY && self->watched->channel;
}

/* Once needed, they stay so. */
static bool comes_to_need_sessions(attachment *self) {
    if (self->needs_sessions || !may_use_runtime(self))
        return false;
    selection needed = *self->config.counters.needed;
    needed.vitals &= ~heap_feed_ruled(self->sizes) | self->config.unruled;
    return self->needs_sessions = counter_sessions_are_needed(&needed);
}

static rule_sources sources_of_rules(attachment *self) {
    rule_sources sources = {self->watched, .is_held_back = self->needs_sessions && !self->sessions,
                            .lacks_runtime = !may_use_runtime(self)};
    error unable;
    if (self->config.source != SOURCE_RUNTIME && sources.lacks_runtime &&
        heap_feed_check(self->sizes, &unable))
        sources.from_memory = HEAP_SIZE_VITALS;
    sources.from_memory |= heap_feed_ruled(self->sizes);
    return sources;
}

static void on_silence(void *context) {
    attachment *self = context;
    if (self->state == ATTACHMENT_OPENING && self->sessions_state != SESSIONS_BROKEN &&
        self->watched->phase == RUNTIME_READY) {
        on_ready(self);
        return;
    }
    if (self->state != ATTACHMENT_LIVE ||
        (self->sessions &&
         (!counter_sessions_are_open(self->sessions) || self->sessions_state == SESSIONS_TO_RENEW ||
          self->sessions_state == SESSIONS_RENEWING)))
        return;
    /* Sharing the Meters may have slowed them down since the timer was set. */
    double more_s =
        self->sessions ? counter_sessions_timeout_s(self->sessions) - self->silence_s : 0;
    if (more_s > 0) {
        self->silence_s += more_s;
        timer_start(self->silence, ns_to_delay_ms(seconds_to_ns(more_s)));
        return;
    }
    if (self->sessions && !self->said_silence)
        counter_sessions_warn_of_silence(self->sessions);
    self->said_silence = true;
    triggers *rules = scheduler_triggers(self->config.scheduler);
    rule_sources sources = sources_of_rules(self);
    rules_warn_of_no_data(self->config.out, rules, self->rules_checked, &sources);
    self->rules_checked = triggers_count(rules);
    self->config.on_change(self->config.context);
}

static void listen_for_silence(attachment *self) {
    self->silence_s = 3 * self->config.counters.interval_s;
    timer_start(self->silence, ns_to_delay_ms(seconds_to_ns(self->silence_s)) + SILENCE_GRACE_MS);
}

static void give_up_on_counters(attachment *self) {
    error stopped;
    if (self->expects_no_counters || self->watched->phase != RUNTIME_READY ||
        (self->watched->visible && threads_are_busy(&self->watched->process)) ||
        !target_check_running(self->watched, &stopped))
        return;
    self->expects_no_counters = true;
    rules_give_up_on_counters(self->config.out, scheduler_triggers(self->config.scheduler));
    self->config.on_change(self->config.context);
}

/* Each time it waits twice as long. */
static void renew_if_due(attachment *self, double silent_s, double most_s) {
    most_s *= 1U << (self->renewals < MOST_DOUBLINGS ? self->renewals : MOST_DOUBLINGS);
    if (silent_s < most_s || self->sessions_state != SESSIONS_IN_USE ||
        self->watched->phase != RUNTIME_READY ||
        (silent_s < PATIENCE_WITH_BUSY * most_s && target_is_busy(self->watched)))
        return;
    self->renewals++;
    self->renewed_ticks = 0;
    self->sessions_state = SESSIONS_TO_RENEW;
    timer_start(self->renew, 0);
}

/* Else rules on the runtime's figures would be blind, and nobody would know. Counted in ticks, so
 * that time in which we ourselves stood still does not count. */
static void check_for_stall(attachment *self) {
    if (!counter_sessions_are_open(self->sessions) || self->state != ATTACHMENT_LIVE ||
        scheduler_is_busy(self->config.scheduler)) {
        self->unanswered_ticks = 0;
        return;
    }
    double most_s = STALLED_AFTER_S + counter_sessions_timeout_s(self->sessions);
    double interval_s = self->config.counters.interval_s;
    size_t most_ticks = (size_t)ceil(most_s / interval_s);
    error stopped;
    self->unanswered_ticks++;
    /* A runtime that has never sent counters is asked just once more. */
    if (self->renewals && !self->has_ticked) {
        if (++self->renewed_ticks >= most_ticks)
            give_up_on_counters(self);
        return;
    }
    if (self->unanswered_ticks < most_ticks)
        return;
    if (!target_check_running(self->watched, &stopped)) {
        self->unanswered_ticks = 0;
        return;
    }
    if (self->unanswered_ticks == most_ticks && !self->renewals)
        notice(self->config.out, EVENT_WARNING,
               "the runtime has sent no counters for %.0f s; asking for them again", most_s);
    renew_if_due(self, (double)self->unanswered_ticks * interval_s, most_s);
}

static void on_counter(void *context, const sample *taken, bool shown) {
    attachment *self = context;
    if (shown)
        stream_sample(self->config.out, taken);
    scheduler_observe(self->config.scheduler, taken);
}

static void flush(void *context) {
    stream_flush(((attachment *)context)->config.out);
}

/* A log gets one write for all that a wake-up brings. */
static void flush_soon(attachment *self) {
    if (self->config.is_unhurried)
        timer_start(self->flush, 0);
    else
        flush(self);
}

static void on_batch(void *context) {
    attachment *self = context;
    scheduler_start_due(self->config.scheduler);
    flush_soon(self);
}

/* Whether the rules must wait to learn how much of this is garbage. */
static bool doubts_memory(attachment *self, double percent) {
    limit_sampler *limits = sampler_limits(self->kernel);
    double proven = limit_sampler_percent_with(limits, garbage_check_live_bytes(self->garbage));
    error no_room;
    if (self->state == ATTACHMENT_LIVE && self->has_ticked && !isnan(proven) &&
        counter_sessions_are_open(self->sessions) && !scheduler_is_busy(self->config.scheduler) &&
        garbage_check_is_due(self->garbage, scheduler_triggers(self->config.scheduler), percent,
                             proven)) {
        headroom room = limit_sampler_headroom(limits);
        room.of[RESOURCE_GC_HEAP].used = NAN;
        if (headroom_allows(&room, WORK_COUNTERS, &no_room))
            garbage_check_start(self->garbage);
    }
    return garbage_check_is_awaited(self->garbage);
}

static void pass_vitals(attachment *self, const double values[VITAL_COUNT], moment time,
                        bool is_tick, vital_set kept_from_rules) {
    vital_set shown = is_tick ? self->config.counters.shown->vitals : 0;
    /* Rules in percent need the limit before the rest. */
    if (!isnan(values[VITAL_LIMIT])) {
        sample limit = sample_of_level(series_by_id(self->config.table, VITAL_LIMIT), time,
                                       values[VITAL_LIMIT]);
        scheduler_observe(self->config.scheduler, &limit);
    }
    for (vital_id id = 0; id < VITAL_COUNT; id++) {
        if (!isfinite(values[id]))
            continue;
        sample taken = sample_of_level(series_by_id(self->config.table, id), time, values[id]);
        if (shown & VITAL_BIT(id))
            stream_sample(self->config.out, &taken);
        if (!(kept_from_rules & VITAL_BIT(id)) &&
            (id != VITAL_MEMORY || !doubts_memory(self, values[id])))
            scheduler_observe(self->config.scheduler, &taken);
    }
}

/* A background GC keeps all that was allocated while it ran, so it proves nothing. */
static void on_collection(void *context, const gc_record *collection) {
    attachment *self = context;
    if (collection->generation == 2 && !collection->background)
        garbage_check_note_full_gc(self->garbage, collection->promoted);
}

static bool has_rules(const attachment *self) {
    return triggers_count(scheduler_triggers(self->config.scheduler)) > 0;
}

/* Waking for each block of each stream would be most of what a log costs. */
static void rest_until_next_tick(attachment *self, moment tick) {
    if (!self->config.is_unhurried || self->state != ATTACHMENT_LIVE || !self->kernel ||
        self->leaves_out || has_rules(self) || !counter_sessions_are_settled(self->sessions))
        return;
    /* A storm of GCs that begins meanwhile can fill the runtime's buffer. */
    if (limit_sampler_is_short(sampler_limits(self->kernel)))
        return;
    int64_t due_ns =
        tick.steady_ns + seconds_to_ns(self->config.counters.interval_s) + DELIVERY_MS * NS_PER_MS;
    if (gather_rest(self->config.loop, ns_to_delay_ms(due_ns - clock_steady_ns())))
        sampler_put_off(self->kernel, due_ns);
}

static void on_runtime_vitals(void *context, const double values[VITAL_COUNT], moment time,
                              bool is_tick) {
    attachment *self = context;
    if (self->kernel)
        limit_sampler_note_runtime(sampler_limits(self->kernel), values, is_tick);
    /* What comes between ticks is a collection's, and has gone down the stream as that. */
    if (is_tick)
        stream_vitals(self->config.out, values, time, true);
    pass_vitals(self, values, time, is_tick, heap_feed_ruled(self->sizes));
    if (is_tick) {
        self->has_ticked = true;
        self->reopen_ms = self->renewals = 0;
        self->unanswered_ticks = self->silent_ticks = 0;
        stream_tick(self->config.out, TICK_OF_RUNTIME, time);
        rest_until_next_tick(self, time);
    }
}

/* Whether the runtime's next tick is to be expected. */
static bool awaits_counters(void *context) {
    const attachment *self = context;
    if (!self->was_live)
        return true;
    return self->sessions && (!self->said_silence ||
                              (double)self->unanswered_ticks * self->config.counters.interval_s <=
                                  counter_sessions_timeout_s(self->sessions));
}

/* At a tick: whether memory must give the heap's sizes, since the runtime will not. */
static bool lacks_sizes(attachment *self) {
    double interval_s = self->config.counters.interval_s;
    double most_s = self->sessions ? counter_sessions_timeout_s(self->sessions) : 3 * interval_s;
    self->silent_ticks += !scheduler_is_busy(self->config.scheduler);
    return (self->config.counters.needed->vitals & HEAP_SIZE_VITALS) &&
           (!self->needs_sessions || self->is_held_back ||
            (double)self->silent_ticks * interval_s > fmax(most_s, LEAST_SILENCE_S) + interval_s);
}

static void pass_own_vitals(attachment *self, const double values[VITAL_COUNT], moment time,
                            bool is_tick) {
    stream_vitals(self->config.out, values, time, is_tick);
    pass_vitals(self, values, time, is_tick, heap_feed_kept_from_rules(self->sizes));
}

static void on_kernel_vitals(void *context, const double of_kernel[VITAL_COUNT], moment time,
                             bool is_tick) {
    attachment *self = context;
    double values[VITAL_COUNT];
    memcpy(values, of_kernel, sizeof values);
    bool stands_in = is_tick && lacks_sizes(self);
    if (stands_in)
        heap_feed_stand_in(self->sizes, !self->needs_sessions, values);
    else if (!is_tick)
        heap_feed_read_for_rules(self->sizes, values);
    smaps_sampler_note_size(self->maps, values[VITAL_USED]);
    pass_own_vitals(self, values, time, is_tick);
    /* This tick's sizes are the runtime's to give, so the rules' go as a poll. */
    vitals_clear(values);
    if (is_tick && !stands_in && heap_feed_read_for_rules(self->sizes, values))
        pass_own_vitals(self, values, time, false);
    scheduler_start_due(self->config.scheduler);
    if (self->state <= ATTACHMENT_LIVE && comes_to_need_sessions(self))
        timer_start(self->reopen, 0);
    if (is_tick) {
        check_for_stall(self);
        stream_tick(self->config.out,
                    counter_sessions_are_open(self->sessions) ? TICK_OF_KERNEL : TICK_ALONE, time);
        flush_soon(self);
    }
}

static poll_plan plan_poll(void *context) {
    return heap_feed_plan_poll(((attachment *)context)->sizes);
}

static void set_state(attachment *self, attachment_state state) {
    assert(state > self->state);
    self->state = state;
    self->config.on_change(self->config.context);
}

static void drop_sessions(attachment *self) {
    counter_sessions_free(self->sessions);
    self->sessions = NULL;
    self->sessions_state = SESSIONS_IN_USE;
    timer_stop(self->grace);
    timer_stop(self->reopen);
}

static void on_ready(void *context) {
    attachment *self = context;
    if (self->state > ATTACHMENT_LIVE)
        return;
    sampler_align(self->kernel, self->config.is_one_of_many);
    listen_for_silence(self);
    target_resume(self->watched);
    if (self->was_live)
        return;
    self->was_live = true;
    set_state(self, ATTACHMENT_LIVE);
    notice_event(self->config.out, (stream_event){.kind = EVENT_ATTACHED});
    scheduler_arm(self->config.scheduler, self->watched);
    heap_feed_note_armed(self->sizes);
    sampler_poll_now(self->kernel);
}

static void plan_to_reopen(attachment *self) {
    if (!self->reopen_ms)
        notice(self->config.out, EVENT_WARNING, "lost the runtime's counters (%s); trying again",
               self->failure.code ? self->failure.cause : "it ended the stream");
    self->reopen_ms = backoff_next(self->reopen_ms, FIRST_REOPEN_MS, LONGEST_REOPEN_MS);
    timer_start(self->reopen, self->reopen_ms);
}

/* The sessions have closed, or have had their time to. */
static void settle(void *context) {
    attachment *self = context;
    sessions_state ended_as = self->sessions_state;
    /* Of a process that we cannot see, a stream that ends is the only sign of its exit. */
    self->has_exited |= self->watched->visible ? target_has_exited(self->watched)
                                               : ended_as == SESSIONS_BROKEN && self->was_live;
    drop_sessions(self);
    if (self->has_exited)
        set_state(self, ATTACHMENT_EXITED);
    else if (self->state == ATTACHMENT_CLOSING)
        set_state(self, ATTACHMENT_CLOSED);
    else if (ended_as == SESSIONS_RENEWING)
        timer_start(self->reopen, 0);
    else if (self->was_live)
        plan_to_reopen(self);
    else
        set_state(self, ATTACHMENT_FAILED);
}

static void on_session_close(void *context, bool broken, const error *failure) {
    attachment *self = context;
    if (broken && self->sessions_state != SESSIONS_BROKEN) {
        self->sessions_state = SESSIONS_BROKEN;
        self->failure = failure ? *failure : (error){0};
        timer_start(self->grace, EXIT_GRACE_MS);
    }
    if ((self->state == ATTACHMENT_CLOSING || self->sessions_state == SESSIONS_RENEWING) &&
        counter_sessions_are_closed(self->sessions))
        timer_start(self->grace, 0);
}

/* Says what is left out, when that changes. */
static allowance_level review_room(attachment *self) {
    const counter_config *counters = &self->config.counters;
    allowance_level wanted = counter_sessions_use_meters(counters, self->watched->runtime.major)
                                 ? ALLOW_METERS
                                 : ALLOW_COUNTERS;
    allowance_level before = self->allowed.level;
    headroom room = self->config.skips_checks
                        ? headroom_unknown()
                        : limit_sampler_headroom(sampler_limits(self->kernel));
    error why;
    bool has_room = allowance_review(&self->allowed, &room, wanted, self->sessions != NULL,
                                     clock_steady_ns(), &why);
    allowance_level level = self->allowed.level;
    if (!has_room && (!self->leaves_out || level < before)) {
        self->leaves_out = true;
        notice(self->config.out, EVENT_WARNING, "%s; %s until there is room (%s)", why.cause,
               level == ALLOW_NOTHING
                   ? "the runtime is left alone, and `memory` counts garbage too,"
                   : "Meters are left out",
               "--no-safety-checks tries anyway");
    } else if (self->leaves_out && level > before) {
        self->leaves_out = level < wanted;
        notice(self->config.out, EVENT_NOTE, "the target has room for %s again",
               level == ALLOW_METERS ? "Meters" : "counters");
    }
    return level;
}

static void open_sessions(void *context) {
    attachment *self = context;
    assert(!self->sessions && self->state <= ATTACHMENT_LIVE);
    allowance_level level = review_room(self);
    self->is_held_back = level == ALLOW_NOTHING || self->watched->phase == RUNTIME_UNANSWERED;
    if (self->is_held_back)
        return;
    counter_config counters = self->config.counters;
    counters.omits_meters = level < ALLOW_METERS;
    self->said_silence = false;
    self->sessions =
        counter_sessions_start(self->watched, &counters, self->config.table, self->config.out,
                               (counter_callbacks){self, on_ready, on_counter, on_runtime_vitals,
                                                   on_collection, on_batch, on_session_close});
}

static void on_headroom(void *context) {
    attachment *self = context;
    /* A dump's own use of memory, descriptors and threads is soon over. */
    if (self->state != ATTACHMENT_LIVE || scheduler_is_busy(self->config.scheduler))
        return;
    if (self->is_held_back)
        open_sessions(self);
    if (!self->sessions)
        target_resume(self->watched);
    if (!counter_sessions_are_open(self->sessions) || self->sessions_state != SESSIONS_IN_USE)
        return;
    allowance_level before = self->allowed.level;
    allowance_level level = review_room(self);
    error no_room;
    if (level == before)
        return;
    /* Even a request to stop takes a descriptor. */
    if (!headroom_allows_question(&self->watched->process, &no_room)) {
        drop_sessions(self);
        self->is_held_back = true;
    } else if (level == ALLOW_COUNTERS) {
        counter_sessions_give_up_meters(self->sessions);
    } else {
        self->sessions_state = SESSIONS_TO_RENEW;
        timer_start(self->renew, 0);
    }
}

/* A session cannot be given more to send, so all are stopped in good order and opened again. */
static void renew(void *context) {
    attachment *self = context;
    if (self->state <= ATTACHMENT_LIVE)
        sampler_poll_now(self->kernel);
    if (self->state > ATTACHMENT_LIVE || self->sessions_state != SESSIONS_TO_RENEW)
        return;
    /* A stop that waits behind a capture, or for a stopped process, would outlast its grace. */
    if (self->state == ATTACHMENT_OPENING || scheduler_is_busy(self->config.scheduler) ||
        process_is_stopped(&self->watched->process)) {
        timer_start(self->renew, RENEW_POLL_MS);
        return;
    }
    self->sessions_state = SESSIONS_RENEWING;
    counter_sessions_stop(self->sessions);
    timer_start(self->grace, STOP_GRACE_MS);
}

static void begin_closing(attachment *self, uint64_t grace_ms) {
    self->state = ATTACHMENT_CLOSING;
    timer_stop(self->reopen);
    bool waits = self->sessions && !counter_sessions_are_closed(self->sessions);
    timer_start(self->grace, waits ? grace_ms : 0);
}

static void on_gone(void *context) {
    attachment *self = context;
    self->has_exited = true;
    if (self->state < ATTACHMENT_CLOSING)
        begin_closing(self, EXIT_GRACE_MS);
}

/* Dumps can be read from releases whose heaps cannot be measured. */
static bool check_memory(attachment *self, error *err) {
    vital_set needed = self->config.counters.needed->vitals;
    error ignored;
    return heap_feed_check(self->sizes, err) ||
           (!(needed & HEAP_SIZE_VITALS) && self->watched->visible &&
            outside_can_read(&self->watched->process, &ignored));
}

attachment *attachment_start(target *watched, const attachment_config *config) {
    attachment *self = must_alloc(sizeof *self);
    *self = (attachment){.watched = watched,
                         .config = *config,
                         .garbage = garbage_check_new(watched, config->out),
                         .sizes = heap_feed_new(watched, config->source,
                                                scheduler_triggers(config->scheduler), config->out),
                         .grace = timer_new(config->loop, settle, self),
                         .reopen = timer_new(config->loop, open_sessions, self),
                         .flush = timer_new(config->loop, flush, self),
                         .silence = timer_new(config->loop, on_silence, self),
                         .renew = timer_new(config->loop, renew, self)};
    error unusable;
    if (config->source == SOURCE_MEMORY && !check_memory(self, &unusable)) {
        self->failure = unusable;
        set_state(self, ATTACHMENT_FAILED);
        return self;
    }
    comes_to_need_sessions(self);
    self->kernel = sampler_new(
        config->loop, watched, config->counters.needed->vitals & vitals_from(FROM_KERNEL),
        config->counters.interval_s, config->maps != MAPS_NEVER || has_rules(self),
        (sampler_callbacks){self, on_kernel_vitals, plan_poll, on_gone, on_headroom,
                            awaits_counters});
    sampler_tick_now(self->kernel);
    if (self->has_exited)
        return self;
    self->maps =
        smaps_sampler_new(config->loop, watched, config->maps, config->source != SOURCE_RUNTIME,
                          config->scheduler, config->out);
    timer_stop(self->reopen);
    if (self->needs_sessions)
        open_sessions(self);
    /* Sessions that wait for another tool to resume the runtime must not hold up all else. */
    if (!self->sessions || watched->phase == RUNTIME_SUSPENDED_FOR_OTHER)
        on_ready(self);
    else
        timer_start(self->silence, SLOW_OPENING_MS);
    return self;
}

void attachment_free(attachment *self) {
    drop_sessions(self);
    sampler_free(self->kernel);
    smaps_sampler_free(self->maps);
    garbage_check_free(self->garbage);
    heap_feed_free(self->sizes);
    timer_free(self->grace);
    timer_free(self->reopen);
    timer_free(self->flush);
    timer_free(self->silence);
    timer_free(self->renew);
    free(self);
}

void attachment_need_more(attachment *self, const selection *more) {
    if (self->state > ATTACHMENT_LIVE)
        return;
    heap_feed_note_armed(self->sizes);
    sampler_want(self->kernel, more->vitals & vitals_from(FROM_KERNEL));
    if (self->sessions && self->sessions_state == SESSIONS_IN_USE &&
        !counter_sessions_cover(self->sessions, more))
        self->sessions_state = SESSIONS_TO_RENEW;
    if (self->state == ATTACHMENT_LIVE)
        listen_for_silence(self);
    timer_start(self->renew, 0);
}

void attachment_stop(attachment *self) {
    /* No session may end in these phases, so its grace would pass in vain. The first is over once
     * we are live, and the second with its snapshot. */
    runtime_phase phase = self->watched->phase;
    error stopped;
    if (self->state >= ATTACHMENT_CLOSING || phase == RUNTIME_WALKING ||
        (phase == RUNTIME_SUSPENDED_FOR_US && self->sessions &&
         target_check_running(self->watched, &stopped)))
        return;
    sampler_free(self->kernel);
    self->kernel = NULL;
    smaps_sampler_free(self->maps);
    self->maps = NULL;
    if (process_is_stopped(&self->watched->process))
        drop_sessions(self);
    if (self->sessions)
        counter_sessions_stop(self->sessions);
    begin_closing(self, STOP_GRACE_MS);
}

void attachment_pause(attachment *self) {
    self->is_held_back = false;
    drop_sessions(self);
}

void attachment_resume(attachment *self) {
    if (self->sessions)
        return;
    if (self->state == ATTACHMENT_CLOSING)
        timer_start(self->grace, 0);
    else if (self->state < ATTACHMENT_CLOSING && self->needs_sessions)
        timer_start(self->reopen, 0);
}

attachment_state attachment_get_state(const attachment *self) {
    return self->state;
}

bool attachment_was_live(const attachment *self) {
    return self->was_live;
}

bool attachment_needs_sessions(const attachment *self) {
    return self->needs_sessions;
}

const error *attachment_failure(const attachment *self) {
    return &self->failure;
}
