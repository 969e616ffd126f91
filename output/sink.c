#include "output/sink.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

struct sink {
    int fd;
    bool whole_lines, is_file;
    pthread_t thread;
    bool started;
    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t has_work, has_written;
    buffer queued;
    size_t backlog; /* queued, or in the thread's hands */
    int failure;
    bool closing, abandoned;
};

static void destroy(sink *out) {
    pthread_mutex_destroy(&out->lock);
    pthread_cond_destroy(&out->has_work);
    pthread_cond_destroy(&out->has_written);
    buffer_free(&out->queued);
    free(out);
}

static size_t through_last_line(const char *text, size_t size) {
    const char *end = memrchr(text, '\n', size);
    return end ? (size_t)(end + 1 - text) : 0;
}

/* A pipe takes up to PIPE_BUF bytes whole or not at all. */
static size_t next_piece(const sink *out, const char *text, size_t size) {
    if (out->is_file || size <= PIPE_BUF)
        return size;
    size_t lines = out->whole_lines ? through_last_line(text, PIPE_BUF) : 0;
    return lines ? lines : PIPE_BUF;
}

/* Returns an errno, or 0. */
static int write_piece(const sink *out, const char *text, size_t size) {
    size_t written = file_write_all(out->fd, text, size);
    if (written == size)
        return 0;
    int cause = errno;
    off_t torn = (off_t)(written - through_last_line(text, written));
    if (out->is_file && out->whole_lines && torn > 0 &&
        ftruncate(out->fd, lseek(out->fd, 0, SEEK_CUR) - torn) != 0)
        return cause; /* the write's error is the one to tell */
    return cause;
}

static void *run(void *context) {
    sink *out = context;
    buffer taken = {0};
    pthread_mutex_lock(&out->lock);
    while (!out->closing) {
        if (!out->queued.size) {
            pthread_cond_wait(&out->has_work, &out->lock);
            continue;
        }
        buffer spare = taken;
        taken = out->queued;
        out->queued = spare;
        for (size_t at = 0; at < taken.size && !out->failure && !out->closing;) {
            size_t size = next_piece(out, taken.data + at, taken.size - at);
            pthread_mutex_unlock(&out->lock);
            int failure = write_piece(out, taken.data + at, size);
            pthread_mutex_lock(&out->lock);
            out->failure = failure;
            out->backlog = failure ? 0 : out->backlog - size;
            at += size;
        }
        buffer_truncate(&taken, 0);
        pthread_cond_broadcast(&out->has_written);
    }
    bool abandoned = out->abandoned;
    pthread_mutex_unlock(&out->lock);
    buffer_free(&taken);
    if (abandoned)
        destroy(out);
    return NULL;
}

sink *sink_new(int fd, bool whole_lines) {
    sink *out = must_alloc(sizeof *out);
    struct stat status;
    out->fd = fd;
    out->whole_lines = whole_lines;
    out->is_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_mutex_init(&out->lock, NULL);
    pthread_cond_init(&out->has_work, NULL);
    pthread_cond_init(&out->has_written, &steady);
    pthread_condattr_destroy(&steady);
    return out;
}

void sink_free(sink *out) {
    if (!out)
        return;
    pthread_mutex_lock(&out->lock);
    pthread_t thread = out->thread;
    bool started = out->started;
    bool stuck = out->backlog > 0;
    out->closing = true;
    out->abandoned = stuck;
    pthread_cond_signal(&out->has_work);
    pthread_mutex_unlock(&out->lock);
    if (stuck) {
        pthread_detach(thread);
        return;
    }
    if (started)
        pthread_join(thread, NULL);
    destroy(out);
}

/* With every signal blocked, so that they all go to the loop. */
static void start_thread(sink *out) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    out->failure = pthread_create(&out->thread, NULL, run, out);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    out->started = out->failure == 0;
}

int sink_fd(const sink *out) {
    return out->fd;
}

void sink_write(sink *out, span bytes) {
    if (!bytes.size)
        return;
    pthread_mutex_lock(&out->lock);
    if (!out->started && !out->failure)
        start_thread(out);
    if (!out->failure) {
        buffer_add(&out->queued, bytes.data, bytes.size);
        out->backlog += bytes.size;
    }
    pthread_mutex_unlock(&out->lock);
    pthread_cond_signal(&out->has_work);
}

size_t sink_backlog(sink *out) {
    pthread_mutex_lock(&out->lock);
    size_t backlog = out->backlog;
    pthread_mutex_unlock(&out->lock);
    return backlog;
}

int sink_failure(sink *out) {
    pthread_mutex_lock(&out->lock);
    int failure = out->failure;
    pthread_mutex_unlock(&out->lock);
    return failure;
}

bool sink_wait(sink *out, int timeout_ms) {
    int64_t end_ns = clock_steady_ns() + timeout_ms * NS_PER_MS;
    struct timespec end = {.tv_sec = end_ns / NS_PER_S, .tv_nsec = end_ns % NS_PER_S};
    pthread_mutex_lock(&out->lock);
    int status = 0;
    while (out->backlog && status == 0)
        status = pthread_cond_timedwait(&out->has_written, &out->lock, &end);
    bool drained = out->backlog == 0;
    pthread_mutex_unlock(&out->lock);
    return drained;
}

bool shedding_keeps(shedding *shed, int64_t time_ns, sink *out) {
    if (!shed->middle_ns || time_ns >= shed->middle_ns + shed->interval_ns / 2) {
        shed->middle_ns = time_ns;
        shed->drops_earlier = shed->drops_latest;
        shed->drops_latest = sink_backlog(out) >= SINK_MAX_BACKLOG;
        shed->dropped += shed->drops_latest;
    }
    return !(time_ns < shed->middle_ns - shed->interval_ns / 2 ? shed->drops_earlier
                                                               : shed->drops_latest);
}
