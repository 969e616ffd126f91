/* A dump that we write ourselves, from the target's memory. Nothing runs inside the target. */
#include "base/format.h"
#include "capture/buffer_room.h"
#include "capture/dump_checks.h"
#include "capture/method.h"
#include "memory/clr/gc_heap.h"
#include "memory/image/core.h"
#include "memory/image/core_plan.h"
#include "memory/image/core_writer.h"
#include "memory/image/process.h"

#include <math.h>
#include <stdio.h>

/* Our buffers and the plan, and what the kernel needs to write a file. */
#define OWN_BYTES 6e6

enum {
    MOST_TRIES = 3
};

typedef struct {
    core_writer writer;
    int tries;
    error failure;
    bool was_started;
} outside_dump;

static bool find_gc_flag(const target *watched, uint64_t *flag, error *err) {
    if (!watched->visible)
        return fail(err, ERROR_UNREACHABLE,
                    "the target is outside our pid namespace, so its memory cannot be read") ||
               with_remedy(err, "share its pids, or use --source runtime");
    image *space = process_image_open(&watched->process, err);
    error unknown = {.cause = "its GC has not started"};
    *flag = space ? clr_find_gc_flag(space, &unknown) : 0;
    if (space && !*flag) {
        error_set(err, ERROR_UNREACHABLE, "cannot read the memory of process %d: %s",
                  watched->process.pid, unknown.cause);
        error_set_remedy(err, "--source runtime works with every release of .NET");
    }
    image_free(space);
    return *flag != 0;
}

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
    if (memory < OWN_BYTES + (is_in_memory ? 1.1 * size : 0))
        return fail(err, ERROR_NO_ROOM,
                    "clrwatch has %s of memory to spare, which is too little for a dump of %s%s",
                    format_size(memory).text, format_size(size).text,
                    is_in_memory ? " in a folder that is kept in memory" : "") ||
               with_remedy(err, "%s",
                           is_in_memory ? "choose a folder on a disk"
                                        : "run it outside the target's cgroup");
    return !job->request.analyses || buffer_room_fit_count(&room, size, err);
}

static bool check(capture_job *job, error *err) {
    outside_dump *self = job->state;
    core_plan plan = {0};
    uint64_t flag = 0;
    dump_type type = job->request.options.dump_type;
    if (type == DUMP_MINI || type == DUMP_TRIAGE)
        return fail(err, ERROR_USAGE, "--source memory writes only dumps that hold the heap") ||
               with_remedy(err, "leave the dump's type at its default");
    bool ok = find_gc_flag(job->watched, &flag, err) && capture_open_file(job, err) &&
              core_plan_make(&plan, &job->watched->process, &(stopped_threads){0},
                             &self->writer.is_cancelled, err) &&
              check_room(job, (double)(plan.changing.bytes + plan.unchanging.bytes), err);
    core_plan_free(&plan);
    self->was_started = false;
    self->writer.target = &job->watched->process;
    self->writer.fd = job->file.fd;
    self->writer.busy_flag = flag;
    self->writer.written = 0;
    return ok;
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
    capture_conclude(job);
}

static void start(capture_job *job) {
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

/* A thread may have been stopped in the middle of changing the GC's lists. */
static void conclude(capture_job *job) {
    const outside_dump *self = job->state;
    if (!self->was_started || job->result.failure.code)
        return;
    error unreadable;
    buffer shortfall = {0};
    image *space = core_open(job->file.fd, &unreadable);
    clr_runtime *clr = space ? clr_open(space, &unreadable) : NULL;
    /* The walk would bring all of the heap back into the page cache. */
    bool walks = clr && !self->writer.spares_cache;
    clr_walk_result walk = walks ? clr_walk_heap(clr, skip_object, NULL) : (clr_walk_result){0};
    if (!clr)
        buffer_add_text(&shortfall, unreadable.cause);
    if (!clr || clr_add_walk_shortfall(&shortfall, clr, &walk)) {
        job->repeats = self->tries < MOST_TRIES && !(clr && clr->is_in_gc);
        if (!job->repeats)
            error_set(&job->warning, ERROR_INCOMPLETE,
                      "the heap in this dump cannot be read whole: %s", shortfall.data);
    }
    buffer_free(&shortfall);
    clr_close(clr);
    image_free(space);
}

static void describe(capture_job *job, capture_progress *progress) {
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

static void cancel(capture_job *job, const error *why) {
    (void)why;
    core_writer_cancel(&((outside_dump *)job->state)->writer);
}

const capture_method outside_dump_method = {
    .extension = ".dmp",
    .activity = "Dumping",
    .state_size = sizeof(outside_dump),
    .check = check,
    .start = start,
    .conclude = conclude,
    .describe = describe,
    .cancel = cancel,
};
