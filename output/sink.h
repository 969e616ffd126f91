/* Writes to a descriptor without ever making the caller wait. A thread does the writing: making
 * the descriptor non-blocking would not cover disks, and would upset others who share it. */
#pragma once

#include "base/cursor.h"

/* Past this backlog, callers drop what they would write. */
#define SINK_MAX_BACKLOG (4U << 20)

typedef struct sink sink;

/* The descriptor stays the caller's. With `whole_lines`, neither a kill nor a full disk leaves
 * part of a line behind. */
sink *sink_new(int fd, bool whole_lines);

/* What has not been written by now is dropped. Accepts NULL. */
void sink_free(sink *out);

int sink_fd(const sink *out);
void sink_write(sink *out, span bytes);
size_t sink_backlog(sink *out);

/* The errno of the write that failed, after which nothing more is written; else 0. */
int sink_failure(sink *out);

/* Waits for the backlog to go. False if some is left when the time is up. */
bool sink_wait(sink *out, int timeout_ms);

/* Drops whole intervals while a reader is too far behind. Samples of one interval arrive at
 * different moments, so they are told apart by their own times. */
typedef struct {
    int64_t interval_ns;
    int64_t middle_ns; /* of the latest interval; 0 before the first */
    bool drops_latest, drops_earlier;
    size_t dropped;
} shedding;

bool shedding_keeps(shedding *shed, int64_t time_ns, sink *out);
