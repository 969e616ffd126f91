#include "capture/snapshot.h"

#include "base/memory.h"
#include "capture/dump_checks.h"
#include "capture/raw_tee.h"
#include "capture/snapshot_room.h"
#include "capture/temp_file.h"
#include "capture/walk_session.h"

#include <math.h>
#include <stdlib.h>

#define LEAST_BACKLOG_BYTES 64e6

struct snapshot_job {
    const target *watched;
    uv_loop_t *loop;
    snapshot_options options;
    snapshot_callbacks callbacks;
    char *path;
    temp_file draft;
    double heap_bytes, buffer_bytes;
    bool is_capped; /* the buffer is all that there is memory for */
    walk_session *session;
    raw_tee *copy;
    heap_walk *walk;
    uint64_t lost_events;
    snapshot_progress progress;
    atomic_int percent;
    atomic_bool is_cancelled;
    heap_summary *summary;
    dump_result result;
    error failure, warning;
};

static void say_cancelled(error *err) {
    error_set(err, ERROR_INTERRUPTED, "the snapshot was interrupted");
}

static void report(void *context) {
    snapshot_job *job = context;
    job->result.path = job->path;
    job->result.failure = job->failure.code ? &job->failure : NULL;
    job->callbacks.on_done(job->callbacks.context, &job->result, job->summary);
    raw_tee_free(job->copy);
    free(job->path);
    free(job);
}

static void conclude(void *context) {
    snapshot_job *job = context;
    if (job->failure.code || job->is_cancelled)
        heap_walk_free(job->walk);
    else
        job->summary =
            heap_walk_finish(job->walk, (heap_ending){job->lost_events, true}, &job->percent);
    if (job->is_cancelled)
        say_cancelled(&job->failure);
    temp_file_conclude(&job->draft, &job->path, &job->failure);
    if (job->failure.code) {
        heap_summary_free(job->summary);
        job->summary = NULL;
    } else {
        job->result.status = DUMP_WRITTEN;
    }
}

static void on_copied(void *context) {
    snapshot_job *job = context;
    if (job->copy && raw_tee_failure(job->copy) && !job->failure.code)
        job->failure = *raw_tee_failure(job->copy);
    job->result.over_cap |= job->copy && raw_tee_is_over_cap(job->copy);
    loop_offload(job->loop, conclude, report, job);
}

static void on_walk_end(void *context, const error *failure) {
    snapshot_job *job = context;
    if (failure)
        job->failure = *failure;
    if (walk_session_was_asked(job->session))
        job->result.status = DUMP_FAILED;
    job->result.pause_ms = walk_session_pause_ms(job->session);
    job->lost_events = walk_session_lost_events(job->session);
    job->progress = (snapshot_progress){SNAPSHOT_ANALYSING, heap_walk_objects(job->walk), 0};
    walk_session_free(job->session);
    job->session = NULL;
    if (job->lost_events && job->is_capped) {
        snapshot_room_explain_cap(job->buffer_bytes, &job->warning);
        job->callbacks.on_warning(job->callbacks.context, &job->warning);
    }
    if (job->copy)
        raw_tee_end(job->copy, failure != NULL, on_copied, job);
    else
        on_copied(job);
}

static bool on_bytes(void *context, span bytes, error *err) {
    snapshot_job *job = context;
    job->progress.stage = SNAPSHOT_READING;
    job->result.bytes += (double)bytes.size;
    if (!job->copy)
        return true;
    raw_tee_add(job->copy, bytes);
    if (raw_tee_failure(job->copy))
        *err = *raw_tee_failure(job->copy);
    return !raw_tee_failure(job->copy);
}

static bool check(snapshot_job *job, error *err) {
    const snapshot_options *options = &job->options;
    if ((job->path && !temp_file_open(&job->draft, job->path, &options->files, err)) ||
        !target_check_running(job->watched, err))
        return false;
    snapshot_room room = snapshot_room_measure(job->watched);
    int file = job->path ? job->draft.fd : options->fd;
    room.keeps_graph = options->keeps_graph;
    room.file_is_in_memory = file >= 0 && dump_folder_is_in_memory(file);
    double wanted =
        options->buffer_mb ? options->buffer_mb * MEBIBYTE : snapshot_worst_bytes(room.heap);
    job->heap_bytes = room.heap;
    job->buffer_bytes = wanted;
    if (job->path && !temp_file_check_room(&job->draft, "snapshot",
                                           fmin(snapshot_typical_bytes(room.heap), wanted),
                                           &options->files, &job->result.over_cap, err))
        return false;
    if (options->files.skip_room_checks)
        return true;
    if (room.heap == 0)
        error_set(&job->warning, ERROR_CANNOT_CAPTURE,
                  "we cannot look into the target, so its room for a snapshot cannot be checked");
    bool fits = snapshot_room_fit(&room, &job->buffer_bytes, err);
    job->is_capped = job->buffer_bytes < wanted;
    return fits;
}

static void run_checks(void *context) {
    snapshot_job *job = context;
    check(job, &job->failure);
}

static void on_checked(void *context) {
    snapshot_job *job = context;
    if (job->warning.code)
        job->callbacks.on_warning(job->callbacks.context, &job->warning);
    if (job->failure.code || job->is_cancelled) {
        on_copied(job);
        return;
    }
    raw_tee_config copy =
        temp_file_tee(&job->draft, job->path, &job->options.files, job->options.fd, "the snapshot");
    copy.most_backlog = fmax(job->buffer_bytes, LEAST_BACKLOG_BYTES);
    if (copy.fd >= 0)
        job->copy = raw_tee_new(job->loop, &copy);
    job->walk = heap_walk_new(job->options.keeps_graph);
    walk_config walk = {.buffer_mb = snapshot_room_buffer_mb(job->buffer_bytes),
                        .heap_bytes = job->heap_bytes,
                        .walk = job->walk,
                        .context = job,
                        .on_bytes = on_bytes,
                        .on_end = on_walk_end};
    job->session = walk_session_start(job->watched, &walk);
}

snapshot_job *snapshot_take(const target *watched, const snapshot_options *options,
                            snapshot_callbacks callbacks) {
    snapshot_job *job = must_alloc(sizeof *job);
    job->watched = watched;
    job->loop = ipc_channel_loop(watched->channel);
    job->options = *options;
    job->callbacks = callbacks;
    job->path = options->path ? must_strdup(options->path) : NULL;
    job->draft = NO_TEMP_FILE;
    job->result.status = DUMP_SKIPPED;
    loop_offload(job->loop, run_checks, on_checked, job);
    return job;
}

void snapshot_cancel(snapshot_job *job) {
    error why;
    say_cancelled(&why);
    job->is_cancelled = true;
    if (job->session)
        walk_session_abandon(job->session, &why, job->options.lingers);
}

snapshot_progress snapshot_get_progress(const snapshot_job *job) {
    snapshot_progress progress = job->progress;
    if (job->session)
        progress.objects = heap_walk_objects(job->walk);
    progress.percent = job->percent;
    return progress;
}
