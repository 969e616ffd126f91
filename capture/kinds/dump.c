/* A dump: the runtime starts its createdump, which stops the process and writes the file. That
 * cannot be cancelled, and is never timed out while createdump lives. */
#include "base/file.h"
#include "base/format.h"
#include "base/memory.h"
#include "capture/dump_plan.h"
#include "capture/dump_refusal.h"
#include "capture/method.h"
#include "ipc/commands.h"
#include "memory/clr/runtime.h"
#include "target/abilities.h"
#include "target/lookup.h"
#include "target/stray_copy.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    POLL_MS = 1000,
    POLL_AFTER_ANSWER_MS = 100,
    /* How long a runtime may leave the request lying before it starts createdump. */
    DUMP_START_TIMEOUT_S = 10,
    /* Those at which it is busy do not count: it may be starved of CPU. */
    MOST_BUSY_POLLS = 2 * IPC_BUSY_TIMEOUT_MS / POLL_MS,
    MOST_TRIES = 10,
};

typedef struct {
    dump_plan plan;
    ipc_request *request;
    timer *poll;
    int polls_without_writer, busy_polls;
    int64_t asked_ns;
    bool may_be_whole, target_died;

    int tries;
    bool asks_again;
    error refusal;   /* of the last try */
    double pause_ms; /* of all tries */

    poller *size; /* in JOB_RUNNING */
    double written, expected;
} dump;

/* Reads how much has been written. A slow disk may make it outlast the job. */
typedef struct {
    int folder;
    double bytes;
    dump *owner;
} size_reader;

static void read_size(void *context) {
    size_reader *reader = context;
    struct stat status;
    if (fstatat(reader->folder, TEMP_FILE_NAME, &status, AT_SYMLINK_NOFOLLOW) == 0)
        reader->bytes = (double)status.st_size;
}

static void note_size(void *context) {
    const size_reader *reader = context;
    reader->owner->written = reader->bytes;
}

static void free_size_reader(void *context) {
    file_close(&((size_reader *)context)->folder);
    free(context);
}

static bool check(capture_job *job, error *err) {
    dump *self = job->state;
    const capture_options *options = &job->request.options;
    if (self->tries) {
        job->result.status = CAPTURE_FAILED;
        job->result.was_under_way = true;
        job->result.pause_ms = self->pause_ms;
    }
    error *warning = self->tries ? &(error){0} : &job->warning;
    if (!dump_plan_make(&self->plan, job->watched, job->path.data, options, warning, err))
        return false;
    if (!(options->dump_flags & DUMP_CRASH_REPORT))
        return true;
    if (job->watched->runtime.major < CRASH_REPORT_FROM_MAJOR)
        return fail(err, ERROR_UNSUPPORTED, "a crash report needs .NET %d or later",
                    CRASH_REPORT_FROM_MAJOR) ||
               with_remedy(err, "leave --crashreport out");
    return dump_plan_check_report(&self->plan, err);
}

/* Returns that of this try. */
static double note_pause(capture_job *job) {
    dump *self = job->state;
    double pause_ms = (double)ns_to_delay_ms(clock_steady_ns() - self->asked_ns);
    self->pause_ms += pause_ms;
    job->result.pause_ms = self->pause_ms;
    return pause_ms;
}

static void finish(capture_job *job) {
    dump *self = job->state;
    if (self->request)
        note_pause(job);
    ipc_cancel(self->request);
    timer_free(self->poll);
    poller_free(self->size);
    self->size = NULL;
    capture_conclude(job);
}

/* Of a process that we cannot see we know only whether it has answered. */
static bool writer_lives(const capture_job *job) {
    const dump *self = job->state;
    if (!job->watched->visible)
        return self->request != NULL;
    return process_tracer(&job->watched->process) ||
           process_exists_with_argument(self->plan.staging.name);
}

static void on_poll(void *context) {
    capture_job *job = context;
    dump *self = job->state;
    error *failure = &job->result.failure;
    if (writer_lives(job)) {
        self->polls_without_writer = 0;
        timer_start(self->poll, self->request ? POLL_MS : POLL_AFTER_ANSWER_MS);
    } else if (target_has_exited(job->watched)) {
        self->target_died = self->may_be_whole = true;
        self->asks_again = false;
        error_set(failure, ERROR_INCOMPLETE, "the target died during its dump");
        error_set_remedy(failure, "if it was near its memory limit, dump at a lower threshold");
        finish(job);
    } else if (!self->request) {
        finish(job);
    } else if ((target_is_busy(job->watched) && ++self->busy_polls < MOST_BUSY_POLLS) ||
               ++self->polls_without_writer < DUMP_START_TIMEOUT_S) {
        timer_start(self->poll, POLL_MS);
    } else {
        if (lookup_check_running(&job->watched->process, failure))
            error_set(failure, ERROR_INCOMPLETE,
                      "the runtime has not answered for %d s, and no createdump is running",
                      DUMP_START_TIMEOUT_S + self->busy_polls);
        self->may_be_whole = true;
        finish(job);
    }
}

static void on_answer(void *context, ipc_answer *answer) {
    capture_job *job = context;
    dump *self = job->state;
    self->request = NULL;
    double pause_ms = note_pause(job);
    self->may_be_whole = ipc_read_dump_answer(answer, &job->result.failure);
    self->refusal = job->result.failure;
    self->asks_again = !self->may_be_whole && !answer->failure && self->tries < MOST_TRIES &&
                       dump_refusal_may_pass(job->watched, self->refusal.cause, pause_ms);
    /* A dying process closes its sockets a moment before the kernel calls it dead. */
    if (self->may_be_whole)
        finish(job);
    else
        timer_start(self->poll, POLL_AFTER_ANSWER_MS);
}

static void start(capture_job *job) {
    dump *self = job->state;
    if (self->tries && job->is_unwanted) {
        job->result.failure = self->refusal;
        capture_conclude(job);
        return;
    }
    job->result.status = CAPTURE_FAILED;
    job->result.was_under_way = true;
    self->polls_without_writer = self->busy_polls = 0;
    if (++self->tries == 1 && self->plan.pause[0])
        capture_note(job, self->plan.pause);
    self->expected = self->plan.expected_bytes;
    size_reader *reader = must_alloc(sizeof *reader);
    *reader = (size_reader){fcntl(self->plan.staging.folder, F_DUPFD_CLOEXEC, 0), 0, self};
    self->size =
        poller_new(job->loop, (poller_callbacks){reader, read_size, note_size, free_size_reader});
    self->poll = timer_new(job->loop, on_poll, job);
    self->asked_ns = clock_steady_ns();
    self->request = ipc_ask_for_dump(
        job->watched->channel, self->plan.inner_path.data, job->request.options.dump_type,
        job->request.options.dump_flags, on_answer, job, &job->result.failure);
    timer_start(self->poll, self->request ? POLL_MS : 0);
}

static bool has_readable_heap(const capture_job *job) {
    dump_type type = job->request.options.dump_type;
    error ignored;
    return (type == DUMP_HEAP || type == DUMP_FULL) &&
           clr_check_release((int)job->watched->runtime.major, &ignored) &&
           !runtime_is_native_aot(job->watched);
}

/* A whole file outweighs whatever went wrong while it was written. */
static void conclude(capture_job *job) {
    dump *self = job->state;
    dump_plan *plan = &self->plan;
    capture_result *result = &job->result;
    error failure = {0};
    if (result->was_under_way)
        stray_copy_end(job->watched, &job->warning);
    if (self->may_be_whole &&
        dump_plan_finish(&plan->place, &plan->staging, TEMP_FILE_NAME, job->watched->process.uid,
                         job->request.options.most_bytes, &result->bytes, &failure)) {
        result->failure = (error){0};
        result->is_readable_dump = has_readable_heap(job);
        buffer_truncate(&job->path, 0);
        buffer_add_text(&job->path, plan->place.path.data);
        if (result->is_readable_dump)
            result->moment = core_file_find_moment(job->path.data);
        if (job->request.options.dump_flags & DUMP_CRASH_REPORT)
            result->has_crash_report =
                dump_plan_finish_report(plan, job->watched->process.uid, &job->warning);
        if (self->target_died)
            error_set(&job->warning, ERROR_EXITED,
                      "the target died during its dump, but the file is whole");
    } else if (!result->failure.code || failure.code == ERROR_OVER_CAP) {
        result->failure = failure;
    }
    job->repeats = self->asks_again;
    self->asks_again = false;
    dump_plan_close(plan);
}

static void describe(capture_job *job, capture_progress *progress) {
    dump *self = job->state;
    if (self->size)
        poller_start(self->size, 0);
    if (!(self->written > 0))
        return;
    progress->written = self->written;
    progress->expected = self->expected > 0 ? fmax(self->expected, self->written) : NAN;
    progress->share = progress->written / progress->expected;
    snprintf(progress->detail, sizeof progress->detail, "%s written",
             format_size(self->written).text);
}

const capture_method dump_method = {
    .extension = ".dmp",
    .activity = "Dumping",
    .state_size = sizeof(dump),
    .check = check,
    .start = start,
    .conclude = conclude,
    .describe = describe,
};
