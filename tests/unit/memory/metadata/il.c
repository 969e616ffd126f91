#include "memory/metadata/il.h"

#include "base/memory.h"
#include "support/expect.h"
#include "support/seeded.h"

#define BYTES(text) ((span){(const uint8_t *)(text), sizeof(text) - 1})

Test(il, reads_both_kinds_of_header) {
    il_code code;
    cr_expect(il_read_header(BYTES("\x1e"), &code) && code.offset == 1 && code.size == 7);
    cr_expect(il_read_header(BYTES("\x13\x30\x02\x00\x10\x01\x00\x00\0\0\0\0"), &code) &&
              code.offset == 12 && code.size == 0x110);
    cr_expect_not(il_read_header(BYTES("\0\0\0\0\0\0\0\0\0\0\0\0"), &code));
    cr_expect_not(il_read_header(BYTES("\x13\x30\x02"), &code));
}

Test(il, fails_at_an_unknown_opcode_and_a_cut_operand) {
    const span cases[] = {BYTES("\x24"), BYTES("\xfe\x1f"), BYTES("\x7b\x01\x00"),
                          BYTES("\x45\xff\xff\xff\xff")};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        cursor code = cursor_over(cases[i]);
        cr_expect(!il_next_use(&code, &(il_use){0}) && code.failed, "case %zu", i);
    }
}

// Every operand is filled with stfld's opcode, which a wrong size would take for a use.
Test(il, finds_just_the_uses_among_other_instructions) {
    static const struct {
        const char *opcode;
        size_t operand;
        il_access access;
    } kinds[] = {{"\x2a", 0, 0},
                 {"\x1f", 1, 0},
                 {"\x20", 4, 0},
                 {"\x21", 8, 0},
                 {"\x23", 8, 0},
                 {"\x72", 4, 0},
                 {"\xde", 1, 0},
                 {"\xdd", 4, 0},
                 {"\xfe\x0c", 2, 0},
                 {"\xfe\x12", 1, 0},
                 {"\xfe\x13", 0, 0},
                 {"\xfe\x16", 4, 0},
                 {"\x45", 0, 0},
                 {"\x7b", 4, IL_READS},
                 {"\x7e", 4, IL_READS},
                 {"\x7d", 4, IL_WRITES},
                 {"\x80", 4, IL_WRITES},
                 {"\x7c", 4, IL_TAKES_ADDRESS},
                 {"\x7f", 4, IL_TAKES_ADDRESS},
                 {"\x28", 4, IL_CALLS},
                 {"\x6f", 4, IL_CALLS},
                 {"\x73", 4, IL_CALLS},
                 {"\xfe\x06", 4, IL_CALLS},
                 {"\xd0", 4, IL_NAMES}};
    seeded random = {16};
    buffer code = {0}, wanted = {0}, found = {0};
    for (int i = 0; i < 20000; i++) {
        size_t kind = seeded_below(&random, ARRAY_LEN(kinds)), operand = kinds[kind].operand;
        buffer_add_text(&code, kinds[kind].opcode);
        if (*kinds[kind].opcode == 0x45) {
            operand = 4 * seeded_below(&random, 5);
            buffer_add_u32(&code, (uint32_t)operand / 4);
        }
        buffer_add_repeated(&code, 0x7d, operand);
        if (kinds[kind].access)
            buffer_printf(&wanted, "%d 7d7d7d7d,", kinds[kind].access);
    }
    cursor in = cursor_over(buffer_span(&code));
    for (il_use use; il_next_use(&in, &use);)
        buffer_printf(&found, "%d %x,", use.access, use.token);
    cr_expect(!in.failed && strcmp(found.data, wanted.data) == 0);

    size_t faults = 0;
    for (int round = 0; round < 20000; round++) {
        size_t size = seeded_below(&random, 64), uses = 0;
        code.data[seeded_below(&random, code.size)] = (char)seeded_next(&random);
        in = cursor_over(
            (span){(const uint8_t *)code.data + seeded_below(&random, code.size - size), size});
        for (il_use use; il_next_use(&in, &use);)
            uses++;
        faults += 5 * uses > size || in.left > 0;
    }
    cr_expect_eq(faults, 0);
    buffer_free(&code);
    buffer_free(&wanted);
    buffer_free(&found);
}
