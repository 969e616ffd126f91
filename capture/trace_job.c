#include "capture/trace_job.h"

#include "base/file.h"
#include "base/format.h"
#include "base/memory.h"
#include "capture/dump_checks.h"
#include "capture/raw_tee.h"
#include "capture/snapshot_room.h"
#include "capture/temp_file.h"
#include "capture/timed_session.h"

#include <math.h>
#include <stdlib.h>

/* The runtime takes it only as far as we fall behind. */
#define DEFAULT_BUFFER_MB 256
#define MOST_BACKLOG_BYTES 256e6
/* The rundown of the smallest app. */
#define LEAST_FILE_BYTES 70e3
#define RUNDOWN_RESERVE_BYTES 64e6

struct trace_job {
    const target *watched;
    uv_loop_t *loop;
    trace_options options;
    trace_callbacks callbacks;
    char *path;
    temp_file draft;
    double buffer_bytes;
    double stop_at_bytes; /* so that the rundown still fits in the file */
    bool is_capped;       /* the buffer is all that there is memory for */
    timed_session *session;
    raw_tee *copy;
    profile_decoder *events;
    timed_ending ending;
    bool has_ended;
    trace_result result;
    error failure;
    error refusal; /* of the checks, which have it while they run */
};

static void report(void *context) {
    trace_job *job = context;
    job->result.file.path = job->path;
    job->result.file.failure = job->failure.code ? &job->failure : NULL;
    job->callbacks.on_done(job->callbacks.context, &job->result);
    trace_plan_free(&job->options.plan);
    raw_tee_free(job->copy);
    free(job->path);
    free(job);
}

static void conclude(void *context) {
    trace_job *job = context;
    temp_file_conclude(&job->draft, &job->path, &job->failure);
    if (job->failure.code) {
        profile_decoder_free(job->events);
        return;
    }
    job->result.file.status = DUMP_WRITTEN;
    if (job->events)
        job->result.found =
            profile_decoder_finish(job->events, job->ending.lost_events, job->ending.saw_end_mark);
}

/* A closed pipe is an ordinary end. */
static const error *copy_failure(const trace_job *job) {
    return job->copy && !raw_tee_lost_its_reader(job->copy) ? raw_tee_failure(job->copy) : NULL;
}

static void on_copied(void *context) {
    trace_job *job = context;
    if (copy_failure(job) && !job->failure.code)
        job->failure = *copy_failure(job);
    job->result.file.over_cap |= job->copy && raw_tee_is_over_cap(job->copy);
    job->has_ended = true;
    loop_offload(job->loop, conclude, report, job);
}

static void note_shortfall(trace_job *job) {
    const timed_ending *ending = &job->ending;
    error warning;
    if (!ending->saw_end_mark)
        job->result.shortfall = "it was cut short, so methods may lack their names";
    else if (ending->lost_events)
        job->result.shortfall = "the runtime's buffer overflowed, so events are missing";
    if (ending->failure.code) {
        warning = ending->failure;
        error_add_context(&warning, "gave up on the rest of the trace");
        job->callbacks.on_warning(job->callbacks.context, &warning);
    }
    if (ending->lost_events && job->is_capped) {
        snapshot_room_explain_cap(job->buffer_bytes, &warning);
        job->callbacks.on_warning(job->callbacks.context, &warning);
    }
}

static void on_session_end(void *context, const timed_ending *ending) {
    trace_job *job = context;
    job->ending = *ending;
    job->has_ended = true;
    job->result.file.status = DUMP_FAILED;
    job->result.seconds = timed_session_seconds(job->session);
    job->result.target_ended = !ending->was_stopped;
    timed_session_free(job->session);
    job->session = NULL;
    if (!job->failure.code && (!ending->has_data || copy_failure(job)))
        job->failure = copy_failure(job) ? *copy_failure(job) : ending->failure;
    if (!job->failure.code)
        note_shortfall(job);
    if (job->copy)
        raw_tee_end(job->copy, job->failure.code != ERROR_NONE, on_copied, job);
    else
        on_copied(job);
}

static void stop_for_room(trace_job *job) {
    error warning;
    job->stop_at_bytes = INFINITY;
    error_set(&warning, ERROR_OVER_CAP,
              "finishing the trace early, before it outgrows the disk or --max-dump-bytes");
    job->callbacks.on_warning(job->callbacks.context, &warning);
    trace_shorten(job, 0);
}

static bool on_bytes(void *context, span bytes, error *err) {
    trace_job *job = context;
    job->result.file.bytes += (double)bytes.size;
    if (!job->copy)
        return true;
    raw_tee_add(job->copy, bytes);
    if (job->result.file.bytes > job->stop_at_bytes && !timed_session_is_stopping(job->session))
        stop_for_room(job);
    if (raw_tee_lost_its_reader(job->copy))
        trace_shorten(job, 0);
    if (copy_failure(job))
        *err = *copy_failure(job);
    return !copy_failure(job);
}

static double bytes_before_rundown(const trace_job *job) {
    const dump_options *files = &job->options.files;
    double room = files->most_bytes;
    if (!files->skip_room_checks)
        room = fmin(room, file_free_bytes(job->draft.fd) - DUMP_SPARE_BYTES);
    return room - fmin(room / 2, RUNDOWN_RESERVE_BYTES);
}

static bool check(trace_job *job, error *err) {
    const dump_options *files = &job->options.files;
    if (job->path && (!temp_file_open(&job->draft, job->path, files, err) ||
                      !temp_file_check_room(&job->draft, "trace", LEAST_FILE_BYTES, files,
                                            &job->result.file.over_cap, err)))
        return false;
    job->stop_at_bytes = job->path ? bytes_before_rundown(job) : INFINITY;
    if (!target_check_running(job->watched, err))
        return false;
    if (files->skip_room_checks)
        return true;
    double wanted = job->buffer_bytes;
    snapshot_room room = snapshot_room_measure_memory(job->watched);
    bool fits = snapshot_room_fit_trace(&room, &job->buffer_bytes, err);
    job->is_capped = job->buffer_bytes < wanted;
    return fits;
}

static void run_checks(void *context) {
    trace_job *job = context;
    check(job, &job->refusal);
}

static void on_checked(void *context) {
    trace_job *job = context;
    const trace_options *options = &job->options;
    if (job->refusal.code)
        job->failure = job->refusal;
    if (job->failure.code) {
        on_copied(job);
        return;
    }
    raw_tee_config copy =
        temp_file_tee(&job->draft, job->path, &options->files, options->fd, "the trace");
    copy.most_backlog = MOST_BACKLOG_BYTES;
    copy.is_eager = true;
    if (copy.fd >= 0)
        job->copy = raw_tee_new(job->loop, &copy);
    if (options->wants_profile)
        job->events = profile_decoder_new(options->profile);
    uint32_t buffer_mb = snapshot_room_buffer_mb(job->buffer_bytes);
    timed_config session = {.request = trace_plan_config(&options->plan, buffer_mb),
                            .duration_s = options->duration_s,
                            .resumes = options->resumes,
                            .events = job->events,
                            .context = job,
                            .on_bytes = on_bytes,
                            .on_end = on_session_end};
    job->session = timed_session_start(job->watched, &session);
}

trace_job *trace_take(const target *watched, const trace_options *options,
                      trace_callbacks callbacks) {
    trace_job *job = must_alloc(sizeof *job);
    job->watched = watched;
    job->loop = ipc_channel_loop(watched->channel);
    job->options = *options;
    job->callbacks = callbacks;
    job->path = options->path ? must_strdup(options->path) : NULL;
    job->draft = NO_TEMP_FILE;
    job->buffer_bytes = (options->buffer_mb ? options->buffer_mb : DEFAULT_BUFFER_MB) * MEBIBYTE;
    job->result.file = (dump_result){.status = DUMP_SKIPPED, .pause_ms = NAN};
    loop_offload(job->loop, run_checks, on_checked, job);
    return job;
}

void trace_shorten(trace_job *job, double duration_s) {
    job->options.duration_s = fmin(job->options.duration_s, duration_s);
    if (job->session)
        timed_session_shorten(job->session, duration_s);
}

void trace_hang_up(trace_job *job, const char *why) {
    error failure;
    error_set(&failure, ERROR_CANNOT_CAPTURE, "%s", why);
    if (job->session)
        timed_session_hang_up(job->session, &failure);
    else if (!job->has_ended)
        job->failure = failure;
}

trace_progress trace_get_progress(const trace_job *job) {
    trace_progress progress = {job->has_ended ? TRACE_ANALYSING : TRACE_RECORDING,
                               job->result.seconds, job->options.duration_s,
                               job->result.file.bytes};
    if (job->session) {
        progress.seconds = timed_session_seconds(job->session);
        progress.stage = timed_session_is_stopping(job->session) ? TRACE_STOPPING : TRACE_RECORDING;
    }
    return progress;
}
