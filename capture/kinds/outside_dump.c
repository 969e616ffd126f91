/* A dump that we write ourselves, from the target's memory. Nothing runs inside the target. */
#include "capture/kinds/outside_dump.h"

#include "base/format.h"
#include "capture/buffer_room.h"
#include "capture/dump_checks.h"
#include "capture/outside.h"
#include "capture/room_guard.h"
#include "memory/clr/gc_heap.h"
#include "memory/image/core.h"
#include "memory/image/core_plan.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

/* Our buffers and the plan, and what the kernel needs to write a file. */
#define OWN_BYTES 6e6
/* Into the page cache. A copy that is slower is given up in time. */
#define COPY_S_PER_BYTE 0.6e-9
/* About 30 bytes for an object of 90. */
#define GCDUMP_PER_COPY_BYTE 0.35

enum {
    MOST_TRIES = 3
};

static bool check_room(capture_job *job, double size, error *err) {
    outside_dump *self = job->state;
    buffer_room room = buffer_room_measure_memory(job->watched);
    double memory = fmin(room.own_headroom, room.free_memory);
    self->writer.spares_cache = memory < 2 * size;
    if (!capture_check_file(job, size, err))
        return false;
    if (job->request.options.skip_room_checks)
        return true;
    bool is_in_memory = dump_folder_is_in_memory(job->file.fd);
    if (memory < (is_in_memory ? dump_with_spare(size) : OWN_BYTES))
        return fail(err, ERROR_NO_ROOM,
                    "clrwatch has %s of memory to spare, which is too little for a dump of %s%s",
                    format_size(memory).text, format_size(size).text,
                    is_in_memory ? " in a folder that is kept in memory" : "") ||
               with_remedy(err, "%s",
                           is_in_memory ? "choose a folder on a disk"
                                        : "run it outside the target's cgroup");
    room.file_is_in_memory = is_in_memory;
    room.keeps_graph = job->request.kind == CAPTURE_OF_HEAP && !job->request.wants_copy &&
                       !buffer_room_find_disk();
    if (self->stores_in_memory) {
        room.own_headroom -= GCDUMP_PER_COPY_BYTE * size;
        room.free_memory -= GCDUMP_PER_COPY_BYTE * size;
    }
    self->needs_guard = room.shares_limit && job->request.give_up && !job->request.wants_copy;
    if (!job->request.analyses && !job->file_is_scratch)
        return true;
    return job->request.give_up
               ? buffer_room_fit_reading(&room, size, buffer_room_find_disk() != NULL, err)
               : buffer_room_fit_count(&room, size, err);
}

/* To waitpid, a child that we have stopped looks like one that has changed its state, and libuv
 * takes any such change for an exit. So libuv hears of no child until ours runs again. */
static void defer_child_signal(capture_job *job) {
    outside_dump *self = job->state;
    process_stat stat;
    self->defers_child_signal =
        !job->request.is_preflight && process_read_stat(&job->watched->process, &stat) &&
        stat.parent == getpid() &&
        sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &self->on_child_signal) == 0;
}

static void restore_child_signal(outside_dump *self) {
    if (self->defers_child_signal) {
        sigaction(SIGCHLD, &self->on_child_signal, NULL);
        kill(getpid(), SIGCHLD);
    }
    self->defers_child_signal = false;
}

static bool check_target(capture_job *job, error *err) {
    outside_dump *self = job->state;
    self->was_started = false;
    if (!outside_check_reach(job->watched, err))
        return false;
    defer_child_signal(job);
    self->writer.target = &job->watched->process;
    self->writer.busy_flag = outside_can_copy(&job->watched->process, err);
    return self->writer.busy_flag != 0;
}

static bool check_size(capture_job *job, error *err) {
    outside_dump *self = job->state;
    core_plan plan = {0};
    bool ok = core_plan_make(&plan, &job->watched->process, &(stopped_threads){0},
                             &self->writer.is_cancelled, err);
    job->result.stored_bytes = (double)(plan.changing.bytes + plan.unchanging.bytes);
    core_plan_free(&plan);
    self->writer.fd = job->file.fd;
    self->writer.written = 0;
    double most_s = job->request.most_pause_s;
    self->writer.most_pause_ns = seconds_to_ns(most_s);
    return ok && capture_check_pause(most_s, job->result.stored_bytes * COPY_S_PER_BYTE, err) &&
           check_room(job, job->result.stored_bytes, err);
}

static bool check(capture_job *job, error *err) {
    return check_target(job, err) && capture_open_file(job, err) && check_size(job, err);
}

bool outside_dump_check_scratch(capture_job *job, const char *folder, error *err) {
    if (!check_target(job, err))
        return false;
    buffer path = {0};
    destination_name_scratch(&path, folder);
    job->file_is_scratch = true;
    bool is_open = temp_file_open(&job->file, path.data, &(capture_options){0}, err);
    staging_dir_remove(&job->file.hidden);
    buffer_free(&path);
    if (!is_open) {
        err->code = ERROR_CANNOT_CAPTURE;
        return with_remedy(err, "set TMPDIR to a folder on a disk that clrwatch may write to");
    }
    return check_size(job, err);
}

static void write_core(void *context) {
    outside_dump *self = ((capture_job *)context)->state;
    core_writer_run(&self->writer, &self->failure);
}

static void on_written(void *context) {
    capture_job *job = context;
    const outside_dump *self = job->state;
    capture_result *result = &job->result;
    result->failure = self->failure.code == ERROR_INTERRUPTED ? job->cancellation : self->failure;
    result->was_under_way = self->writer.written > 0;
    result->status = result->was_under_way ? CAPTURE_FAILED : CAPTURE_SKIPPED;
    result->pause_ms = (double)ns_to_delay_ms(self->writer.pause_ns);
    result->bytes = (double)self->writer.size;
    result->stored_bytes = (double)self->writer.written;
    capture_conclude(job);
}

void outside_dump_start(capture_job *job) {
    outside_dump *self = job->state;
    self->was_started = true;
    self->tries++;
    loop_offload(job->loop, write_core, on_written, job);
}

static bool skip_object(void *context, clr_object object, uint64_t size) {
    (void)context;
    (void)object;
    (void)size;
    return true;
}

void outside_dump_close(clr_runtime *clr) {
    image *space = clr ? clr->space : NULL;
    room_guard_stop();
    clr_close(clr);
    image_free(space);
}

/* A dump that is to be kept is not given up for a better one while the target is close to its end.
 */
static bool may_repeat(const capture_job *job) {
    const outside_dump *self = job->state;
    return self->tries < MOST_TRIES && process_is_alive(&job->watched->process) &&
           (job->file_is_scratch ||
            capture_check_headroom(job->watched, WORK_DUMP, &(capture_options){0}, &(error){0}));
}

/* A thread may have been stopped in the middle of changing the GC's lists. `flaw` gets what is
 * wrong with a copy that is not to be taken again. */
static clr_runtime *open_copy(capture_job *job, buffer *flaw) {
    outside_dump *self = job->state;
    restore_child_signal(self);
    if (!self->was_started || job->result.failure.code)
        return NULL;
    error unreadable;
    image *space = core_open(job->file.fd, &unreadable);
    clr_runtime *clr = space ? clr_open(space, &unreadable) : NULL;
    /* The walk would bring all of the heap back into the page cache. */
    bool walks = clr && !self->writer.spares_cache;
    clr_walk_result walk = walks ? clr_walk_heap(clr, skip_object, NULL) : (clr_walk_result){0};
    if (!clr) {
        buffer_add_text(flaw, unreadable.cause);
        image_free(space);
    }
    if (!clr || clr_add_walk_shortfall(flaw, clr, &walk))
        job->repeats = !(clr && clr->is_in_gc) && may_repeat(job);
    if (self->writer.lacks_files && !job->repeats)
        error_set(
            &job->warning, ERROR_INCOMPLETE,
            "the target died before all of its libraries were copied, so names may be missing");
    if (!job->repeats)
        return clr;
    buffer_truncate(flaw, 0);
    outside_dump_close(clr);
    return NULL;
}

clr_runtime *outside_dump_open_scratch(capture_job *job) {
    capture_result *result = &job->result;
    buffer flaw = {0};
    clr_runtime *clr = open_copy(job, &flaw);
    if (!clr && flaw.size)
        error_set(&result->failure, ERROR_INCOMPLETE, "the copy of its memory cannot be read: %s",
                  flaw.data);
    /* The runtime needs no such file. */
    if (job->file_is_scratch && result->failure.code == ERROR_IO)
        result->failure.code = ERROR_CANNOT_CAPTURE;
    buffer_free(&flaw);
    result->bytes = result->stored_bytes = 0;
    if (clr)
        clr->array_folder = buffer_room_for_map((double)image_get_facts(clr->space)->size);
    if (!clr || !((outside_dump *)job->state)->needs_guard ||
        room_guard_start(buffer_room_open_own_cgroup(), job->file.fd, clr->space,
                         job->request.give_up, &result->failure))
        return clr;
    outside_dump_close(clr);
    return NULL;
}

static void conclude(capture_job *job) {
    capture_result *result = &job->result;
    buffer flaw = {0};
    clr_runtime *clr = open_copy(job, &flaw);
    if (clr && result->stored_bytes > job->request.options.most_bytes)
        error_set(&result->failure, ERROR_OVER_CAP,
                  "the dump of %s passed --max-dump-bytes, and was not kept",
                  format_size(result->stored_bytes).text);
    else if (flaw.size)
        error_set(&job->warning, ERROR_INCOMPLETE, "the heap in this dump cannot be read whole: %s",
                  flaw.data);
    result->is_readable_dump = clr != NULL;
    result->moment = !clr ? MOMENT_UNKNOWN : clr->is_in_gc ? MOMENT_IN_GC : MOMENT_CALM;
    buffer_free(&flaw);
    outside_dump_close(clr);
}

void outside_dump_describe(capture_job *job, capture_progress *progress) {
    const outside_dump *self = job->state;
    if (!self->writer.written)
        return;
    progress->written = (double)self->writer.written;
    progress->expected = fmax((double)self->writer.expected, progress->written);
    progress->share = progress->written / progress->expected;
    snprintf(progress->detail, sizeof progress->detail, "%s written",
             format_size(progress->written).text);
    snprintf(progress->line, sizeof progress->line, "wrote %s",
             format_size(progress->written).text);
}

void outside_dump_cancel(capture_job *job, const error *why) {
    (void)why;
    core_writer_cancel(&((outside_dump *)job->state)->writer);
}

const capture_method outside_dump_method = {
    .extension = ".dmp",
    .activity = "Dumping",
    .state_size = sizeof(outside_dump),
    .check = check,
    .start = outside_dump_start,
    .conclude = conclude,
    .describe = outside_dump_describe,
    .cancel = outside_dump_cancel,
};
