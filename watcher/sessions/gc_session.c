#include "watcher/sessions/gc_session.h"

#include "base/memory.h"
#include "target/notice.h"

#include <math.h>
#include <stdlib.h>

struct gc_session {
    const session_link *link;
    runtime_vitals *state;
    gc_callback on_collection;
    trace_session *session;
    gc_tracker *tracker;
    uint64_t lost_events; /* when the tracker was made */
    timer *duty;
    bool opened_once, stopping;
    bool sampling, resting, said_sampling;
    /* Since the start of this second, or of this window while sampling. */
    int64_t counting_since_ns;
    int64_t collections, pause_ns;
};

static void start_counting(gc_session *part, int64_t time_ns) {
    part->counting_since_ns = time_ns;
    part->collections = part->pause_ns = 0;
}

static double seconds_counted(const gc_session *part) {
    return fmax(ns_to_seconds(clock_steady_ns() - part->counting_since_ns), 0.001);
}

static void rest(gc_session *part) {
    part->sampling = part->resting = true;
    part->state->sees_collections = false;
    part->state->sampled_pause_share = ns_to_seconds(part->pause_ns) / seconds_counted(part);
    session_stop(part->session);
    if (!part->said_sampling)
        notice(part->link->out, EVENT_NOTE,
               "the target collects over %d times a second, so GC events are now taken only part "
               "of the time: heap.before, heap.after and heap.live may lag",
               GC_SESSION_MAX_RATE);
    part->said_sampling = true;
}

static void note_collection(void *context, const gc_record *collection) {
    gc_session *part = context;
    if (!part->sampling && part->collections <= GC_SESSION_MAX_RATE &&
        collection->end_ns - part->counting_since_ns > NS_PER_S)
        start_counting(part, collection->end_ns);
    part->collections++;
    part->pause_ns += collection->pause_ns;
    runtime_vitals_note_collection(part->state, collection);
    part->on_collection(part->link->context, collection);
}

static void start_tracking(gc_session *part, uint64_t lost_events) {
    gc_tracker_free(part->tracker);
    part->tracker = gc_tracker_new(note_collection, part);
    part->lost_events = lost_events;
}

static void on_open(void *context) {
    gc_session *part = context;
    start_counting(part, clock_steady_ns());
    part->state->sees_collections = !part->sampling;
    if (part->sampling)
        timer_start(part->duty, GC_SESSION_WINDOW_MS);
    if (!part->opened_once)
        part->link->on_open(part->link->context);
    part->opened_once = true;
}

static void on_event(void *context, const nettrace_event *event) {
    gc_tracker_add(((gc_session *)context)->tracker, event);
}

static void on_batch(void *context, bool whole) {
    gc_session *part = context;
    if (!whole)
        return;
    /* With events missing, a suspension could be paired with a much later restart. */
    uint64_t lost = session_lost_events(part->session);
    if (lost != part->lost_events)
        start_tracking(part, lost);
    gc_tracker_flush(part->tracker);
    double pause_s = ns_to_seconds(gc_tracker_take_pause_ns(part->tracker));
    if (!part->sampling)
        part->state->unreported_pause_s += pause_s;
    if (!part->sampling && !part->stopping && part->collections > GC_SESSION_MAX_RATE &&
        !ipc_channel_is_walking(part->link->watched->channel))
        rest(part);
    part->link->on_batch(part->link->context, lost > 0);
}

/* Half the rate, so that a target near it does not swing to and fro. */
static void judge_window(gc_session *part) {
    double seconds = seconds_counted(part);
    part->state->sampled_pause_share = ns_to_seconds(part->pause_ns) / seconds;
    part->sampling = (double)part->collections / seconds > GC_SESSION_MAX_RATE / 2.0;
    timer_start(part->duty, part->sampling ? GC_SESSION_REST_MS : 0);
}

static void on_close(void *context, const error *failure) {
    gc_session *part = context;
    session_free(part->session);
    part->session = NULL;
    timer_stop(part->duty);
    if (part->resting && !part->stopping && !failure)
        judge_window(part);
    else
        part->link->on_close(part->link->context, !part->stopping, failure);
}

static void open_session(gc_session *part) {
    static const session_callbacks callbacks = {on_open, on_event, on_batch, on_close};
    static const trace_provider provider = {GC_PROVIDER, GC_KEYWORD, 4, NULL};
    const target *watched = part->link->watched;
    trace_config config = {
        .providers = &provider, .provider_count = 1, .buffer_mb = SESSION_BUFFER_MB};
    start_tracking(part, 0);
    part->resting = false;
    part->session =
        session_start(watched->channel, watched->runtime.major, &config, &callbacks, part);
}

static void on_duty(void *context) {
    gc_session *part = context;
    if (ipc_channel_is_walking(part->link->watched->channel))
        timer_start(part->duty, GC_SESSION_WINDOW_MS);
    else if (part->session)
        rest(part);
    else if (process_is_stopped(&part->link->watched->process))
        timer_start(part->duty, GC_SESSION_REST_MS);
    else
        open_session(part);
}

gc_session *gc_session_start(const session_link *link, runtime_vitals *state,
                             gc_callback on_collection) {
    gc_session *part = must_alloc(sizeof *part);
    part->link = link;
    part->state = state;
    part->on_collection = on_collection;
    part->duty = timer_new(ipc_channel_loop(link->watched->channel), on_duty, part);
    open_session(part);
    return part;
}

void gc_session_stop(gc_session *part) {
    part->stopping = true;
    timer_stop(part->duty);
    if (part->session)
        session_stop(part->session);
}

bool gc_session_is_closed(const gc_session *part) {
    return !part->session;
}

void gc_session_free(gc_session *part) {
    if (!part)
        return;
    session_free(part->session);
    gc_tracker_free(part->tracker);
    timer_free(part->duty);
    free(part);
}
