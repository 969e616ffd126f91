/* A record is [size, body, checksum]. The checksum runs on from one record to the next, so one
 * that is missing shows as well as one that is changed. */
#pragma once

#include "base/buffer.h"

#include <msgpack.h>

enum {
    ENVELOPE_HEAD = 4,
    ENVELOPE_TAIL = 5,
    ENVELOPE_FIRST_CHECKSUM = 1,
};

typedef enum {
    ENVELOPE_WHOLE,
    ENVELOPE_PARTIAL, /* sound as far as it goes */
    ENVELOPE_DAMAGED,
} envelope_status;

/* Appends the checksum of what `out` holds from `start` on. */
void envelope_seal(buffer *out, size_t start, uint32_t *checksum);
bool envelope_is_sealed(span bytes, uint32_t *checksum);

void envelope_add(buffer *out, span body, uint32_t *checksum);

/* Checks the record that `bytes` start with. `size` is its length or, if it is damaged, how many
 * bytes it took to find that out. */
envelope_status envelope_take(span bytes, uint32_t *checksum, span *body, size_t *size);

/* Finds where the first MessagePack value ends, without allocating. */
envelope_status envelope_measure(span bytes, size_t *size);

/* False unless `bytes` are exactly one value. It borrows from them and from `zone`, which is
 * cleared first. */
bool envelope_unpack(span bytes, msgpack_zone *zone, msgpack_object *value);
