#include "watcher/attachment_parts.h"

#include "base/memory.h"
#include "ipc/commands.h"
#include "target/notice.h"

#include <stdlib.h>

enum {
    /* A runtime ends its streams a little before its process exits. */
    EXIT_GRACE_MS = 1000,
    /* Each stop has its own timeout; this also covers waiting for a first tick of Meters. */
    STOP_GRACE_MS = 4000,
    FIRST_REOPEN_MS = 1000,
    LONGEST_REOPEN_MS = 60000,
    START_POLL_MS = 100,
    WIDEN_LOOK_MS = 250,
};

static void set_state(attachment *link, attachment_state state) {
    link->state = state;
    link->config.on_change(link->config.context);
}

static void drop_feed(attachment *link) {
    ipc_cancel(link->question);
    link->question = NULL;
    counter_sessions_free(link->runtime);
    link->runtime = NULL;
    link->broken = link->is_renewing = false;
    timer_stop(link->grace);
    timer_stop(link->reopen);
}

static void on_feed_ready(void *context) {
    attachment *link = context;
    const target *watched = link->watched;
    if (link->state > ATTACHMENT_LIVE)
        return;
    sampler_align(link->kernel, link->config.is_one_of_many);
    if (link->was_live) {
        attachment_listen_for_silence(link);
        return;
    }
    link->was_live = true;
    if (watched->may_be_suspended && link->config.resume_runtime && watched->runtime.major >= 5)
        ipc_resume_runtime(watched->channel);
    set_state(link, ATTACHMENT_LIVE);
    notice_event(link->config.out, (stream_event){.kind = EVENT_ATTACHED});
    captures_arm(link->config.captures, watched);
    attachment_listen_for_silence(link);
    sampler_poll_now(link->kernel);
}

static void plan_to_reopen(attachment *link) {
    if (!link->reopen_ms)
        notice(link->config.out, EVENT_WARNING, "lost the runtime's counters (%s); trying again",
               link->failure.code ? link->failure.cause : "it ended the stream");
    link->reopen_ms = link->reopen_ms ? link->reopen_ms * 2 : FIRST_REOPEN_MS;
    if (link->reopen_ms > LONGEST_REOPEN_MS)
        link->reopen_ms = LONGEST_REOPEN_MS;
    timer_start(link->reopen, link->reopen_ms);
}

/* The feed has closed, or has had its time to. */
static void settle(void *context) {
    attachment *link = context;
    const target *watched = link->watched;
    /* Of a process that we cannot see, a stream that ends is the only sign of its exit. */
    link->exited |=
        watched->visible ? !process_is_alive(&watched->process) : link->broken && link->was_live;
    bool renews = link->is_renewing;
    drop_feed(link);
    if (link->exited)
        set_state(link, ATTACHMENT_EXITED);
    else if (link->state == ATTACHMENT_CLOSING)
        set_state(link, ATTACHMENT_CLOSED);
    else if (renews)
        timer_start(link->reopen, 0);
    else if (link->was_live)
        plan_to_reopen(link);
    else
        set_state(link, ATTACHMENT_FAILED);
}

static void on_feed_close(void *context, bool broken, const error *failure) {
    attachment *link = context;
    if (broken && !link->broken) {
        link->broken = true;
        link->failure = failure ? *failure : (error){0};
        timer_start(link->grace, EXIT_GRACE_MS);
    }
    if ((link->state == ATTACHMENT_CLOSING || link->is_renewing) &&
        counter_sessions_are_closed(link->runtime))
        timer_start(link->grace, 0);
}

static void on_start_answer(void *context, ipc_answer *answer) {
    attachment *link = context;
    runtime_info info;
    link->question = NULL;
    if (!ipc_read_runtime_info(answer, &info, &link->failure)) {
        link->broken = true;
        timer_start(link->grace, 0);
        return;
    }
    link->awaits_start = !info.has_started;
    if (link->state < ATTACHMENT_CLOSING)
        timer_start(link->reopen, link->awaits_start ? START_POLL_MS : 0);
    if (!link->awaits_start) {
        link->patience_s = 0;
        timer_start(link->silence, SILENCE_GRACE_MS);
    }
}

static void open_feed(void *context) {
    attachment *link = context;
    if (link->question)
        return;
    if (process_is_stopped(&link->watched->process) || captures_are_busy(link->config.captures)) {
        timer_start(link->reopen, FIRST_REOPEN_MS);
        return;
    }
    if (link->awaits_start) {
        link->question = ipc_ask_runtime_info(link->watched->channel, on_start_answer, link);
        return;
    }
    link->lacks_feed = false;
    link->runtime = counter_sessions_start(
        link->watched, &link->config.feed, link->config.table, link->config.out,
        (counter_callbacks){link, on_feed_ready, attachment_on_counter,
                            attachment_on_runtime_vitals, attachment_on_batch, on_feed_close});
    link->config.feed.reopens = true;
}

static bool must_await_start(const attachment *link) {
    return target_stays_suspended(link->watched, link->config.resume_runtime);
}

/* A session cannot be given more to send, so the feed is stopped in good order and opened again. */
static void widen(void *context) {
    attachment *link = context;
    if (link->state > ATTACHMENT_LIVE)
        return;
    sampler_poll_now(link->kernel);
    if (!link->lacks_feed || !link->runtime || link->is_renewing || link->broken ||
        link->state > ATTACHMENT_LIVE)
        return;
    if (link->state == ATTACHMENT_OPENING || captures_are_busy(link->config.captures) ||
        process_is_stopped(&link->watched->process)) {
        timer_start(link->widen, WIDEN_LOOK_MS);
        return;
    }
    link->is_renewing = true;
    counter_sessions_stop(link->runtime);
    timer_start(link->grace, STOP_GRACE_MS);
}

static void begin_closing(attachment *link, uint64_t grace_ms) {
    link->state = ATTACHMENT_CLOSING;
    timer_stop(link->reopen);
    bool waits = link->runtime && !counter_sessions_are_closed(link->runtime);
    timer_start(link->grace, waits ? grace_ms : 0);
}

static void on_gone(void *context) {
    attachment *link = context;
    link->exited = true;
    if (link->state < ATTACHMENT_CLOSING)
        begin_closing(link, EXIT_GRACE_MS);
}

attachment *attachment_start(const target *watched, const attachment_config *config) {
    attachment *link = must_alloc(sizeof *link);
    link->watched = watched;
    link->config = *config;
    link->grace = timer_new(config->loop, settle, link);
    link->reopen = timer_new(config->loop, open_feed, link);
    link->silence = timer_new(config->loop, attachment_on_silence, link);
    link->widen = timer_new(config->loop, widen, link);
    link->kernel = sampler_new(
        config->loop, watched, config->feed.needed->vitals & vitals_from(FROM_KERNEL),
        config->feed.interval_s,
        (sampler_callbacks){link, attachment_on_kernel_vitals, attachment_plan_poll, on_gone});
    sampler_tick_now(link->kernel);
    if (link->exited)
        return link;
    link->maps =
        smaps_sampler_new(config->loop, watched, config->maps, config->captures, config->out);
    bool needs_feed = counter_sessions_are_needed(config->feed.needed);
    link->awaits_start = needs_feed && must_await_start(link);
    if (needs_feed)
        open_feed(link);
    if (!needs_feed || link->awaits_start)
        on_feed_ready(link);
    return link;
}

void attachment_free(attachment *link) {
    drop_feed(link);
    sampler_free(link->kernel);
    smaps_sampler_free(link->maps);
    timer_free(link->grace);
    timer_free(link->reopen);
    timer_free(link->silence);
    timer_free(link->widen);
    free(link);
}

void attachment_need_more(attachment *link, const selection *more) {
    if (link->state > ATTACHMENT_LIVE)
        return;
    sampler_want(link->kernel, more->vitals & vitals_from(FROM_KERNEL));
    if (link->runtime) {
        link->lacks_feed |= !counter_sessions_cover(link->runtime, more);
    } else if (counter_sessions_are_needed(more) &&
               !counter_sessions_are_needed(link->config.feed.needed)) {
        link->lacks_feed = true;
        link->awaits_start = must_await_start(link);
        timer_start(link->reopen, 0);
    }
    if (link->state == ATTACHMENT_LIVE)
        attachment_listen_for_silence(link);
    timer_start(link->widen, 0);
}

void attachment_stop(attachment *link) {
    /* Sessions on a suspended runtime must outlast its resumption, which is moments away. */
    bool is_resuming =
        link->state == ATTACHMENT_OPENING && link->watched->may_be_suspended && link->runtime;
    bool is_walking = link->watched->channel && ipc_channel_is_walking(link->watched->channel);
    if (link->state >= ATTACHMENT_CLOSING || is_resuming || is_walking)
        return;
    sampler_free(link->kernel);
    link->kernel = NULL;
    smaps_sampler_free(link->maps);
    link->maps = NULL;
    /* A frozen runtime would take the request only later, when the id may be another's. */
    if (process_is_stopped(&link->watched->process))
        drop_feed(link);
    if (link->runtime)
        counter_sessions_stop(link->runtime);
    begin_closing(link, STOP_GRACE_MS);
}

void attachment_pause(attachment *link) {
    drop_feed(link);
}

void attachment_resume(attachment *link) {
    if (link->runtime)
        return;
    if (link->state == ATTACHMENT_CLOSING)
        timer_start(link->grace, 0);
    else if (link->state < ATTACHMENT_CLOSING &&
             counter_sessions_are_needed(link->config.feed.needed))
        timer_start(link->reopen, 0);
}

attachment_state attachment_get_state(const attachment *link) {
    return link->state;
}

bool attachment_was_live(const attachment *link) {
    return link->was_live;
}

const error *attachment_failure(const attachment *link) {
    return &link->failure;
}
