/* One thread holds the target and only watches the two that copy. So it can let the target go at
 * any moment, even while a write hangs. */
#include "memory/image/core_writer.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "memory/image/core_headers.h"
#include "memory/image/process.h"
#include "proc/root.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define TOO_SLOW "the copy was given up, so as not to pass --max-pause"

enum {
    COPIERS = 2,
    PIECE_BYTES = 256 << 10,
    SMALLEST_PAGE = 4096,
    POLL_MICROSECONDS = 250,
    FIRST_RETRY_MS = 1,
    LONGEST_RETRY_MS = 100,
    STACK_BYTES = 1 << 20,
};

typedef struct {
    core_writer *writer;
    bool takes_any_moment, was_busy, is_too_slow;
    error failure;
    stopped_threads threads;
    core_plan plan;
    uint64_t first_offset;
    buffer headers;
    int root; /* opened before the stop, since the target may die right after it */

    pthread_mutex_t lock; /* of the next two */
    size_t next_part;
    uint64_t next_byte;
    atomic_int running, write_error;
    atomic_bool is_given_up, has_lost_target;
} attempt;

static bool start_thread(pthread_t *thread, void *(*run)(void *), attempt *self) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    bool ok = pthread_create(thread, &attributes, run, self) == 0;
    pthread_attr_destroy(&attributes);
    return ok;
}

static void write_piece(attempt *self, const uint8_t *bytes, size_t size, uint64_t offset) {
    int fd = self->writer->fd;
    for (size_t done = 0; done < size && !self->write_error;) {
        ssize_t count = pwrite(fd, bytes + done, size - done, (off_t)(offset + done));
        if (count <= 0 && errno != EINTR)
            self->write_error = count ? errno : ENOSPC;
        done += count > 0 ? (size_t)count : 0;
    }
    if (self->writer->spares_cache) {
        sync_file_range(fd, (off_t)offset, (off_t)size,
                        SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE |
                            SYNC_FILE_RANGE_WAIT_AFTER);
        posix_fadvise(fd, (off_t)offset, (off_t)size, POSIX_FADV_DONTNEED);
    }
    self->writer->written += size;
}

/* A page that cannot be read, as one past the end of its file, stays zero. */
static void read_piece(attempt *self, uint64_t address, uint8_t *bytes, size_t size) {
    for (size_t done = 0; done < size && !self->has_lost_target;) {
        size_t count =
            process_read(self->writer->target, address + done, bytes + done, size - done);
        if (!count) {
            self->has_lost_target = errno != EFAULT;
            count = SMALLEST_PAGE;
            memset(bytes + done, 0, count);
        }
        done += count;
    }
}

static bool goes_on(const attempt *self) {
    return !self->is_given_up && !self->writer->is_cancelled && !self->write_error &&
           !self->has_lost_target;
}

static core_part piece_of(const core_part *part, uint64_t done) {
    uint64_t left = part->size - done;
    return (core_part){part->address + done, left < PIECE_BYTES ? left : PIECE_BYTES,
                       part->offset + done, part->mapping};
}

/* Its size is 0 when none is left. */
static core_part take_piece(attempt *self) {
    const core_part_list *parts = &self->plan.changing;
    core_part piece = {0};
    pthread_mutex_lock(&self->lock);
    if (self->next_part < parts->count) {
        piece = piece_of(&parts->items[self->next_part], self->next_byte);
        self->next_byte += piece.size;
        if (self->next_byte == parts->items[self->next_part].size) {
            self->next_part++;
            self->next_byte = 0;
        }
    }
    pthread_mutex_unlock(&self->lock);
    return piece;
}

static void *copy_changing(void *context) {
    attempt *self = context;
    uint8_t *bytes = must_alloc(PIECE_BYTES);
    for (core_part piece; goes_on(self) && (piece = take_piece(self)).size;) {
        read_piece(self, piece.address, bytes, piece.size);
        write_piece(self, bytes, piece.size, self->first_offset + piece.offset);
    }
    free(bytes);
    self->running--;
    return NULL;
}

static void await_copiers(attempt *self, int64_t deadline_ns) {
    uint64_t written = 0;
    for (int64_t since_ns = clock_steady_ns(); self->running && goes_on(self);
         usleep(POLL_MICROSECONDS)) {
        if (written != self->writer->written) {
            written = self->writer->written;
            since_ns = clock_steady_ns();
        }
        self->is_too_slow = clock_steady_ns() > deadline_ns;
        self->is_given_up =
            self->is_too_slow || clock_steady_ns() - since_ns > CORE_WRITER_STALL_S * NS_PER_S;
    }
}

static bool is_busy(const core_writer *writer) {
    uint32_t flag = 0;
    process_read(writer->target, writer->busy_flag, &flag, sizeof flag);
    return flag != 0;
}

/* The runtime knows its threads by their ids in its own pid namespace. */
static void translate_ids(const process *target, stopped_threads *threads) {
    for (size_t i = 0; target->inner_pid != target->pid && i < threads->count; i++) {
        char path[40];
        char status[8192];
        snprintf(path, sizeof path, "task/%d/status", threads->items[i].id);
        fields_read_at(target->folder, path, status, sizeof status);
        const char *ids = fields_find(status, "NSpid:");
        const char *last = ids ? memrchr(ids, '\t', strcspn(ids, "\n")) : NULL;
        if (last)
            threads->items[i].inner_id = (pid_t)strtol(last, NULL, 10);
    }
}

static void *hold_target(void *context) {
    attempt *self = context;
    core_writer *writer = self->writer;
    pthread_t copiers[COPIERS];
    size_t started = 0;
    int64_t began_ns = clock_steady_ns();
    /* Earlier stops count too, and some time is left for letting it go. */
    int64_t deadline_ns = writer->most_pause_ns
                              ? began_ns + writer->most_pause_ns / 10 * 9 - writer->pause_ns
                              : INT64_MAX;
    self->threads.deadline_ns = deadline_ns;
    bool ok = stop_threads(writer->target, &self->threads, &self->failure);
    if (!ok && clock_steady_ns() > deadline_ns)
        error_set(&self->failure, ERROR_OVER_CAP, TOO_SLOW);
    self->was_busy = ok && !self->takes_any_moment && is_busy(writer);
    if (ok && !self->was_busy &&
        core_plan_make(&self->plan, writer->target, &self->threads, &writer->is_cancelled,
                       &self->failure)) {
        buffer headers = core_headers_make(writer->target, &self->plan, &self->threads);
        self->first_offset = headers.size;
        buffer_free(&headers);
        writer->expected = self->plan.changing.bytes + self->plan.unchanging.bytes;
        for (self->running = COPIERS;
             started < COPIERS && start_thread(&copiers[started], copy_changing, self);)
            started++;
        self->running -= (int)(COPIERS - started);
        if (!started)
            error_set(&self->failure, ERROR_NO_ROOM, "we cannot start a thread");
        translate_ids(writer->target, &self->threads);
        self->headers = core_headers_make(writer->target, &self->plan, &self->threads);
        await_copiers(self, deadline_ns);
    }
    stop_release(&self->threads);
    writer->pause_ns += clock_steady_ns() - began_ns;
    /* After a failure some threads may be held until this one ends. */
    writer->holds_target = !ok;
    while (started)
        pthread_join(copiers[--started], NULL);
    return NULL;
}

/* From their files where those are still there: reading them from the process would make them
 * resident in it. */
static void copy_unchanging(attempt *self) {
    const process *target = self->writer->target;
    uint8_t *bytes = must_alloc(PIECE_BYTES);
    for (size_t i = 0; i < self->plan.unchanging.count && goes_on(self); i++) {
        const core_part *part = &self->plan.unchanging.items[i];
        int fd = maps_open_file(target, self->root, part->mapping);
        for (uint64_t done = 0; done < part->size && goes_on(self); done += PIECE_BYTES) {
            core_part piece = piece_of(part, done);
            off_t from = (off_t)(piece.mapping->offset + piece.address - piece.mapping->start);
            ssize_t count = pread(fd, bytes, piece.size, from);
            if (self->writer->spares_cache)
                posix_fadvise(fd, from, (off_t)piece.size, POSIX_FADV_DONTNEED);
            if (count < 0) {
                memset(bytes, 0, piece.size);
                read_piece(self, piece.address, bytes, piece.size);
                self->writer->lacks_files |= atomic_exchange(&self->has_lost_target, false);
            }
            write_piece(self, bytes, count < 0 ? piece.size : (size_t)count,
                        self->first_offset + piece.offset);
        }
        file_close(&fd);
    }
    free(bytes);
}

static bool finish(attempt *self, error *err) {
    core_writer *writer = self->writer;
    copy_unchanging(self);
    write_piece(self, (const uint8_t *)self->headers.data, self->headers.size, 0);
    self->has_lost_target |= self->headers.size != self->first_offset;
    writer->size = self->first_offset + self->plan.segments.bytes;
    if (!self->write_error && ftruncate(writer->fd, (off_t)writer->size) != 0)
        self->write_error = errno;
    if (writer->is_cancelled)
        return fail(err, ERROR_INTERRUPTED, "the dump was interrupted");
    if (self->is_too_slow)
        return fail(err, ERROR_OVER_CAP, TOO_SLOW);
    if (self->is_given_up)
        return fail(err, ERROR_INCOMPLETE,
                    "nothing could be written for %d s, so the target was let go",
                    CORE_WRITER_STALL_S);
    if (self->write_error)
        return fail(err, self->write_error == ENOSPC ? ERROR_NO_ROOM : ERROR_IO,
                    "cannot write the dump: %s", strerror(self->write_error));
    return !self->has_lost_target || fail(err, ERROR_INCOMPLETE, "the target died during its dump");
}

/* Sets `was_busy`, and writes nothing, if the stop fell at a bad moment. */
static bool try_once(core_writer *writer, bool takes_any_moment, bool *was_busy, error *err) {
    attempt self = {.writer = writer,
                    .takes_any_moment = takes_any_moment,
                    .root = root_open(writer->target),
                    .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_t holder;
    writer->holds_target = true;
    if (writer->is_cancelled)
        error_set(&self.failure, ERROR_INTERRUPTED, "the dump was interrupted");
    else if (start_thread(&holder, hold_target, &self))
        pthread_join(holder, NULL);
    else
        error_set(&self.failure, ERROR_NO_ROOM, "we cannot start a thread");
    writer->holds_target = false;
    *was_busy = self.was_busy;
    *err = self.failure;
    bool ok = !self.failure.code && (self.was_busy || finish(&self, err));
    file_close(&self.root);
    core_plan_free(&self.plan);
    buffer_free(&self.headers);
    free(self.threads.items);
    return ok;
}

bool core_writer_run(core_writer *writer, error *err) {
    int64_t deadline_ns = clock_steady_ns() + CORE_WRITER_CALM_WAIT_S * NS_PER_S;
    bool was_busy = true;
    for (uint64_t delay_ms = 0; was_busy;
         delay_ms = backoff_next(delay_ms, FIRST_RETRY_MS, LONGEST_RETRY_MS)) {
        usleep((useconds_t)(1000 * delay_ms));
        while (is_busy(writer) && clock_steady_ns() < deadline_ns && !writer->is_cancelled)
            usleep(POLL_MICROSECONDS);
        if (!try_once(writer, clock_steady_ns() >= deadline_ns, &was_busy, err))
            return false;
    }
    return true;
}

void core_writer_cancel(core_writer *writer) {
    writer->is_cancelled = true;
    while (writer->holds_target)
        usleep(POLL_MICROSECONDS);
}
