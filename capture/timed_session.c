#include "capture/timed_session.h"

#include "base/clock.h"
#include "base/memory.h"
#include "ipc/commands.h"
#include "ipc/session.h"

#include <math.h>
#include <stdlib.h>

enum {
    LOOK_MS = 250,
    FROZEN_LOOKS = IPC_TIMEOUT_MS / LOOK_MS,
    /* For a runtime to start its stream, and between the parts of a rundown. */
    PATIENCE_S = 60,
    /* To start it, once the trace is no longer wanted. */
    SHORT_PATIENCE_S = IPC_TIMEOUT_MS / 1000,
    /* A dying process closes its sockets a moment before the kernel calls it dead. */
    DYING_LOOKS = 2000 / LOOK_MS,
};

/* A rundown needs a runtime that is up, which one that was just resumed is not. */
#define LEAST_S_AFTER_RESUME 0.25

struct timed_session {
    const target *watched;
    timed_config config;
    ipc_request *question;
    trace_session *session;
    timer *look, *deadline, *refusal, *ending;
    bool awaits_start, was_resumed, is_due, is_over;
    bool saw_event, was_hung_up_on;
    /* Counted in looks, so that time in which we ourselves stood still does not count. */
    int quiet_looks, fruitless_looks, frozen_looks, dying_looks;
    int64_t began_ns, stopped_ns;
    error refused;
    timed_ending result;
};

/* Only its exit is a reason for a runtime to hang up. Returns false while that cannot be told. */
static bool explain_hang_up(timed_session *self) {
    const target *watched = self->watched;
    if (!watched->visible || !process_is_alive(&watched->process))
        return true;
    if (self->dying_looks++ < DYING_LOOKS)
        return false;
    self->result.was_stopped = true;
    error_set(&self->result.failure, ERROR_INCOMPLETE, "the runtime hung up, though it still runs");
    return true;
}

static void end(void *context) {
    timed_session *self = context;
    if (self->was_hung_up_on && !explain_hang_up(self)) {
        timer_start(self->ending, LOOK_MS);
        return;
    }
    timed_ending result = self->result; /* the callback may free the session, and then read it */
    self->config.on_end(self->config.context, &result);
}

void timed_session_hang_up(timed_session *self, const error *why) {
    if (self->is_over)
        return;
    self->is_over = true;
    self->result.was_stopped = self->stopped_ns || why;
    if (!self->stopped_ns)
        self->stopped_ns = clock_steady_ns();
    if (why)
        self->result.failure = *why;
    if (self->session) {
        self->result.saw_end_mark = session_saw_end_mark(self->session);
        self->result.lost_events = session_lost_events(self->session);
    }
    ipc_cancel(self->question);
    session_free(self->session);
    self->question = NULL;
    self->session = NULL;
    timer_stop(self->look);
    timer_stop(self->deadline);
    timer_start(self->ending, 0);
}

/* A stopped process would take the request only later, when the id may be another's. */
static void stop_if_due(timed_session *self) {
    error frozen;
    if (!self->is_due || self->stopped_ns || !target_check_running(self->watched, &frozen))
        return;
    self->stopped_ns = clock_steady_ns();
    self->quiet_looks = self->fruitless_looks = 0;
    session_stop(self->session);
}

static void on_deadline(void *context) {
    timed_session *self = context;
    self->is_due = true;
    stop_if_due(self);
}

/* Time counts from the first bytes. A runtime sends none until it has started, and a session that
 * ends before then crashes it. */
static void set_deadline(timed_session *self) {
    double duration_s = fmax(self->config.duration_s, self->was_resumed ? LEAST_S_AFTER_RESUME : 0);
    if (self->began_ns && !self->is_over && isfinite(duration_s))
        timer_start(self->deadline,
                    ns_to_delay_ms(self->began_ns + seconds_to_ns(duration_s) - clock_steady_ns()));
}

void timed_session_shorten(timed_session *self, double duration_s) {
    self->config.duration_s = fmin(self->config.duration_s, duration_s);
    set_deadline(self);
}

static void on_open(void *context) {
    timed_session *self = context;
    const target *watched = self->watched;
    self->was_resumed =
        self->config.resumes && watched->may_be_suspended && watched->runtime.major >= 5;
    if (self->was_resumed)
        ipc_resume_runtime(watched->channel);
}

static void on_bytes(void *context, span bytes) {
    timed_session *self = context;
    self->quiet_looks = 0;
    if (!self->began_ns) {
        self->began_ns = clock_steady_ns();
        self->result.has_data = true;
        set_deadline(self);
    }
    if (!self->refused.code && !self->config.on_bytes(self->config.context, bytes, &self->refused))
        timer_start(self->refusal, 0);
}

static void give_up(void *context) {
    timed_session *self = context;
    timed_session_hang_up(self, &self->refused);
}

/* A runtime that never gets to our stop, being held up by another client, goes on sampling. */
static bool brings_end_nearer(const timed_session *self, const nettrace_event *event) {
    return !self->stopped_ns || event->time_ns < self->stopped_ns ||
           strcmp(event->metadata->provider, RUNDOWN_PROVIDER) == 0;
}

static void on_event(void *context, const nettrace_event *event) {
    timed_session *self = context;
    self->saw_event = true;
    if (brings_end_nearer(self, event))
        self->fruitless_looks = 0;
    if (self->config.events)
        profile_decoder_add(self->config.events, event, session_pointer_size(self->session));
}

static void on_close(void *context, const error *failure) {
    timed_session *self = context;
    error why = failure ? *failure : (error){0};
    bool is_cut = !failure && !session_saw_end_mark(self->session);
    self->result.has_data = self->saw_event || session_saw_end_mark(self->session);
    if (is_cut && !self->saw_event)
        error_set(&why, ERROR_INCOMPLETE, "the runtime hung up before it sent any event");
    else if (self->began_ns && why.code)
        why.code = ERROR_CANNOT_CAPTURE;
    self->was_hung_up_on = is_cut && self->saw_event;
    timed_session_hang_up(self, why.code ? &why : NULL);
}

static void open_session(timed_session *self) {
    static const session_callbacks callbacks = {on_open, on_event, NULL, on_close};
    self->session = session_start_bulk(self->watched->channel, self->watched->runtime.major,
                                       &self->config.request, &callbacks, on_bytes, self);
    if (self->config.events)
        session_keep_stacks(self->session);
}

static void on_start_answer(void *context, ipc_answer *answer) {
    timed_session *self = context;
    runtime_info info;
    error failure;
    self->question = NULL;
    if (!ipc_read_runtime_info(answer, &info, &failure)) {
        timed_session_hang_up(self, &failure);
    } else if (info.has_started) {
        self->awaits_start = false;
        open_session(self);
    }
}

static void ask_whether_started(timed_session *self) {
    error failure;
    error_set(&failure, ERROR_CANNOT_CAPTURE,
              "the runtime has not started, so there is nothing to trace");
    if (self->quiet_looks > FROZEN_LOOKS)
        timed_session_hang_up(self, &failure);
    else if (!self->question)
        self->question = ipc_ask_runtime_info(self->watched->channel, on_start_answer, self);
}

/* In between, a target may be quiet or stand still for as long as it likes. */
static bool waits_for_runtime(const timed_session *self) {
    const target *watched = self->watched;
    return !self->began_ns || self->is_due ||
           (watched->visible && !process_is_alive(&watched->process));
}

/* A session that ends before its runtime has started crashes it, so that is waited for. */
static int patience_s(const timed_session *self) {
    const target *watched = self->watched;
    bool may_be_starting = watched->may_be_suspended && !watched->runtime.has_started;
    return self->began_ns || self->config.duration_s > 0 || may_be_starting ? PATIENCE_S
                                                                            : SHORT_PATIENCE_S;
}

static void on_look(void *context) {
    timed_session *self = context;
    error failure;
    timer_start(self->look, LOOK_MS);
    if (!waits_for_runtime(self))
        return;
    self->quiet_looks++;
    self->fruitless_looks++;
    if (!target_check_running(self->watched, &failure)) {
        if (++self->frozen_looks >= FROZEN_LOOKS && self->quiet_looks > 1)
            timed_session_hang_up(self, &failure);
        return;
    }
    self->frozen_looks = 0;
    stop_if_due(self);
    if (self->awaits_start) {
        ask_whether_started(self);
    } else if (self->fruitless_looks > patience_s(self) * (1000 / LOOK_MS)) {
        error_set(&failure, ERROR_INCOMPLETE, "the runtime has %s for %d s",
                  self->quiet_looks < self->fruitless_looks ? "made no progress" : "sent nothing",
                  patience_s(self));
        self->result.has_data = self->saw_event;
        timed_session_hang_up(self, &failure);
    }
}

timed_session *timed_session_start(const target *watched, const timed_config *config) {
    uv_loop_t *loop = ipc_channel_loop(watched->channel);
    timed_session *self = must_alloc(sizeof *self);
    self->watched = watched;
    self->config = *config;
    self->look = timer_new(loop, on_look, self);
    self->deadline = timer_new(loop, on_deadline, self);
    self->refusal = timer_new(loop, give_up, self);
    self->ending = timer_new(loop, end, self);
    self->awaits_start = target_stays_suspended(watched, config->resumes);
    timer_start(self->look, LOOK_MS);
    if (self->awaits_start)
        ask_whether_started(self);
    else
        open_session(self);
    return self;
}

void timed_session_free(timed_session *self) {
    timer_free(self->look);
    timer_free(self->deadline);
    timer_free(self->refusal);
    timer_free(self->ending);
    free(self);
}

double timed_session_seconds(const timed_session *self) {
    int64_t until_ns = self->stopped_ns ? self->stopped_ns : clock_steady_ns();
    return self->began_ns ? ns_to_seconds(until_ns - self->began_ns) : 0;
}

bool timed_session_is_stopping(const timed_session *self) {
    return self->is_due || self->is_over;
}
