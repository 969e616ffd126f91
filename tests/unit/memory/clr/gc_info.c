#include "memory/clr/gc_info.h"
#include "support/seeded.h"

#include <criterion/criterion.h>
#include <stdlib.h>

typedef struct {
    uint8_t bytes[64];
    size_t at;
} bit_writer;

static void put(bit_writer *out, uint64_t value, unsigned count) {
    for (unsigned i = 0; i < count; i++, out->at++)
        out->bytes[out->at / 8] |= (uint8_t)((value >> i & 1) << out->at % 8);
}

/* A number that fits one group. */
static void put_number(bit_writer *out, uint64_t value, unsigned width) {
    put(out, value, width);
    put(out, 0, 1);
}

/* 100 bytes of code with calls that end at 20 and 40. rbx is live at the first, [rbp - 16] at the
 * second, and [rsp + 8] always. */
static bit_writer two_calls(int major) {
    bit_writer out = {0};
    put(&out, 2, major < 10 ? 4 : 2);
    put_number(&out, 100, 8);
    put_number(&out, 2, 2);
    put(&out, 20 - (major < 10), 7);
    put(&out, 40 - (major < 10), 7);
    put(&out, 1, 1);
    put_number(&out, 1, 2);
    put(&out, 1, 1);
    put_number(&out, 1, 2);
    put_number(&out, 1, 1);
    put_number(&out, 3, 3);
    put(&out, 0, 2);
    for (int slot = 0; slot < 2; slot++) {
        put(&out, slot ? SLOT_FROM_SP : SLOT_FROM_FP, 2);
        put_number(&out, slot ? 1 : (uint64_t)-2, 6);
        put(&out, 0, 2);
    }
    put(&out, 0, 1);
    put(&out, 0x9, 4);
    return out;
}

static void expect_live(gc_point point, const gc_slot *expected, size_t count) {
    bit_writer info = two_calls(point.major);
    gc_slot_list live = {.budget = 1000};
    cr_expect_eq(gc_info_find_live((span){info.bytes, (info.at + 7) / 8}, point, &live), count > 0);
    cr_assert_eq(live.count, count);
    cr_expect(!count || memcmp(live.items, expected, count * sizeof *expected) == 0);
    free(live.items);
}

Test(gc_info, each_call_has_its_own_live_slots) {
    const gc_slot always = {SLOT_FROM_SP, 8};
    for (int major = 8; major <= 11; major++) {
        expect_live((gc_point){major, 20, false}, (gc_slot[]){{SLOT_IN_REGISTER, 3}, always}, 2);
        expect_live((gc_point){major, 40, false}, (gc_slot[]){{SLOT_FROM_FP, -16}, always}, 2);
        expect_live((gc_point){major, 60, false}, &always, 1);
        expect_live((gc_point){major, 30, true}, NULL, 0);
        expect_live((gc_point){major, 200, false}, NULL, 0);
    }
}

Test(gc_info, any_bytes_stay_within_the_budget_and_the_limit) {
    seeded random = {3};
    gc_slot_list live = {0};
    size_t accepted = 0;
    for (int round = 0; round < 20000; round++) {
        uint64_t words[8];
        for (size_t i = 0; i < 8; i++)
            words[i] = seeded_next(&random) & (round % 2 ? seeded_next(&random) : UINT64_MAX);
        live.budget = seeded_below(&random, 500);
        uint64_t budget = live.budget;
        gc_point point = {8 + round % 4, (uint32_t)seeded_below(&random, 100), round % 3 == 0};
        bool ok = gc_info_find_live((span){(uint8_t *)words, seeded_below(&random, sizeof words)},
                                    point, &live);
        cr_assert(live.budget <= budget && live.count <= (ok ? budget : 0));
        accepted += ok;
    }
    cr_expect_gt(accepted, 100);
    free(live.items);
}
