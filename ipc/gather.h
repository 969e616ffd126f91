/* Watches streams whose bytes can wait a moment. A runtime writes one block in several pieces, and
 * waking for each costs more than all the work on them. So the first piece starts a short wait,
 * after which every stream of the loop that has bytes is served. The loop must be from loop_init.
 */
#pragma once

#include "loop/loop.h"

#include <stdbool.h>

enum {
    /* The wait is a millisecond for every this many streams, and at least one. */
    GATHER_STREAMS_PER_MS = 4,
    GATHER_LONGEST_MS = 50,
    GATHER_LONGEST_REST_MS = 1200,
    /* Far less than a socket holds, since a runtime cannot exit while it waits to write. */
    GATHER_MOST_BYTES_FOR_REST = 32768,
};

typedef struct gathered_watch gathered_watch;

/* As fd_watch_new, for a descriptor that is non-blocking already. NULL if we are out of them. */
gathered_watch *gathered_watch_new(uv_loop_t *loop, int fd, callback on_readable, void *context);

/* The reader says how much it has read. */
void gathered_watch_note_bytes(gathered_watch *watch, size_t count);

/* From a reader that expects nothing for a while: the loop's streams are next served after this
 * time, or when one ends or is added, with that reader's last. Some may then have no bytes. Refused
 * if that is long, or if they have brought much since the last request. */
bool gather_rest(uv_loop_t *loop, uint64_t ms);

/* For a reader that now awaits something. */
void gathered_watch_end_rest(gathered_watch *watch);

/* At any time, and before the descriptor is closed. Accepts NULL. */
void gathered_watch_free(gathered_watch *watch);
