#include "counters/recording/envelope.h"

#include "counters/recording/fields.h"

enum {
    MARK_ARRAY_OF_3 = 0x93,
    MARK_UINT16 = 0xcd,
    MARK_UINT32 = 0xce,
    ADLER_MODULUS = 65521,
};

/* No record is long enough for the sums to overflow before they are reduced. */
static uint32_t adler32(uint32_t checksum, span bytes) {
    uint64_t low = checksum & 0xffff;
    uint64_t high = checksum >> 16;
    for (size_t i = 0; i < bytes.size; i++) {
        low += bytes.data[i];
        high += low;
    }
    return (uint32_t)(high % ADLER_MODULUS << 16 | low % ADLER_MODULUS);
}

static uint32_t big_endian(const uint8_t *bytes, size_t size) {
    uint32_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

void envelope_seal(buffer *out, size_t start, uint32_t *checksum) {
    *checksum = adler32(*checksum, (span){buffer_span(out).data + start, out->size - start});
    msgpack_packer packer = packer_into(out);
    msgpack_pack_fix_uint32(&packer, *checksum);
}

bool envelope_is_sealed(span bytes, uint32_t *checksum) {
    if (bytes.size < ENVELOPE_TAIL)
        return false;
    const uint8_t *tail = bytes.data + bytes.size - ENVELOPE_TAIL;
    uint32_t next = adler32(*checksum, (span){bytes.data, bytes.size - ENVELOPE_TAIL});
    if (tail[0] != MARK_UINT32 || big_endian(tail + 1, 4) != next)
        return false;
    *checksum = next;
    return true;
}

void envelope_add(buffer *out, span body, uint32_t *checksum) {
    size_t start = out->size;
    msgpack_packer packer = packer_into(out);
    msgpack_pack_array(&packer, 3);
    msgpack_pack_fix_uint16(&packer, (uint16_t)body.size);
    buffer_add(out, body.data, body.size);
    envelope_seal(out, start, checksum);
}

envelope_status envelope_take(span bytes, uint32_t *checksum, span *body, size_t *size) {
    static const uint8_t marks[] = {MARK_ARRAY_OF_3, MARK_UINT16};
    for (*size = 1; *size <= sizeof marks && *size <= bytes.size; ++*size)
        if (bytes.data[*size - 1] != marks[*size - 1])
            return ENVELOPE_DAMAGED;
    if (bytes.size < ENVELOPE_HEAD)
        return ENVELOPE_PARTIAL;
    *body = (span){bytes.data + ENVELOPE_HEAD, big_endian(bytes.data + 2, 2)};
    *size = ENVELOPE_HEAD + body->size + ENVELOPE_TAIL;
    if (*size <= bytes.size)
        return envelope_is_sealed((span){bytes.data, *size}, checksum) ? ENVELOPE_WHOLE
                                                                       : ENVELOPE_DAMAGED;
    /* A damaged size can point past the end of the file, but then the body ends sooner. */
    size_t found = 0;
    envelope_status status =
        envelope_measure((span){body->data, bytes.size - ENVELOPE_HEAD}, &found);
    *size = bytes.size;
    return status == ENVELOPE_PARTIAL || (status == ENVELOPE_WHOLE && found == body->size)
               ? ENVELOPE_PARTIAL
               : ENVELOPE_DAMAGED;
}

/* What follows each first byte from 0xc0 to 0xdf: a count of `width` bytes, then `fixed` bytes,
 * then for each of the count either a byte or so many `values`. */
static const struct {
    uint8_t width, fixed, values;
} layouts[32] = {
    {0, 0, 0}, {0, 0, 0}, {0, 0, 0}, {0, 0, 0},             /* nil, unused, false, true */
    {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* bin */
    {1, 1, 0}, {2, 1, 0}, {4, 1, 0},                        /* ext */
    {0, 4, 0}, {0, 8, 0},                                   /* float */
    {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             /* uint */
    {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             /* int */
    {0, 2, 0}, {0, 3, 0}, {0, 5, 0}, {0, 9, 0}, {0, 17, 0}, /* fixext */
    {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* str */
    {2, 0, 1}, {4, 0, 1},                                   /* array */
    {2, 0, 2}, {4, 0, 2},                                   /* map */
};

envelope_status envelope_measure(span bytes, size_t *size) {
    uint64_t at = 0;
    for (uint64_t values_left = 1; values_left; values_left--) {
        /* Each remaining value takes at least one byte. */
        if (at + values_left > bytes.size)
            return ENVELOPE_PARTIAL;
        uint8_t first = bytes.data[at++];
        if (first < 0x80 || first >= 0xe0)
            continue;
        if (first < 0xa0) {
            values_left += (uint64_t)(first & 0xf) * (first < 0x90 ? 2 : 1);
        } else if (first < 0xc0) {
            at += first & 0x1f;
        } else if (first == 0xc1) {
            return ENVELOPE_DAMAGED;
        } else {
            size_t width = layouts[first & 0x1f].width;
            size_t values = layouts[first & 0x1f].values;
            if (at + width > bytes.size)
                return ENVELOPE_PARTIAL;
            uint64_t count = big_endian(bytes.data + at, width);
            at += width + layouts[first & 0x1f].fixed + (values ? 0 : count);
            values_left += count * values;
        }
    }
    *size = (size_t)at;
    return at <= bytes.size ? ENVELOPE_WHOLE : ENVELOPE_PARTIAL;
}

/* msgpack-c allocates for whatever count it reads, so the counts are checked first. */
bool envelope_unpack(span bytes, msgpack_zone *zone, msgpack_object *value) {
    size_t size = 0;
    msgpack_zone_clear(zone);
    return envelope_measure(bytes, &size) == ENVELOPE_WHOLE && size == bytes.size &&
           msgpack_unpack((const char *)bytes.data, bytes.size, NULL, zone, value) ==
               MSGPACK_UNPACK_SUCCESS;
}
