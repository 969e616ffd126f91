#include "memory/clr/debug_info.h"

#include "support/expect.h"
#include "support/seeded.h"

typedef struct {
    uint8_t bytes[400];
    size_t bits;
} bit_writer;

static void add_bits(bit_writer *out, uint32_t value, unsigned count) {
    for (unsigned i = 0; i < count; i++, out->bits++)
        out->bytes[out->bits / 8] |= (uint8_t)((value >> i & 1) << out->bits % 8);
}

static void add_nibbles(bit_writer *out, uint32_t value) {
    unsigned shift = 0;
    while (value >> shift > 7)
        shift += 3;
    for (; shift; shift -= 3)
        add_bits(out, 8 | (value >> shift & 7), 4);
    add_bits(out, value & 7, 4);
}

// Sets each native offset's IL offset, which is negative for none. Returns how many it has set.
static size_t make_map(seeded *random, int major, bit_writer *out, int *wanted) {
    size_t end = 0;
    add_nibbles(out, 25);
    if (major >= 10) {
        add_nibbles(out, 5 - 1);
        add_nibbles(out, 9 - 1);
        out->bits = (out->bits + 7) / 8 * 8;
    }
    for (uint32_t i = 0, step = 0; i < 25; i++) {
        uint32_t biased = (uint32_t)seeded_below(random, i % 3 ? 512 : 5);
        if (major >= 10) {
            add_bits(out, 2, major == 10 ? 2 : 3);
            add_bits(out, step, 5);
            add_bits(out, biased, 9);
        } else {
            add_nibbles(out, step);
            add_nibbles(out, biased);
            add_nibbles(out, 16);
        }
        step = i == 24 ? 1 : (uint32_t)seeded_below(random, 32);
        for (uint32_t k = 0; k < step; k++)
            wanted[end++] = (int)biased - 3;
    }
    return end;
}

Test(debug_info, finds_each_offset_in_each_encoding_and_nothing_in_a_map_of_the_wrong_size) {
    seeded random = {18};
    for (int round = 0; round < 20; round++) {
        int major = 8 + round % 4;
        int wanted[25 * 32];
        bit_writer out = {0};
        size_t end = make_map(&random, major, &out, wanted);
        size_t size = (out.bits + 7) / 8, wrong = 0;
        for (size_t at = 0; at < end; at++) {
            uint32_t found = 0;
            bool is_found = debug_info_search((span){out.bytes, size}, major, at, &found);
            wrong += is_found ? (int)found != wanted[at] || wanted[at] < 0 : wanted[at] >= 0;
            wrong += debug_info_search((span){out.bytes, size + 1}, major, at, &found);
            wrong += debug_info_search((span){out.bytes, size - 1}, major, at, &found);
        }
        cr_expect_eq(wrong, 0, "round %d", round);
    }
}
