#include "memory/clr/debug_info.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
    FIRST_RELEASE = 8,
    LAST_RELEASE = 11,
    IL_BIAS = 3,        /* the values below it stand for an epilogue, a prologue and no IL at all */
    LOOKUP_STEPS = 100, /* that the smallest search is taken to cost */
    MOST_HEADER_BYTES = 40,
    MOST_NIBBLES = 11,

    /* Up to .NET 10, a byte says what lies before the header. */
    HAS_PATCHPOINTS = 1,
    HAS_RICH_INFO = 2,
    PATCHPOINTS_LOCAL_COUNT = 8,
    PATCHPOINTS_BYTES = 32, /* before the locals; .NET 10 has one more word before the count */
};

#define HAS_TWO_MAPS UINT32_MAX

/* The lowest bit of each byte comes first. */
typedef struct {
    span bytes;
    size_t at;
    bool failed;
} bit_reader;

static uint32_t read_bits(bit_reader *in, uint32_t count) {
    uint32_t value = 0;
    in->failed |= count > 32 || in->at + count > 8 * in->bytes.size;
    for (uint32_t i = 0; i < count && !in->failed; i++, in->at++)
        value |= (uint32_t)(in->bytes.data[in->at / 8] >> in->at % 8 & 1) << i;
    return value;
}

/* Three bits to a nibble, the highest first. The fourth says that more follow. */
static uint32_t read_number(bit_reader *in) {
    uint32_t value = 0;
    for (int i = 0; i < MOST_NIBBLES; i++) {
        uint32_t nibble = read_bits(in, 4);
        value = value << 3 | (nibble & 7);
        if (nibble < 8)
            return value;
    }
    in->failed = true;
    return 0;
}

static size_t bytes_read(const bit_reader *in) {
    return (in->at + 7) / 8;
}

/* A map that does not end with its bytes is not in the encoding that we expect. */
bool debug_info_search(span bounds, int major, uint64_t native_offset, uint32_t *il_offset) {
    bit_reader in = {.bytes = bounds};
    uint32_t count = read_number(&in);
    bool is_packed = major >= 10;
    uint32_t step_bits = is_packed ? read_number(&in) + 1 : 0;
    uint32_t il_bits = is_packed ? read_number(&in) + 1 : 0;
    in.at = is_packed ? 8 * bytes_read(&in) : in.at;
    uint64_t start = 0;
    uint32_t found = 0;
    for (; count > 0 && !in.failed; count--) {
        if (is_packed)
            read_bits(&in, major == 10 ? 2 : 3); /* the kind of place */
        start += is_packed ? read_bits(&in, step_bits) : read_number(&in);
        uint32_t biased = is_packed ? read_bits(&in, il_bits) : read_number(&in);
        if (!is_packed)
            read_number(&in); /* the same */
        found = start <= native_offset ? biased : found;
    }
    *il_offset = found - IL_BIAS;
    return !in.failed && bytes_read(&in) == bounds.size && found >= IL_BIAS;
}

/* Returns the address of the header, or 0. */
static uint64_t skip_extras(clr_runtime *clr, uint64_t at) {
    uint8_t flags = 0;
    if (!image_read(clr->space, at++, &flags, 1) || flags & ~(HAS_PATCHPOINTS | HAS_RICH_INFO))
        return 0;
    if (flags & HAS_PATCHPOINTS) {
        at += clr->major == 10 ? 8 : 0;
        at += PATCHPOINTS_BYTES + 4ULL * image_u32(clr->space, at + PATCHPOINTS_LOCAL_COUNT);
    }
    if (flags & HAS_RICH_INFO)
        at += 4ULL + image_u32(clr->space, at);
    return at;
}

/* Where a profiler has rewritten the IL, a second map leads to the IL that the PDB describes. */
static uint64_t find_bounds(clr_runtime *clr, uint64_t debug_info, uint32_t *size) {
    uint8_t header[MOST_HEADER_BYTES];
    uint64_t start = clr->major <= 10 ? skip_extras(clr, debug_info) : debug_info;
    bit_reader in = {.bytes = {header, image_read_some(clr->space, start, header, sizeof header)}};
    uint32_t original_size = 0;
    uint64_t original_offset = 0;
    *size = read_number(&in);
    if (clr->major == 10 && *size == HAS_TWO_MAPS) {
        original_offset = *size = read_number(&in);
        original_size = read_number(&in);
    }
    bool is_fat = clr->major >= 11 && *size == 0;
    *size = is_fat ? read_number(&in) : *size;
    uint32_t variables_size = read_number(&in);
    if (is_fat) {
        original_offset = (uint64_t)*size + variables_size;
        original_size = read_number(&in);
        for (int i = 0; i < 3; i++)
            read_number(&in); /* the sizes of patchpoints, rich info and async info */
    }
    *size = original_size ? original_size : *size;
    return in.failed ? 0 : start + bytes_read(&in) + (original_size ? original_offset : 0);
}

bool clr_find_il_offset(clr_runtime *clr, uint64_t debug_info, uint64_t native_offset,
                        uint64_t *budget, uint32_t *il_offset) {
    if (clr->major < FIRST_RELEASE || clr->major > LAST_RELEASE)
        return false;
    uint32_t size = 0;
    uint64_t start = find_bounds(clr, debug_info, &size);
    if (!start || !size || size > DEBUG_INFO_MAX_BYTES)
        return false;
    uint64_t steps = LOOKUP_STEPS + 8ULL * size;
    *budget -= steps < *budget ? steps : *budget;
    if (!*budget)
        return false;
    uint8_t *bytes = must_realloc(NULL, size, 1);
    bool is_found = image_read(clr->space, start, bytes, size) &&
                    debug_info_search((span){bytes, size}, clr->major, native_offset, il_offset);
    free(bytes);
    return is_found;
}
