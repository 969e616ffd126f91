#include "capture/walk_session.h"

#include "base/clock.h"
#include "base/memory.h"
#include "counters/gc_events.h"
#include "ipc/commands.h"

#include <stdlib.h>

enum {
    LOOK_MS = 250,
    /* A runtime sends what it has every 100 ms. */
    QUIET_LOOKS_BEFORE_STOP = 2,
    FROZEN_LOOKS = IPC_TIMEOUT_MS / LOOK_MS,
    NOTICE_HANG_UP_MS = 250,
    /* A dying process closes its sockets a moment before the kernel calls it dead. */
    DYING_MS = 100,
    LEAST_PATIENCE_S = 60,
    UNSEEN_HEAP_PATIENCE_S = 600,
    SLOWEST_HEAP_BYTES_PER_S = 5000000,
};

struct walk_session {
    const target *watched;
    walk_config config;
    ipc_request *question;
    trace_session *session;
    gc_tracker *tracker;
    timer *look, *refusal, *ending;
    bool was_cut_off;
    /* Counted in looks, so that time in which we ourselves stood still does not count. */
    int quiet_looks, fruitless_looks, frozen_looks;
    int64_t asked_ns, opened_ns, pause_ns;
    uint64_t lost_events;
    error failure;
};

static void end(void *context) {
    walk_session *self = context;
    const target *watched = self->watched;
    if (self->was_cut_off && watched->visible && !process_is_alive(&watched->process)) {
        error_set(&self->failure, ERROR_INCOMPLETE, "the target died during its snapshot");
        error_set_remedy(&self->failure,
                         "if it was near its memory limit, take one while the heap is smaller");
    }
    ipc_channel_set_walking(watched->channel, false);
    error failure = self->failure; /* the callback may free the session, and then read it */
    self->config.on_end(self->config.context, failure.code ? &failure : NULL);
}

static void hang_up(walk_session *self) {
    ipc_cancel(self->question);
    self->question = NULL;
    session_free(self->session);
    self->session = NULL;
    timer_stop(self->look);
}

static void cut_off(walk_session *self, const error *failure) {
    if (!self->failure.code && failure)
        self->failure = *failure;
    else if (!self->failure.code)
        error_set(&self->failure, ERROR_INCOMPLETE,
                  "the runtime hung up before the snapshot's end");
    if (self->asked_ns || self->failure.code == ERROR_BAD_INPUT)
        self->failure.code = ERROR_CANNOT_CAPTURE;
    self->was_cut_off = true;
    hang_up(self);
    timer_start(self->ending, DYING_MS);
}

/* The runtime serves one command at a time, so any answer means that it has left the walk. */
static void on_walk_left(void *context, ipc_answer *answer) {
    (void)answer;
    walk_session *self = context;
    self->question = NULL;
    timer_start(self->ending, NOTICE_HANG_UP_MS);
}

void walk_session_abandon(walk_session *self, const error *why, bool lingers) {
    if (!self->session && (self->failure.code || !self->question))
        return;
    self->failure = *why;
    hang_up(self);
    if (lingers && self->asked_ns && !process_is_stopped(&self->watched->process))
        self->question = ipc_ask_runtime_info(self->watched->channel, on_walk_left, self);
    else
        timer_start(self->ending, 0);
}

static int patience_s(const walk_session *self) {
    double heap = self->config.heap_bytes;
    return heap > 0 ? LEAST_PATIENCE_S + (int)(heap / SLOWEST_HEAP_BYTES_PER_S)
                    : UNSEEN_HEAP_PATIENCE_S;
}

static void on_look(void *context) {
    walk_session *self = context;
    error failure;
    timer_start(self->look, LOOK_MS);
    self->quiet_looks++;
    self->fruitless_looks++;
    if (self->quiet_looks > 1 && !target_check_running(self->watched, &failure)) {
        if (++self->frozen_looks >= FROZEN_LOOKS)
            cut_off(self, &failure);
        return;
    }
    self->frozen_looks = 0;
    if (self->fruitless_looks > patience_s(self) * (1000 / LOOK_MS)) {
        error_set(&failure, ERROR_INCOMPLETE, "the runtime has %s for %d s",
                  self->quiet_looks < self->fruitless_looks ? "made no progress" : "sent nothing",
                  patience_s(self));
        error_set_remedy(&failure, "one of its threads may be keeping the GC from starting");
        cut_off(self, &failure);
    } else if (self->opened_ns && self->quiet_looks > QUIET_LOOKS_BEFORE_STOP) {
        /* The walk's last event was lost. A stop cannot cut a walk short: it waits its turn. */
        session_stop(self->session);
    }
}

static void note_collection(void *context, const gc_record *collection) {
    walk_session *self = context;
    if (collection->generation == 2 && collection->pause_ns > self->pause_ns)
        self->pause_ns = collection->pause_ns;
}

static void on_open(void *context) {
    walk_session *self = context;
    self->opened_ns = clock_steady_ns();
    self->quiet_looks = self->fruitless_looks = 0;
}

static void on_bytes(void *context, span bytes) {
    walk_session *self = context;
    self->quiet_looks = 0;
    if (!self->failure.code)
        self->config.on_bytes(self->config.context, bytes, &self->failure);
}

static void on_event(void *context, const nettrace_event *event) {
    walk_session *self = context;
    uint64_t objects = heap_walk_objects(self->config.walk);
    heap_walk_add(self->config.walk, event, session_pointer_size(self->session));
    gc_tracker_add(self->tracker, event);
    /* In a busy target the stream is never quiet. What comes from after the runtime's answer comes
     * after the walk, and a stop waits its turn in any case. */
    bool is_late = event->time_ns > self->opened_ns && self->watched->runtime.major >= 5;
    if (is_late)
        session_stop(self->session);
    /* A walk that took long reads as a clock of the target's own, and then all of it seems late. */
    if (heap_walk_objects(self->config.walk) > objects ||
        (!is_late && !heap_walk_has_ended(self->config.walk)))
        self->fruitless_looks = 0;
}

static void give_up(void *context) {
    walk_session *self = context;
    error why = self->failure;
    walk_session_abandon(self, &why, true);
}

static void on_batch(void *context, bool whole) {
    (void)whole;
    walk_session *self = context;
    if (self->failure.code)
        timer_start(self->refusal, 0);
    else if (heap_walk_has_ended(self->config.walk) || session_lost_events(self->session) > 0)
        session_stop(self->session);
}

static void on_close(void *context, const error *failure) {
    walk_session *self = context;
    if (!session_saw_end_mark(self->session)) {
        cut_off(self, failure);
        return;
    }
    self->lost_events = session_lost_events(self->session);
    gc_tracker_flush(self->tracker);
    hang_up(self);
    timer_start(self->ending, 0);
}

static void start_walk(walk_session *self) {
    static const session_callbacks callbacks = {on_open, on_event, on_batch, on_close};
    static const trace_provider provider = {GC_PROVIDER, HEAP_WALK_KEYWORDS, HEAP_WALK_LEVEL, NULL};
    trace_config config = {
        .providers = &provider, .provider_count = 1, .buffer_mb = self->config.buffer_mb};
    self->asked_ns = clock_steady_ns();
    self->session = session_start_bulk(self->watched->channel, self->watched->runtime.major,
                                       &config, &callbacks, on_bytes, self);
    timer_start(self->look, LOOK_MS);
}

static void on_primer_open(void *context) {
    session_stop(((walk_session *)context)->session);
}

static void ignore_event(void *context, const nettrace_event *event) {
    (void)context;
    (void)event;
}

static void on_primer_close(void *context, const error *failure) {
    walk_session *self = context;
    if (failure) {
        cut_off(self, failure);
        return;
    }
    session_free(self->session);
    start_walk(self);
}

/* The runtime sends each type's name once. A session without the keyword for types, opened and
 * stopped, makes it forget which it has sent. */
static void start_primer(walk_session *self) {
    static const session_callbacks callbacks = {on_primer_open, ignore_event, NULL,
                                                on_primer_close};
    static const trace_provider provider = {GC_PROVIDER, GC_KEYWORD, 4, NULL};
    static const trace_config config = {
        .providers = &provider, .provider_count = 1, .buffer_mb = 1};
    self->session = session_start(self->watched->channel, self->watched->runtime.major, &config,
                                  &callbacks, self);
}

/* A session that ends before its runtime has started crashes that runtime when it does. */
static void on_start_answer(void *context, ipc_answer *answer) {
    walk_session *self = context;
    runtime_info info;
    error failure;
    self->question = NULL;
    if (ipc_read_runtime_info(answer, &info, &failure) &&
        (info.has_started || fail(&failure, ERROR_CANNOT_CAPTURE,
                                  "the runtime has not started, so it has no heap yet")))
        start_primer(self);
    else
        cut_off(self, &failure);
}

walk_session *walk_session_start(const target *watched, const walk_config *config) {
    uv_loop_t *loop = ipc_channel_loop(watched->channel);
    walk_session *self = must_alloc(sizeof *self);
    self->watched = watched;
    self->config = *config;
    self->tracker = gc_tracker_new(note_collection, self);
    self->look = timer_new(loop, on_look, self);
    self->refusal = timer_new(loop, give_up, self);
    self->ending = timer_new(loop, end, self);
    ipc_channel_set_walking(watched->channel, true);
    if (watched->may_be_suspended && !watched->runtime.has_started)
        self->question = ipc_ask_runtime_info(watched->channel, on_start_answer, self);
    else
        start_primer(self);
    return self;
}

void walk_session_free(walk_session *self) {
    gc_tracker_free(self->tracker);
    timer_free(self->look);
    timer_free(self->refusal);
    timer_free(self->ending);
    free(self);
}

bool walk_session_was_asked(const walk_session *self) {
    return self->asked_ns != 0;
}

uint64_t walk_session_lost_events(const walk_session *self) {
    return self->lost_events;
}

/* If the GC's own events were lost, the runtime's answer came as the walk ended. */
double walk_session_pause_ms(const walk_session *self) {
    return (double)ns_to_delay_ms(self->pause_ns ? self->pause_ns
                                                 : self->opened_ns - self->asked_ns);
}
