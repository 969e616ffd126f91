#include "capture/raw_tee.h"

#include "base/file.h"
#include "base/format.h"
#include "base/memory.h"

#include <errno.h>
#include <stdlib.h>

/* Waking the pool for less costs more than the write. */
#define LEAST_WRITE (512U << 10)

struct raw_tee {
    uv_loop_t *loop;
    raw_tee_config config;
    buffer waiting;
    double bytes;
    bool is_writing, is_over_cap, lost_its_reader;
    error failure;
    callback on_end;
    void *context;
    /* While it writes, these are the pool's. */
    buffer writing;
    int cause;
};

static void go_on(raw_tee *copy);

static void write_out(void *context) {
    raw_tee *copy = context;
    if (file_write_all(copy->config.fd, copy->writing.data, copy->writing.size) <
        copy->writing.size)
        copy->cause = errno;
}

static void on_written(void *context) {
    raw_tee *copy = context;
    copy->is_writing = false;
    buffer_truncate(&copy->writing, 0);
    copy->lost_its_reader = copy->cause == EPIPE;
    if (copy->cause && !copy->failure.code)
        error_set(&copy->failure, ERROR_IO, "cannot write %s: %s", copy->config.name,
                  strerror(copy->cause));
    go_on(copy);
}

static void go_on(raw_tee *copy) {
    if (copy->is_writing)
        return;
    if (!copy->failure.code &&
        copy->waiting.size >= (copy->on_end || copy->config.is_eager ? 1 : LEAST_WRITE)) {
        buffer emptied = copy->writing;
        copy->writing = copy->waiting;
        copy->waiting = emptied;
        copy->is_writing = true;
        loop_offload(copy->loop, write_out, on_written, copy);
    } else if (copy->on_end) {
        buffer_free(&copy->waiting);
        buffer_free(&copy->writing);
        copy->on_end(copy->context);
    }
}

raw_tee *raw_tee_new(uv_loop_t *loop, const raw_tee_config *config) {
    raw_tee *copy = must_alloc(sizeof *copy);
    copy->loop = loop;
    copy->config = *config;
    return copy;
}

void raw_tee_add(raw_tee *copy, span bytes) {
    const raw_tee_config *config = &copy->config;
    if (copy->failure.code)
        return;
    copy->bytes += (double)bytes.size;
    if (copy->bytes > config->most_bytes) {
        copy->is_over_cap = true;
        error_set(&copy->failure, ERROR_OVER_CAP,
                  "it passed the %s that --max-dump-bytes has left, and was not kept",
                  format_size(config->most_bytes).text);
    } else if ((double)copy->waiting.size > config->most_backlog) {
        error_set(&copy->failure, ERROR_IO, "cannot write %s: it has fallen %s behind",
                  config->name, format_size(config->most_backlog).text);
    } else {
        buffer_add(&copy->waiting, bytes.data, bytes.size);
        go_on(copy);
    }
}

const error *raw_tee_failure(const raw_tee *copy) {
    return copy->failure.code ? &copy->failure : NULL;
}

bool raw_tee_is_over_cap(const raw_tee *copy) {
    return copy->is_over_cap;
}

bool raw_tee_lost_its_reader(const raw_tee *copy) {
    return copy->lost_its_reader;
}

void raw_tee_end(raw_tee *copy, bool discards, callback on_end, void *context) {
    if (discards)
        buffer_free(&copy->waiting);
    copy->on_end = on_end;
    copy->context = context;
    go_on(copy);
}

void raw_tee_free(raw_tee *copy) {
    free(copy);
}
