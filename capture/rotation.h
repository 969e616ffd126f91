/* --rotate: deletes the oldest captures of ours from a folder. One is ours if it has a name that we
 * give, belongs to our user, and has a .json beside it with that name and its size. */
#pragma once

#include "base/buffer.h"
#include "counters/stream.h"

typedef struct {
    const char *folder;
    double most_bytes;
    double coming_bytes; /* of a capture that is about to be taken */
    const char *spared;  /* the name of a capture that must stay; may be NULL */
} rotation_request;

typedef struct {
    size_t count; /* of the captures that were deleted */
    double bytes;
    char oldest[256];
    error failure;
    double kept_bytes;
} rotation_result;

/* Deletes nothing unless that makes enough room, under the cap and on the disk. Blocks. */
void rotation_make_room(const rotation_request *request, rotation_result *result);

void rotation_report(const stream *out, const rotation_result *result);

/* Whether it is NAME-PID-UTCTIME-SUFFIX with a capture's extension. `time` gets its UTCTIME. */
bool rotation_knows_name(const char *name, const char **time);
