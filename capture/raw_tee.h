/* Copies a session's raw stream to a descriptor, on the thread pool. What the descriptor has not
 * taken yet waits in memory, so that a slow disk or reader never holds the runtime up. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "loop/loop.h"

typedef struct {
    int fd;           /* stays the caller's */
    const char *name; /* for errors; borrowed */
    double most_bytes;
    double most_backlog;
    /* Past the page cache, while a file's disk keeps up. That is far less work, but more waits if
     * the disk stalls. No other process may share `fd`, since its flags change. */
    bool may_write_direct;
    bool is_eager; /* for a stream that may be thin: it writes what there is */
} raw_tee_config;

typedef struct raw_tee raw_tee;

raw_tee *raw_tee_new(uv_loop_t *loop, const raw_tee_config *config);

/* After a failure it takes nothing more. */
void raw_tee_add(raw_tee *tee, span bytes);
const error *raw_tee_failure(const raw_tee *tee); /* NULL while there is none */
bool raw_tee_lost_its_reader(const raw_tee *tee); /* the failure is a closed pipe */

/* Writes what waits, unless it `discards` that. `on_end` may come before this returns, and from
 * then on the tee may be freed. */
void raw_tee_end(raw_tee *tee, bool discards, callback on_end, void *context);

/* Accepts NULL. */
void raw_tee_free(raw_tee *tee);
