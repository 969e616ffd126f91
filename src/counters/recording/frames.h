/* A record is [size, body, checksum]. The checksum runs on from one record to the next, so one
 * that is missing shows as well as one that is changed. */
#pragma once

#include "base/buffer.h"

#include <msgpack.h>

enum {
    FRAME_HEAD = 4,
    FRAME_TAIL = 5,
    FRAME_FIRST_CHECKSUM = 1,
};

typedef enum {
    FRAME_WHOLE,
    FRAME_PARTIAL, /* sound as far as it goes */
    FRAME_DAMAGED,
} frame_status;

/* Ends with the checksum what `out` holds from `start` on. */
void frame_seal(buffer *out, size_t start, uint32_t *checksum);
bool frame_is_sealed(span bytes, uint32_t *checksum);

void frame_add(buffer *out, span body, uint32_t *checksum);

/* Looks at the record that `bytes` start with. `size` is what it takes up, or if it is damaged,
 * how far that could be told. */
frame_status frame_take(span bytes, uint32_t *checksum, span *body, size_t *size);

/* Finds where the first MessagePack value ends, without allocating. */
frame_status frame_measure(span bytes, size_t *size);

/* False unless `bytes` are exactly one value. It borrows from them and from `zone`, which is
 * cleared first. */
bool frame_unpack(span bytes, msgpack_zone *zone, msgpack_object *value);
