#include "memory/clr/unwind.h"

#include "base/memory.h"
#include "support/expect.h"
#include "support/seeded.h"

enum {
    CODE = 0x10000,
    RECORD = 0x20000,
    STACK = 0x100000,
    STACK_BYTES = 1 << 20,
    CALLER_IP = 0x123456,
    CALLER_FP = 0x654320,
    RBP = 5,
    MOST_POINTS = 32,
};

/* A function that is run as it is made up: its code, its record, and the registers before each of
 * its instructions. A prologue's instructions are filler, since only its record is read. */
typedef struct {
    buffer code, slots;
    uint8_t *stack;
    uint8_t frame;
    frame_registers now, points[MOST_POINTS];
    size_t point_count;
} function;

static void note_point(function *made) {
    made->now.ip = CODE + made->code.size;
    made->points[made->point_count++] = made->now;
}

static void push(function *made, uint64_t value) {
    made->now.sp -= 8;
    memcpy(made->stack + (made->now.sp - STACK), &value, sizeof value);
}

/* Later steps come first in a record. */
static void end_step(function *made, unsigned operation, unsigned detail, uint32_t operand,
                     size_t operand_bytes) {
    buffer slots = {0};
    buffer_add_repeated(&made->code, (char)0x90, 3);
    buffer_add_u16(&slots, (uint16_t)(made->code.size | operation << 8 | detail << 12));
    buffer_add(&slots, &operand, operand_bytes);
    buffer_add(&slots, made->slots.data, made->slots.size);
    buffer_free(&made->slots);
    made->slots = slots;
    note_point(made);
}

static void allocate(function *made, seeded *random) {
    size_t form = seeded_below(random, 3);
    uint32_t words = 1 + (uint32_t)seeded_below(random, form == 0   ? 16
                                                        : form == 1 ? 65535
                                                                    : 100000);
    made->now.sp -= 8ULL * words;
    if (form == 0)
        end_step(made, 2, words - 1, 0, 0);
    else
        end_step(made, 1, form == 2, form == 2 ? 8 * words : words, 2 * form);
}

/* As for stackalloc: from then on only rbp says where the frame is. */
static void base_on_rbp(function *made, seeded *random) {
    bool is_far = seeded_below(random, 2);
    uint32_t offset = (uint32_t)seeded_below(random, is_far ? 1000 : 16);
    made->frame = (uint8_t)(RBP | (is_far ? 15 : offset) << 4);
    made->now.fp = made->now.sp + 16ULL * offset;
    end_step(made, is_far ? 11 : 3, 0, offset, is_far ? 4 : 0);
    made->now.sp -= 16 * seeded_below(random, 100);
}

static void leave(function *made, seeded *random) {
    static const char *const exits[] = {"\xc3", "\xff\x25....", "\x48\xff\xe0", "\xe9...."};
    buffer_add_text(&made->code, exits[seeded_below(random, ARRAY_LEN(exits))]);
}

static void make_function(function *made, seeded *random) {
    static const uint8_t saved[] = {RBP, 15, 14, 13, 12, 3};
    size_t count = seeded_below(random, ARRAY_LEN(saved) + 1);
    made->now = (frame_registers){CODE, STACK + STACK_BYTES, CALLER_FP, true};
    push(made, CALLER_IP);
    note_point(made);
    for (size_t i = 0; i < count; i++) {
        push(made, saved[i] == RBP ? CALLER_FP : seeded_next(random));
        made->now.fp = seeded_next(random);
        end_step(made, 0, saved[i], 0, 0);
    }
    uint64_t after_pushes = made->now.sp;
    allocate(made, random);
    if (count && seeded_below(random, 2))
        base_on_rbp(made, random);
    /* A jump within the function is no way out. */
    note_point(made);
    buffer_add(&made->code, "\xe9\0\0\0\0\x90", 6);
    for (made->now.sp = after_pushes; count-- > 0; made->now.sp += 8) {
        note_point(made);
        buffer_add_text(&made->code, saved[count] >= 8 ? "\x41" : "");
        buffer_add_char(&made->code, (char)(0x58 | (saved[count] & 7)));
    }
    made->now.fp = CALLER_FP;
    note_point(made);
    leave(made, random);
}

static image *load(const function *made, const buffer *record) {
    image_segment *segments = must_realloc(NULL, 3, sizeof *segments);
    segments[0] = (image_segment){CODE, buffer_span(&made->code)};
    segments[1] = (image_segment){RECORD, buffer_span(record)};
    segments[2] = (image_segment){STACK, {made->stack, STACK_BYTES}};
    return image_new((image_source){.segments = segments, .segment_count = 3});
}

static void check_functions(bool damages) {
    seeded random = {16};
    uint8_t *stack = must_alloc(STACK_BYTES);
    size_t refused = 0;
    for (int round = 0; round < 2000; round++) {
        function made = {.stack = stack};
        make_function(&made, &random);
        buffer record = {0};
        buffer_add_u32(&record,
                       1 | (uint32_t)made.slots.size / 2 << 16 | (uint32_t)made.frame << 24);
        buffer_add(&record, made.slots.data, made.slots.size);
        if (damages)
            seeded_damage(&random, &record);
        image *space = load(&made, &record);
        for (size_t i = 0; i < made.point_count; i++) {
            frame_registers at = made.points[i];
            bool ok = clr_unwind(
                space,
                &(clr_code){.start = CODE, .end = CODE + made.code.size, .unwind_record = RECORD},
                &at, &(saved_registers){0});
            bool is_right =
                at.ip == CALLER_IP && at.fp == CALLER_FP && at.sp == STACK + STACK_BYTES;
            refused += !ok;
            cr_assert(damages ? !ok || at.sp > made.points[i].sp : ok && is_right,
                      "round %d, point %zu", round, i);
        }
        image_free(space);
        buffer_free(&record);
        buffer_free(&made.code);
        buffer_free(&made.slots);
    }
    cr_expect(damages == (refused > 0));
    free(stack);
}

Test(unwind, finds_the_caller_from_every_instruction_of_prologue_body_and_epilogue) {
    check_functions(false);
}

Test(unwind, refuses_a_damaged_record_or_still_moves_up_the_stack) {
    check_functions(true);
}
