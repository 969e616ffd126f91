#include "watcher/investigator.h"

#include "analysis/investigation/plan.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "capture/destination.h"
#include "capture/dump_reading.h"
#include "proc/descriptors.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* createdump's, whose time grows with the square of the threads. */
#define DUMP_S_PER_BYTE 3e-9
#define DUMP_S_PER_THREAD_SQUARED 1.4e-5
#define LEAST_DUMP_S 0.5
#define BUSY_RETRY_MS 500

/* The part of a step that runs on the thread pool. It can outlive the investigator. */
typedef struct {
    investigator *owner;
    step_action action;
    int pid, dump_fd;
    error failure;
    heap_summary *heap;
    heap_census *census;
    stack_summary *stacks;
    descriptor_tally descriptors;
} pool_work;

struct investigator {
    investigator_config config;
    watcher *const *watch;
    int64_t began_ns;
    evidence known;
    planned_step planned;
    timer *alarm;
    poller *pool;
    pool_work *work;
    buffer dump_path;
    bool is_in_step, is_ending;
    bool lacks_memory; /* so the runtime is asked first from now on */
};

static double seconds_so_far(const investigator *self) {
    return ns_to_seconds(clock_steady_ns() - self->began_ns);
}

static step_taken *current_step(investigator *self) {
    return &self->known.steps[self->known.step_count - 1];
}

static void tell(const investigator *self, const char *first, const char *second) {
    buffer text = {0};
    buffer_printf(&text, "%.0f s: %s%s", seconds_so_far(self), first, second);
    self->config.on_step(self->config.context, text.data);
    buffer_free(&text);
}

static void plan_next(investigator *self) {
    self->is_in_step = false;
    self->planned = self->is_ending || self->known.step_count == EVIDENCE_MOST_STEPS
                        ? (planned_step){.action = STEP_END}
                    : self->known.watched ? plan_to_name(&self->known)
                                          : plan_while_watching(&self->known, self->config.past,
                                                                self->config.duration_s);
    timer_start(self->alarm, (uint64_t)(1000 * fmax(self->planned.at_s - seconds_so_far(self), 0)));
}

static void skip(investigator *self, const char *why) {
    text_copy(current_step(self)->skipped, sizeof current_step(self)->skipped, why);
    tell(self, "skipped that: ", why);
    plan_next(self);
}

static void clear_work(pool_work *work) {
    heap_summary_free(work->heap);
    census_free(work->census);
    stack_summary_free(work->stacks);
    descriptor_tally_free(&work->descriptors);
    file_close(&work->dump_fd);
    *work = (pool_work){.owner = work->owner, .pid = work->pid, .dump_fd = -1};
}

static void release_work(void *context) {
    clear_work(context);
    free(context);
}

static void do_work(void *context) {
    pool_work *work = context;
    process subject;
    if (work->action == STEP_SNAPSHOT) {
        work->census = census_take(work->heap);
    } else if (process_open(&subject, work->pid, &work->failure)) {
        if (work->action == STEP_DUMP)
            dump_reading_run(work->dump_fd, &subject, &work->heap, &work->stacks, &work->failure);
        else
            descriptors_list(&subject,
                             (descriptor_listener){&work->descriptors, descriptor_tally_add},
                             &work->failure);
        process_close(&subject);
    }
}

static void on_work_done(void *context) {
    pool_work *work = context;
    investigator *self = work->owner;
    evidence *known = &self->known;
    error failure = work->failure;
    if (work->action == STEP_SNAPSHOT)
        heap_series_add(&known->heap, work->heap, work->census, current_step(self)->at_s);
    else if (work->action == STEP_DUMP)
        known->dumped_heap = work->heap;
    else
        *(known->step_count > 1 ? &known->last_descriptors : &known->first_descriptors) =
            work->descriptors;
    if (work->stacks)
        evidence_add_stacks(known, work->stacks);
    file_close(&work->dump_fd);
    *work = (pool_work){.owner = self, .pid = work->pid, .dump_fd = -1};
    if (failure.code)
        skip(self, failure.cause);
    else
        plan_next(self);
}

static void start_work(investigator *self) {
    self->work->action = self->planned.action;
    poller_start(self->pool, 0);
}

static void take_heap(investigator *self, heap_summary *heap) {
    self->work->heap = heap;
    if (heap->complete && self->known.heap.count < SERIES_MOST_SNAPSHOTS) {
        start_work(self);
        return;
    }
    /* It would show growth that there never was. */
    error why;
    error_set(&why, ERROR_INCOMPLETE, "the snapshot was incomplete, since %s", heap->shortfall);
    clear_work(self->work);
    skip(self, why.cause);
}

static void on_captured(void *context, const capture_result *result) {
    investigator *self = context;
    step_action action = self->planned.action;
    if (!isnan(result->pause_ms))
        current_step(self)->pause_ms = result->pause_ms;
    error_code code = result->failure.code;
    /* A copy that was given up in time may have been slow by chance. */
    bool is_refused =
        result->status == CAPTURE_SKIPPED && (code == ERROR_OVER_CAP || code == ERROR_NO_ROOM);
    self->known.ends_snapshots |=
        action == STEP_SNAPSHOT &&
        (is_refused || result->pause_ms > 1000 * self->config.most_pause_s);
    if (result->status != CAPTURE_DONE) {
        skip(self, result->failure.cause);
        return;
    }
    self->lacks_memory |= action == STEP_SNAPSHOT && result->source == SOURCE_RUNTIME;
    self->known.profiles[action] = result->profile;
    if (result->stacks)
        evidence_add_stacks(&self->known, result->stacks);
    if (action == STEP_DUMP) {
        self->work->dump_fd = open(result->path, O_RDONLY | O_CLOEXEC);
        if (!self->config.keeps_files)
            unlink(result->path);
        start_work(self);
    } else if (result->heap) {
        take_heap(self, result->heap);
    } else {
        plan_next(self);
    }
}

static capture_request request_for(investigator *self) {
    static const profile_kind profiles[] = {[STEP_ALLOCATIONS] = PROFILE_ALLOC,
                                            [STEP_NATIVE_ALLOCATIONS] = PROFILE_NATIVE_ALLOC,
                                            [STEP_ASSEMBLY_LOADS] = PROFILE_ASSEMBLIES,
                                            [STEP_THREAD_STARTS] = PROFILE_THREADS};
    step_action action = self->planned.action;
    capture_request request = {.output = self->config.keeps_files ? OUTPUT_FILE : OUTPUT_NONE,
                               .analyses = true};
    if (action == STEP_STACKS) {
        request = capture_stacks_request(false);
        request.prefers_memory = false; /* or they would have come with a snapshot */
    } else if (action == STEP_SNAPSHOT) {
        request.kind = CAPTURE_OF_HEAP;
        request.prefers_memory = !self->lacks_memory;
        request.reads_stacks_too = true;
        request.heap_bytes = value_history_latest(&self->config.past->vitals[VITAL_HEAP]);
    } else if (action == STEP_DUMP) {
        request.kind = CAPTURE_OF_DUMP;
        request.options.dump_type = DUMP_HEAP;
        request.output = OUTPUT_FILE;
        if (!self->config.keeps_files)
            destination_name_scratch(&self->dump_path, NULL);
        request.path = self->dump_path.data;
    } else {
        request.kind = CAPTURE_OF_TRACE;
        request.profile.kind = profiles[action];
        request.duration_s = self->planned.duration_s;
    }
    request.most_pause_s = self->config.most_pause_s;
    return request;
}

static bool check_dump_pause(const investigator *self, error *err) {
    const value_history *by_vital = self->config.past->vitals;
    double threads = fmax(value_history_latest(&by_vital[VITAL_THREADS]), 0);
    double bytes = fmax(value_history_latest(&by_vital[VITAL_USED]),
                        value_history_latest(&by_vital[VITAL_HEAP]));
    return capture_check_pause(self->config.most_pause_s,
                               LEAST_DUMP_S + DUMP_S_PER_BYTE * bytes +
                                   DUMP_S_PER_THREAD_SQUARED * threads * threads,
                               err);
}

static void end_stage(investigator *self) {
    if (self->known.watched) {
        self->config.on_finished(self->config.context);
        return;
    }
    self->known.watched = history_copy(self->config.past);
    plan_next(self);
}

static void on_time(void *context) {
    investigator *self = context;
    step_action action = self->planned.action;
    if (action == STEP_END) {
        end_stage(self);
        return;
    }
    if (!*self->watch)
        return;
    if (watcher_is_capturing(*self->watch)) {
        timer_start(self->alarm, BUSY_RETRY_MS);
        return;
    }
    self->known.steps[self->known.step_count++] =
        (step_taken){.action = action, .at_s = seconds_so_far(self)};
    self->is_in_step = true;
    tell(self, step_actions[action].doing, "");
    if (action == STEP_DESCRIPTORS) {
        start_work(self);
        return;
    }
    error failure;
    capture_request request = request_for(self);
    if ((action == STEP_DUMP && !check_dump_pause(self, &failure)) ||
        !watcher_capture(*self->watch, &request, on_captured, self, &failure))
        skip(self, failure.cause);
}

investigator *investigator_start(uv_loop_t *loop, watcher *const *watch,
                                 const investigator_config *config) {
    investigator *self = must_alloc(sizeof *self);
    *self = (investigator){.config = *config,
                           .watch = watch,
                           .began_ns = clock_steady_ns(),
                           .alarm = timer_new(loop, on_time, self),
                           .work = must_alloc(sizeof *self->work)};
    *self->work = (pool_work){.owner = self, .pid = config->past->pid, .dump_fd = -1};
    self->pool =
        poller_new(loop, (poller_callbacks){self->work, do_work, on_work_done, release_work});
    plan_next(self);
    return self;
}

void investigator_free(investigator *self) {
    if (!self)
        return;
    timer_free(self->alarm);
    poller_free(self->pool);
    evidence_free(&self->known);
    buffer_free(&self->dump_path);
    free(self);
}

void investigator_end(investigator *self) {
    self->is_ending = true;
    if (!self->known.watched)
        self->known.watched = history_copy(self->config.past);
    if (!self->is_in_step)
        plan_next(self);
}

const evidence *investigator_evidence(const investigator *self) {
    return &self->known;
}
