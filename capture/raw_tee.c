#include "capture/raw_tee.h"

#include "base/file.h"
#include "base/format.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <utlist.h>

enum {
    /* Waking the pool for less costs more than the write. */
    BLOCK_BYTES = 512 << 10,
    UNCACHE_STEP = 8 << 20,
    /* A write past the page cache waits for the disk, so a slow one must show soon. */
    MOST_DIRECT_BLOCKS = 4,
    /* A disk that falls behind this often is slow, and has not just stumbled. */
    DIRECT_TRIES = 3,
};

typedef struct block {
    uint8_t *bytes; /* in `room`, where a direct write can begin */
    size_t size;
    struct block *prev, *next;
    uint8_t room[BLOCK_BYTES + FILE_DIRECT_ALIGNMENT];
} block;

struct raw_tee {
    uv_loop_t *loop;
    raw_tee_config config;
    block *waiting, *spare;
    size_t waiting_bytes;
    double bytes;
    bool lost_its_reader;
    error failure;
    callback on_end;
    void *context;
    /* While it writes, these are the pool's. */
    block *writing;
    int direct_tries;
    bool is_behind;
    size_t written_bytes; /* since the cache was last asked to drop them */
    int cause;
};

static void go_on(raw_tee *tee);

static bool is_direct(const raw_tee *tee) {
    return tee->direct_tries > 0 && !tee->is_behind;
}

static void write_block(raw_tee *tee, const block *next) {
    int fd = tee->config.fd;
    size_t done = 0;
    if (is_direct(tee) && next->size == BLOCK_BYTES) {
        done = file_write_direct(fd, next->bytes, next->size);
        tee->direct_tries = done == next->size ? tee->direct_tries : 0;
    }
    tee->written_bytes += next->size;
    if (done + file_write_all(fd, next->bytes + done, next->size - done) < next->size)
        tee->cause = errno;
}

static void write_out(void *context) {
    raw_tee *tee = context;
    for (const block *next = tee->writing; next && !tee->cause; next = next->next)
        write_block(tee, next);
    /* The page cache may count against a limit that we share with the target. This has it written,
     * and drops what has been. It can wait for the disk, so not while that is behind. */
    if (tee->written_bytes >= UNCACHE_STEP && !tee->is_behind) {
        posix_fadvise(tee->config.fd, 0, 0, POSIX_FADV_DONTNEED);
        tee->written_bytes = 0;
    }
}

static void on_written(void *context) {
    raw_tee *tee = context;
    DL_CONCAT(tee->spare, tee->writing);
    tee->writing = NULL;
    tee->lost_its_reader = tee->cause == EPIPE;
    if (tee->cause && !tee->failure.code)
        error_set(&tee->failure, ERROR_IO, "cannot write %s: %s", tee->config.name,
                  strerror(tee->cause));
    go_on(tee);
}

static void free_blocks(block **list) {
    while (*list) {
        block *first = *list;
        *list = first->next;
        free(first);
    }
}

static void take_blocks_to_write(raw_tee *tee) {
    bool takes_part = tee->on_end || tee->config.is_eager;
    bool is_behind = tee->waiting_bytes >= UNCACHE_STEP;
    tee->direct_tries -= is_behind && is_direct(tee);
    tee->is_behind = is_behind;
    for (size_t count = 0; tee->waiting && (takes_part || tee->waiting->size == BLOCK_BYTES) &&
                           (!is_direct(tee) || count < MOST_DIRECT_BLOCKS);
         count++) {
        block *first = tee->waiting;
        DL_DELETE(tee->waiting, first);
        DL_APPEND(tee->writing, first);
        tee->waiting_bytes -= first->size;
    }
}

static void go_on(raw_tee *tee) {
    if (tee->writing)
        return;
    if (!tee->failure.code)
        take_blocks_to_write(tee);
    if (tee->writing) {
        loop_offload(tee->loop, write_out, on_written, tee);
    } else if (tee->on_end) {
        free_blocks(&tee->waiting);
        free_blocks(&tee->spare);
        tee->on_end(tee->context);
    }
}

raw_tee *raw_tee_new(uv_loop_t *loop, const raw_tee_config *config) {
    raw_tee *tee = must_alloc(sizeof *tee);
    struct stat status;
    tee->loop = loop;
    tee->config = *config;
    if (config->may_write_direct && fstat(config->fd, &status) == 0 && S_ISREG(status.st_mode))
        tee->direct_tries = DIRECT_TRIES;
    return tee;
}

static block *block_with_room(raw_tee *tee) {
    if (tee->waiting && tee->waiting->prev->size < BLOCK_BYTES)
        return tee->waiting->prev;
    block *added = tee->spare ? tee->spare->prev : NULL; /* the likeliest to be in a cache */
    if (added)
        DL_DELETE(tee->spare, added);
    else
        added = must_realloc(NULL, 1, sizeof *added);
    added->bytes = added->room + -(uintptr_t)added->room % FILE_DIRECT_ALIGNMENT;
    added->size = 0;
    DL_APPEND(tee->waiting, added);
    return added;
}

static void queue_bytes(raw_tee *tee, span bytes) {
    tee->waiting_bytes += bytes.size;
    for (size_t done = 0, count = 0; done < bytes.size; done += count) {
        block *last = block_with_room(tee);
        size_t room = BLOCK_BYTES - last->size;
        count = bytes.size - done < room ? bytes.size - done : room;
        memcpy(last->bytes + last->size, bytes.data + done, count);
        last->size += count;
    }
}

void raw_tee_add(raw_tee *tee, span bytes) {
    const raw_tee_config *config = &tee->config;
    if (tee->failure.code)
        return;
    tee->bytes += (double)bytes.size;
    if (tee->bytes > config->most_bytes) {
        error_set(&tee->failure, ERROR_OVER_CAP,
                  "it passed the %s that --max-dump-bytes has left, and was not kept",
                  format_size(config->most_bytes).text);
    } else if ((double)tee->waiting_bytes > config->most_backlog) {
        error_set(&tee->failure, ERROR_IO, "cannot write %s: it has fallen %s behind", config->name,
                  format_size(config->most_backlog).text);
    } else {
        queue_bytes(tee, bytes);
        go_on(tee);
    }
}

const error *raw_tee_failure(const raw_tee *tee) {
    return tee->failure.code ? &tee->failure : NULL;
}

bool raw_tee_lost_its_reader(const raw_tee *tee) {
    return tee->lost_its_reader;
}

void raw_tee_end(raw_tee *tee, bool discards, callback on_end, void *context) {
    if (discards)
        free_blocks(&tee->waiting);
    tee->on_end = on_end;
    tee->context = context;
    go_on(tee);
}

void raw_tee_free(raw_tee *tee) {
    free(tee);
}
