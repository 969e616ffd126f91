/* A heap snapshot: the runtime forces a gen 2 GC, and walks its heap into a trace session. */
#include "base/format.h"
#include "capture/buffer_room.h"
#include "capture/bulk_session.h"
#include "capture/dump_checks.h"
#include "capture/nettrace/heap_walk.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define LEAST_BACKLOG_BYTES 64e6

enum {
    MOST_WALKS = 3,
    LARGEST_EVENT_BYTES = 64 << 10,
    LEAST_TIMEOUT_S = 60,
    UNSEEN_HEAP_TIMEOUT_S = 600,
    SLOWEST_HEAP_BYTES_PER_S = 5000000,
};

/* Of the slowest walk that was measured: 17 s for 4 GB. */
#define WALK_S_PER_BYTE 4.3e-9

typedef struct {
    double heap_bytes; /* 0 if unknown */
    double buffer_bytes;
    double ample_backlog; /* the whole walk, if we have room for that; else 0 */
    bool is_capped;
    double least_bytes; /* of the buffer, as an earlier walk has shown; 0 at the first */
    int walks;
    heap_walk *walk;
    gc_tracker *tracker;
    int64_t pause_ns;
    uint64_t objects, lost_events;
    atomic_int percent; /* of the analysis */
} snapshot;

static buffer_room measure_room(const capture_job *job) {
    buffer_room room = buffer_room_measure(job->watched);
    int file = job->request.output == OUTPUT_STDOUT ? STDOUT_FILENO : job->file.fd;
    room.keeps_graph = job->request.analyses;
    room.file_is_in_memory = file >= 0 && dump_folder_is_in_memory(file);
    return room;
}

static bool check(capture_job *job, error *err) {
    snapshot *self = job->state;
    const capture_request *request = &job->request;
    if (!capture_open_file(job, err) || !target_check_running(job->watched, err) ||
        !capture_check_headroom(job->watched, WORK_WALK, &request->options, err))
        return false;
    buffer_room room = measure_room(job);
    double wanted = request->buffer_mb ? request->buffer_mb * MEBIBYTE
                                       : fmax(snapshot_worst_bytes(room.heap), self->least_bytes);
    self->heap_bytes = room.heap;
    self->buffer_bytes = wanted;
    double whole = fmax(fmax(snapshot_worst_bytes(room.heap), wanted), LEAST_BACKLOG_BYTES);
    self->ample_backlog = buffer_room_is_ample(&room, whole) ? whole : 0;
    if (!capture_check_pause(request->most_pause_s,
                             (room.heap > 0 ? room.heap : request->heap_bytes) * WALK_S_PER_BYTE,
                             err) ||
        !capture_check_file(job, fmin(snapshot_typical_bytes(room.heap), wanted), err))
        return false;
    if (request->options.skip_room_checks)
        return true;
    if (room.heap == 0)
        error_set(&job->warning, ERROR_DENIED,
                  "we cannot look into the target, so its room for a snapshot cannot be checked");
    bool fits = buffer_room_fit_snapshot(&room, &self->buffer_bytes, err);
    self->is_capped = self->buffer_bytes < wanted;
    return fits;
}

static void note_collection(void *context, const gc_record *collection) {
    snapshot *self = context;
    if (collection->generation == 2 && collection->pause_ns > self->pause_ns)
        self->pause_ns = collection->pause_ns;
}

static bool answers_after_walk(const capture_job *job) {
    return job->watched->runtime.major >= 5 && job->watched->runtime.major <= 10;
}

/* In a busy target the stream is never quiet. .NET 5 to 10 answer only after their walk,
 * so an event from after the answer shows that the walk is over, even if its last event is lost. */
static bool on_event(capture_job *job, const nettrace_event *event, uint32_t pointer_size) {
    snapshot *self = job->state;
    heap_walk_add(self->walk, event, pointer_size);
    gc_tracker_add(self->tracker, event);
    self->objects = heap_walk_objects(self->walk);
    bool is_over = heap_walk_has_ended(self->walk) ||
                   (answers_after_walk(job) && event->time_ns > bulk_session_facts(job)->opened_ns);
    if (is_over)
        bulk_session_stop(job);
    return !is_over;
}

static void on_end(capture_job *job, const bulk_facts *facts) {
    snapshot *self = job->state;
    capture_result *result = &job->result;
    result->was_under_way = facts->asked_ns != 0;
    result->status = result->was_under_way ? CAPTURE_FAILED : CAPTURE_SKIPPED;
    self->lost_events = facts->lost_events;
    gc_tracker_flush(self->tracker);
    /* If the GC's own events were lost, the runtime's answer, or from .NET 11 our stop, came as the
     * walk ended. */
    int64_t walked_ns = job->watched->runtime.major <= 10 ? facts->opened_ns : facts->stopped_ns;
    result->pause_ms =
        (double)ns_to_delay_ms(self->pause_ns ? self->pause_ns : walked_ns - facts->asked_ns);
    if (result->failure.code || (facts->saw_end_mark && !facts->failure.code))
        return;
    if (facts->target_died && facts->failure.code != ERROR_INTERRUPTED) {
        error_set(&result->failure, ERROR_INCOMPLETE, "the target died during its snapshot");
        error_set_remedy(&result->failure,
                         "if it was near its memory limit, take one while the heap is smaller");
    } else if (facts->failure.code) {
        result->failure = facts->failure;
    } else {
        error_set(&result->failure, ERROR_INCOMPLETE,
                  "the runtime hung up before the snapshot's end");
    }
}

static void start(capture_job *job) {
    static const trace_provider of_walk = {GC_PROVIDER, HEAP_WALK_KEYWORDS, HEAP_WALK_LEVEL, NULL};
    /* The runtime sends each type's name once. A session without the keyword for types, opened and
     * stopped, makes it forget which it has sent. */
    static const trace_provider of_primer = {GC_PROVIDER, GC_KEYWORD, 4, NULL};
    static const trace_config primer = {
        .providers = &of_primer, .provider_count = 1, .buffer_mb = 1};
    snapshot *self = job->state;
    if (self->walks++)
        capture_note(job, "the walk overflowed the runtime's buffer, so the heap is walked again "
                          "with a larger one");
    self->pause_ns = 0;
    self->walk = heap_walk_new(job->request.analyses);
    heap_walk_set_store(self->walk, job->request.store);
    self->tracker = gc_tracker_new(note_collection, self);
    bulk_session_start(
        job,
        &(bulk_config){.request = {.providers = &of_walk,
                                   .provider_count = 1,
                                   .buffer_mb = buffer_room_mb(self->buffer_bytes)},
                       .is_buffer_capped = self->is_capped,
                       .has_room_for_backlog = self->ample_backlog > 0,
                       .most_backlog =
                           fmax(fmax(self->buffer_bytes, LEAST_BACKLOG_BYTES), self->ample_backlog),
                       .stop_at_bytes = INFINITY,
                       .duration_s = INFINITY,
                       .timeout_s = self->heap_bytes > 0
                                        ? LEAST_TIMEOUT_S +
                                              (int)(self->heap_bytes / SLOWEST_HEAP_BYTES_PER_S)
                                        : UNSEEN_HEAP_TIMEOUT_S,
                       .timeout_remedy = "one of its threads may be keeping the GC from starting",
                       .if_not_started = "it has no heap yet",
                       .primer = &primer,
                       .on_event = on_event,
                       .on_end = on_end});
}

/* Whether another walk would get a larger buffer than the one that we chose and it overflowed. */
static bool plan_larger_buffer(capture_job *job) {
    snapshot *self = job->state;
    const capture_request *request = &job->request;
    if (!self->lost_events || request->buffer_mb || request->output == OUTPUT_STDOUT ||
        request->most_pause_s > 0 || self->walks == MOST_WALKS)
        return false;
    buffer_room room = measure_room(job);
    double least = 2 * self->buffer_bytes;
    double sent = job->result.bytes + (double)self->lost_events * LARGEST_EVENT_BYTES;
    double fits = self->least_bytes = fmax(least, sent);
    error no_room;
    return request->options.skip_room_checks ||
           (capture_check_headroom(job->watched, WORK_WALK, &request->options, &no_room) &&
            buffer_room_fit_snapshot(&room, &fits, &no_room) && fits >= least);
}

static void conclude(capture_job *job) {
    snapshot *self = job->state;
    capture_result *result = &job->result;
    heap_walk *walk = self->walk;
    gc_tracker_free(self->tracker);
    self->tracker = NULL;
    self->walk = NULL;
    job->repeats = walk && !result->failure.code && plan_larger_buffer(job);
    if (result->failure.code || !walk || job->repeats) {
        heap_walk_free(walk);
        return;
    }
    result->heap = heap_walk_finish(walk, (heap_ending){self->lost_events, true}, &self->percent);
    result->shortfall = result->heap->complete ? NULL : result->heap->shortfall;
}

static void describe(capture_job *job, capture_progress *progress) {
    const snapshot *self = job->state;
    const bulk_facts *facts = bulk_session_facts(job);
    short_text objects = format_grouped((double)self->objects);
    if (job->stage == JOB_CHECKING || (facts && !facts->began_ns)) {
        snprintf(progress->line, sizeof progress->line, "the runtime is walking its heap");
    } else if (facts) {
        snprintf(progress->detail, sizeof progress->detail, "Read %s objects", objects.text);
        snprintf(progress->line, sizeof progress->line, "read %s objects", objects.text);
    } else {
        int percent = self->percent;
        progress->share = percent / 100.0;
        snprintf(progress->detail, sizeof progress->detail, "Analysing %s objects", objects.text);
        snprintf(progress->line, sizeof progress->line, "analysing %s objects: %d%%", objects.text,
                 percent);
    }
}

const capture_method snapshot_method = {
    .extension = ".heap.nettrace",
    .activity = "Snapshot",
    .cost = "each heap snapshot by the runtime forces a gen 2 GC, and the target stands still "
            "while its heap is walked",
    .state_size = sizeof(snapshot),
    .check = check,
    .start = start,
    .conclude = conclude,
    .describe = describe,
    .cancel = bulk_session_cancel,
};
