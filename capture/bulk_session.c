#include "capture/bulk_session.h"

#include "base/format.h"
#include "base/memory.h"
#include "capture/buffer_room.h"
#include "capture/raw_tee.h"
#include "ipc/commands.h"
#include "ipc/session.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    POLL_MS = 250,
    /* For a target that is frozen, or whose runtime has not started. */
    STANDSTILL_POLLS = IPC_TIMEOUT_MS / POLL_MS,
    /* A runtime sends what it has every 100 ms. */
    QUIET_POLLS_AFTER_WALK = 2,
    /* A dying process closes its sockets a moment before the kernel calls it dead. */
    DYING_POLL_MS = 50,
    DYING_POLLS = 2000 / DYING_POLL_MS,
    NOTICE_HANG_UP_MS = 250,
};

/* A rundown needs a runtime that is up, which one that was just resumed is not. */
#define LEAST_S_AFTER_RESUME 0.25

typedef enum {
    BULK_PRIMING,
    BULK_OPENING,
    BULK_STREAMING, /* from the first bytes */
    BULK_STOPPING,
    BULK_CLOSED, /* we wait to learn whether the target died, or until it has left its walk */
} bulk_state;

typedef struct bulk_session {
    capture_job *job;
    bulk_config config;
    bulk_state state;
    bulk_facts facts;
    trace_session *session;
    raw_tee *tee; /* NULL without an output */
    timer *poll, *deadline, *step;
    double least_s;

    /* Counted in polls, so that time in which we ourselves stood still does not count. */
    int quiet_polls, fruitless_polls, frozen_polls, dying_polls;
} bulk_session;

static bool is_walk(const bulk_session *self) {
    return self->config.primer != NULL;
}

/* For a trace, a closed pipe is an ordinary end. */
static const error *output_failure(const bulk_session *self) {
    return self->tee && (is_walk(self) || !raw_tee_lost_its_reader(self->tee))
               ? raw_tee_failure(self->tee)
               : NULL;
}

static void on_copied(void *context) {
    bulk_session *self = context;
    capture_job *job = self->job;
    if (output_failure(self) && !job->result.failure.code)
        job->result.failure = *output_failure(self);
    raw_tee_free(self->tee);
    timer_free(self->poll);
    timer_free(self->deadline);
    timer_free(self->step);
    free(self);
    capture_conclude(job);
}

static void end(bulk_session *self) {
    capture_job *job = self->job;
    job->session = NULL;
    if (job->watched->phase == RUNTIME_WALKING)
        target_set_walking(job->watched, false);
    if (output_failure(self))
        job->result.failure = *output_failure(self);
    self->config.on_end(job, &self->facts);
    if (self->facts.lost_events && self->config.is_buffer_capped && !job->result.failure.code) {
        error warning;
        error_set(&warning, ERROR_NO_ROOM,
                  "the runtime's buffer was held to %s, since there is no memory for more",
                  format_size(self->config.request.buffer_mb * MEBIBYTE).text);
        capture_warn(job, &warning);
    }
    if (self->tee)
        raw_tee_end(self->tee, job->result.failure.code != ERROR_NONE, on_copied, self);
    else
        on_copied(self);
}

static void hang_up(bulk_session *self, const error *why) {
    assert(self->state != BULK_CLOSED);
    bulk_facts *facts = &self->facts;
    if (self->state != BULK_PRIMING) {
        facts->saw_end_mark = session_saw_end_mark(self->session);
        facts->lost_events = session_lost_events(self->session);
    }
    if (why)
        facts->failure = *why;
    if (!facts->stopped_ns)
        facts->stopped_ns = clock_steady_ns();
    self->state = BULK_CLOSED;
    session_free(self->session);
    self->session = NULL;
    timer_stop(self->poll);
    timer_stop(self->deadline);
    timer_start(self->step, 0);
}

/* The runtime serves one command at a time, so any answer means that it has left the walk. */
static void on_walk_left(void *context, ipc_answer *answer) {
    (void)answer;
    timer_start(((bulk_session *)context)->step, NOTICE_HANG_UP_MS);
}

/* Until the runtime notices that we have gone, a later session would make it walk again, and a
 * later snapshot would get no walk. */
void bulk_session_cancel(capture_job *job, const error *why) {
    bulk_session *self = job->session;
    if (!self || self->state == BULK_CLOSED)
        return;
    hang_up(self, why);
    if (is_walk(self) && self->facts.asked_ns && !process_is_stopped(&job->watched->process)) {
        timer_stop(self->step);
        ipc_ask_runtime_info(job->watched->channel, on_walk_left, self);
    }
}

/* A session cannot be freed from its own callbacks, but for the last, so they ask for this. */
static void take_step(void *context) {
    bulk_session *self = context;
    if (self->state != BULK_CLOSED) {
        bulk_session_cancel(self->job, output_failure(self));
        return;
    }
    const target *watched = self->job->watched;
    self->facts.target_died = target_has_exited(watched);
    if (watched->visible && !self->facts.target_died && self->dying_polls-- > 0)
        timer_start(self->step, DYING_POLL_MS);
    else
        end(self);
}

static void send_stop(void *context) {
    bulk_session *self = context;
    if (self->state >= BULK_STOPPING)
        return;
    self->state = BULK_STOPPING;
    self->facts.was_stopped = true;
    self->facts.stopped_ns = clock_steady_ns();
    self->quiet_polls = self->fruitless_polls = 0;
    session_stop(self->session);
}

static void set_deadline(bulk_session *self) {
    double duration_s = fmax(self->config.duration_s, self->least_s);
    if (self->state == BULK_STREAMING && isfinite(duration_s))
        timer_start(self->deadline, ns_to_delay_ms(self->facts.began_ns +
                                                   seconds_to_ns(duration_s) - clock_steady_ns()));
}

void bulk_session_stop(capture_job *job) {
    if (job->session && job->session->config.duration_s > 0) {
        job->session->config.duration_s = 0;
        set_deadline(job->session);
    }
}

/* A trace that is no longer wanted is not waited for long, unless its runtime may be starting:
 * hanging up on that would crash it. */
static int timeout_s(const bulk_session *self) {
    bool is_unwanted = self->state == BULK_OPENING && self->config.duration_s == 0 &&
                       self->job->watched->phase == RUNTIME_READY;
    return is_unwanted ? IPC_TIMEOUT_MS / 1000 : self->config.timeout_s;
}

static void time_out(bulk_session *self) {
    error failure;
    error_set(&failure, ERROR_INCOMPLETE, "the runtime has %s for %d s",
              self->quiet_polls < self->fruitless_polls ? "made no progress" : "sent nothing",
              timeout_s(self));
    if (self->config.timeout_remedy)
        error_set_remedy(&failure, "%s", self->config.timeout_remedy);
    self->facts.has_data = self->facts.saw_event;
    hang_up(self, &failure);
}

static void on_poll(void *context) {
    bulk_session *self = context;
    const target *watched = self->job->watched;
    error failure;
    timer_start(self->poll, POLL_MS);
    /* While it is traced, a target may be quiet or stand still for as long as it likes. */
    if (self->state == BULK_STREAMING && !is_walk(self) && !target_has_exited(watched))
        return;
    self->quiet_polls++;
    self->fruitless_polls++;
    if (!target_check_running(watched, &failure)) {
        if (++self->frozen_polls >= STANDSTILL_POLLS && self->quiet_polls > 1)
            hang_up(self, &failure);
        return;
    }
    self->frozen_polls = 0;
    if (self->state <= BULK_OPENING && session_is_held(self->session) &&
        watched->phase != RUNTIME_UNANSWERED) {
        error_set(&failure, ERROR_CANNOT_CAPTURE, "the runtime has not started, so %s",
                  self->config.if_not_started);
        if (self->quiet_polls > STANDSTILL_POLLS)
            hang_up(self, &failure);
    } else if (self->fruitless_polls > timeout_s(self) * (1000 / POLL_MS)) {
        time_out(self);
    } else if (is_walk(self) && self->facts.opened_ns &&
               self->quiet_polls > QUIET_POLLS_AFTER_WALK) {
        /* The walk's last event was lost. A stop cannot cut a walk short: it waits its turn. */
        send_stop(self);
    }
}

static void on_open(void *context) {
    bulk_session *self = context;
    target *watched = self->job->watched;
    self->facts.opened_ns = clock_steady_ns();
    self->quiet_polls = self->fruitless_polls = 0;
    self->least_s = watched->phase == RUNTIME_SUSPENDED_FOR_US ? LEAST_S_AFTER_RESUME : 0;
    target_resume(watched);
}

static void copy_bytes(bulk_session *self, span bytes) {
    capture_job *job = self->job;
    raw_tee_add(self->tee, bytes);
    if (output_failure(self)) {
        timer_start(self->step, 0);
    } else if (raw_tee_lost_its_reader(self->tee)) {
        bulk_session_stop(job);
    } else if (job->result.bytes > self->config.stop_at_bytes && self->config.duration_s > 0 &&
               self->state == BULK_STREAMING) {
        error warning;
        error_set(&warning, ERROR_NO_ROOM,
                  "finishing the %s early, before it outgrows the disk or --max-dump-bytes",
                  capture_noun(job->request.kind));
        capture_warn(job, &warning);
        bulk_session_stop(job);
    }
}

static void on_bytes(void *context, span bytes) {
    bulk_session *self = context;
    self->quiet_polls = 0;
    self->job->result.bytes += (double)bytes.size;
    if (self->state == BULK_OPENING) {
        self->state = BULK_STREAMING;
        self->facts.began_ns = clock_steady_ns();
        self->facts.has_data = true;
        set_deadline(self);
    }
    if (self->tee)
        copy_bytes(self, bytes);
}

static void on_event(void *context, const nettrace_event *event) {
    bulk_session *self = context;
    self->facts.saw_event = true;
    if (self->config.on_event(self->job, event, session_pointer_size(self->session)))
        self->fruitless_polls = 0;
}

/* A walk that has lost events may have lost its last one too. */
static void on_batch(void *context, bool whole) {
    (void)whole;
    bulk_session *self = context;
    if (is_walk(self) && session_lost_events(self->session) > 0)
        send_stop(self);
}

static void on_close(void *context, const error *failure) {
    bulk_session *self = context;
    bulk_facts *facts = &self->facts;
    hang_up(self, failure);
    facts->has_data = facts->saw_event || facts->saw_end_mark;
    facts->was_cut = !failure && !facts->saw_end_mark;
    if (facts->was_cut || facts->failure.code == ERROR_HUNG_UP)
        self->dying_polls = DYING_POLLS;
}

static void open_session(bulk_session *self) {
    static const session_callbacks callbacks = {on_open,  on_event, on_batch,
                                                on_close, on_bytes, .is_for_capture = true};
    const target *watched = self->job->watched;
    self->state = BULK_OPENING;
    self->facts.asked_ns = clock_steady_ns();
    self->quiet_polls = self->fruitless_polls = 0;
    self->session = session_start(watched->channel, watched->runtime.major, &self->config.request,
                                  &callbacks, self);
    if (self->config.keeps_stacks)
        session_keep_stacks(self->session);
}

static void on_primer_open(void *context) {
    bulk_session *self = context;
    target_set_walking(self->job->watched, true);
    session_stop(self->session);
}

static void on_primer_close(void *context, const error *failure) {
    bulk_session *self = context;
    if (failure) {
        on_close(self, failure);
        return;
    }
    session_free(self->session);
    open_session(self);
}

void bulk_session_start(capture_job *job, const bulk_config *config) {
    static const session_callbacks primer_callbacks = {
        .on_open = on_primer_open, .on_close = on_primer_close, .is_for_capture = true};
    const capture_request *request = &job->request;
    bulk_session *self = job->session = must_alloc(sizeof *self);
    *self = (bulk_session){.job = job,
                           .config = *config,
                           .poll = timer_new(job->loop, on_poll, self),
                           .deadline = timer_new(job->loop, send_stop, self),
                           .step = timer_new(job->loop, take_step, self)};
    bool to_file = request->output == OUTPUT_FILE;
    if (request->output != OUTPUT_NONE && !config->is_not_copied)
        self->tee = raw_tee_new(
            job->loop,
            &(raw_tee_config){.fd = to_file ? job->file.fd : STDOUT_FILENO,
                              .name = to_file ? job->path.data : "to stdout",
                              .most_bytes = to_file ? request->options.most_bytes : INFINITY,
                              .most_backlog = config->most_backlog,
                              .may_write_direct = to_file && config->has_room_for_backlog,
                              .is_eager = !is_walk(self)});
    timer_start(self->poll, POLL_MS);
    if (is_walk(self))
        self->session = session_start(job->watched->channel, job->watched->runtime.major,
                                      config->primer, &primer_callbacks, self);
    else
        open_session(self);
}

const bulk_facts *bulk_session_facts(const capture_job *job) {
    return job->session ? &job->session->facts : NULL;
}
