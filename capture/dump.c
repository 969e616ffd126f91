#include "capture/dump.h"

#include "base/clock.h"
#include "base/memory.h"
#include "capture/size_poller.h"
#include "ipc/commands.h"
#include "target/lookup.h"

#include <math.h>
#include <stdlib.h>

enum {
    LOOK_MS = 1000,
    LOOK_AFTER_ANSWER_MS = 100,
};

struct dump_job {
    const target *watched;
    uv_loop_t *loop;
    char *path;
    dump_options options;
    dump_callbacks callbacks;
    bool rehearsal;
    dump_plan plan;
    bool planned;
    ipc_request *request;
    size_poller *gauge; /* from the request on */
    timer *look;
    int looks_without_writer;
    int64_t asked_ns;
    bool may_be_whole, target_died;
    dump_result result;
    error failure;
};

static void report(void *context) {
    dump_job *job = context;
    job->result.path = job->path;
    job->result.failure = job->failure.code ? &job->failure : NULL;
    if (job->target_died && job->result.status == DUMP_WRITTEN) {
        error warning;
        error_set(&warning, ERROR_EXITED, "the target died during its dump, but the file is whole");
        job->callbacks.on_warning(job->callbacks.context, &warning);
    }
    job->callbacks.on_done(job->callbacks.context, &job->result);
    size_poller_free(job->gauge);
    timer_free(job->look);
    free(job->path);
    free(job);
}

static void collect_file(void *context) {
    dump_job *job = context;
    dump_plan *plan = &job->plan;
    error failure = {0};
    if (job->may_be_whole &&
        dump_plan_finish(&plan->place, &plan->draft, TEMP_FILE_NAME, job->watched->process.uid,
                         job->options.most_bytes, &job->result.bytes, &failure)) {
        job->result.status = DUMP_WRITTEN;
        job->failure.code = ERROR_NONE;
        free(job->path);
        job->path = buffer_release(&plan->place.path);
    } else if (!job->failure.code) {
        job->failure = failure;
    }
    job->result.over_cap = job->result.bytes > job->options.most_bytes;
    dump_plan_close(plan);
}

static void note_pause(dump_job *job) {
    job->result.pause_ms = (double)ns_to_delay_ms(clock_steady_ns() - job->asked_ns);
}

static void finish(dump_job *job) {
    if (job->request)
        note_pause(job);
    ipc_cancel(job->request);
    job->request = NULL;
    timer_stop(job->look);
    loop_offload(job->loop, collect_file, report, job);
}

/* Of a process that we cannot see we know only whether it has answered. */
static bool writer_lives(const dump_job *job) {
    if (!job->watched->visible)
        return job->request != NULL;
    return process_tracer(&job->watched->process) ||
           process_exists_with_argument(job->plan.draft.name);
}

static void on_look(void *context) {
    dump_job *job = context;
    const process *watched = &job->watched->process;
    if (writer_lives(job)) {
        job->looks_without_writer = 0;
        timer_start(job->look, job->request ? LOOK_MS : LOOK_AFTER_ANSWER_MS);
    } else if (job->watched->visible && !process_is_alive(watched)) {
        job->target_died = job->may_be_whole = true;
        error_set(&job->failure, ERROR_INCOMPLETE, "the target died during its dump");
        error_set_remedy(&job->failure,
                         "if it was near its memory limit, dump at a lower threshold");
        finish(job);
    } else if (!job->request) {
        finish(job);
    } else if (++job->looks_without_writer < DUMP_START_TIMEOUT_S) {
        timer_start(job->look, LOOK_MS);
    } else {
        if (lookup_check_running(watched, &job->failure))
            error_set(&job->failure, ERROR_INCOMPLETE,
                      "the runtime has not answered for %d s, and no createdump is running",
                      DUMP_START_TIMEOUT_S);
        job->failure.code = ERROR_CANNOT_CAPTURE;
        job->may_be_whole = true;
        finish(job);
    }
}

static void on_answer(void *context, ipc_answer *answer) {
    dump_job *job = context;
    job->request = NULL;
    note_pause(job);
    job->may_be_whole = ipc_read_dump_answer(answer, &job->failure);
    /* A dying process closes its sockets a moment before the kernel calls it dead. */
    if (job->may_be_whole)
        finish(job);
    else
        timer_start(job->look, LOOK_AFTER_ANSWER_MS);
}

static void make_plan(void *context) {
    dump_job *job = context;
    job->planned =
        dump_plan_make(&job->plan, job->watched, job->path, &job->options, &job->failure);
    if (job->planned)
        job->failure.code = ERROR_NONE;
    job->result.over_cap = job->plan.over_cap;
    if (!job->planned || job->rehearsal)
        dump_plan_close(&job->plan);
}

static void on_planned(void *context) {
    dump_job *job = context;
    if (job->plan.warning.code)
        job->callbacks.on_warning(job->callbacks.context, &job->plan.warning);
    if (!job->planned || job->rehearsal) {
        report(job);
        return;
    }
    job->result.status = DUMP_FAILED;
    job->gauge = size_poller_new(job->loop, job->plan.draft.folder);
    job->asked_ns = clock_steady_ns();
    job->request = ipc_ask_for_dump(job->watched->channel, job->plan.inner_path.data,
                                    job->options.type, on_answer, job, &job->failure);
    timer_start(job->look, job->request ? LOOK_MS : 0);
}

static dump_job *start(const target *watched, const char *path, const dump_options *options,
                       dump_callbacks callbacks, bool rehearsal) {
    dump_job *job = must_alloc(sizeof *job);
    job->watched = watched;
    job->loop = ipc_channel_loop(watched->channel);
    job->path = must_strdup(path);
    job->options = *options;
    job->callbacks = callbacks;
    job->rehearsal = rehearsal;
    job->look = timer_new(job->loop, on_look, job);
    job->result.status = DUMP_SKIPPED;
    loop_offload(job->loop, make_plan, on_planned, job);
    return job;
}

dump_job *dump_take(const target *watched, const char *path, const dump_options *options,
                    dump_callbacks callbacks) {
    return start(watched, path, options, callbacks, false);
}

double dump_written_bytes(dump_job *job) {
    return job->gauge ? size_poller_read(job->gauge) : NAN;
}

double dump_expected_bytes(const dump_job *job) {
    return job->gauge && job->plan.expected_bytes > 0 ? job->plan.expected_bytes : NAN;
}

void dump_rehearse(const target *watched, const char *path, const dump_options *options,
                   dump_callbacks callbacks) {
    start(watched, path, options, callbacks, true);
}
