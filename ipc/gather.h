/* Watches streams whose bytes can wait a moment. A runtime writes one block in several pieces, and
 * waking for each costs more than all the work on them. So the first piece starts a short wait,
 * after which every stream of the loop that has bytes is served. The loop must be from loop_init.
 */
#pragma once

#include "loop/loop.h"

enum {
    /* The wait is a millisecond for every this many streams, and at least one. */
    GATHER_STREAMS_PER_MS = 4,
    GATHER_LONGEST_MS = 50,
};

typedef struct gathered_watch gathered_watch;

/* As fd_watch_new, for a descriptor that is non-blocking already. NULL if we are out of them. */
gathered_watch *gathered_watch_new(uv_loop_t *loop, int fd, callback on_readable, void *context);

/* At any time, and before the descriptor is closed. Accepts NULL. */
void gathered_watch_free(gathered_watch *watch);
