#include "memory/clr/unwind.h"

enum {
    PUSH_REGISTER = 0,
    ALLOCATE_LARGE = 1,
    ALLOCATE_SMALL = 2,
    SET_FRAME = 3,
    SAVE_REGISTER = 4,
    SAVE_REGISTER_FAR = 5,
    SAVE_VECTOR = 8,
    SAVE_VECTOR_FAR = 9,
    SET_FRAME_FAR = 11, /* the runtime's own addition */

    IS_CHAINED = 4 << 3,
    MOST_POPS = 16,
};

/* To find a rule, a frame is undone on a made-up stack, at addresses that no process has. Each of
 * its words holds its own address. */
#define MADE_UP_SP (UINT64_C(0xf1) << 56)
#define MADE_UP_FP (UINT64_C(0xf2) << 56)

typedef struct {
    uint8_t version_and_flags, prologue_bytes, slot_count, frame;
} record_head;

typedef struct {
    uint8_t end; /* of its instruction, from the function's start */
    uint8_t operation, detail;
    uint64_t bytes;
} unwind_step;

static unwind_step read_step(cursor *in, const record_head *head) {
    unwind_step step = {.end = cursor_u8(in)};
    uint8_t packed = cursor_u8(in);
    step.operation = packed & 15;
    step.detail = packed >> 4;
    switch (step.operation) {
    case PUSH_REGISTER:
        break;
    case ALLOCATE_SMALL:
        step.bytes = 8ULL * step.detail + 8;
        break;
    case ALLOCATE_LARGE:
        step.bytes = step.detail ? cursor_u32(in) : 8ULL * cursor_u16(in);
        break;
    case SET_FRAME:
        step.bytes = 16ULL * (head->frame >> 4);
        break;
    case SET_FRAME_FAR:
        step.bytes = 16ULL * cursor_u32(in);
        break;
    case SAVE_REGISTER:
    case SAVE_VECTOR:
        step.bytes = 8ULL * cursor_u16(in);
        break;
    case SAVE_REGISTER_FAR:
    case SAVE_VECTOR_FAR:
        step.bytes = cursor_u32(in);
        break;
    default:
        cursor_fail(in);
    }
    return step;
}

static bool read_stack(image *space, const saved_registers *saved, uint64_t address,
                       uint64_t *word) {
    *word = address;
    return saved->is_made_up || image_read(space, address, word, sizeof *word);
}

static bool restore(image *space, uint64_t address, uint8_t number, frame_registers *at,
                    saved_registers *saved) {
    saved->known |= (uint16_t)(1U << number);
    return read_stack(space, saved, address,
                      number == UNWIND_RBP ? &at->fp : &saved->values[number]);
}

static bool undo_step(image *space, const record_head *head, unwind_step step, frame_registers *at,
                      saved_registers *saved) {
    if (step.operation == PUSH_REGISTER) {
        at->sp += 8;
        return restore(space, at->sp - 8, step.detail, at, saved);
    }
    if (step.operation == SET_FRAME || step.operation == SET_FRAME_FAR) {
        at->sp = at->fp - step.bytes;
        return (head->frame & 15) == UNWIND_RBP;
    }
    if (step.operation == ALLOCATE_SMALL || step.operation == ALLOCATE_LARGE)
        at->sp += step.bytes;
    else if (step.operation < SAVE_VECTOR)
        return restore(space, at->sp + step.bytes, step.detail, at, saved);
    return true;
}

/* The record lists the prologue's steps from the last to the first. */
static bool undo_prologue(image *space, const clr_code *code, frame_registers *at,
                          saved_registers *saved) {
    record_head head;
    uint8_t slots[2 * UINT8_MAX];
    if (!image_read(space, code->unwind_record, &head, sizeof head) ||
        (head.version_and_flags & (IS_CHAINED | 7)) != 1 ||
        !image_read(space, code->unwind_record + sizeof head, slots, 2UL * head.slot_count))
        return false;
    cursor in = cursor_over((span){slots, 2UL * head.slot_count});
    while (in.left) {
        unwind_step step = read_step(&in, &head);
        if (in.failed ||
            (step.end <= at->ip - code->start && !undo_step(space, &head, step, at, saved)))
            return false;
    }
    return true;
}

/* A return, or a jump that is a tail call. */
static bool leaves_function(image *space, const clr_code *code, uint64_t ip) {
    /* One by one, since a return may be the last byte that the dump has. */
    const uint8_t bytes[] = {image_u8(space, ip), image_u8(space, ip + 1), image_u8(space, ip + 2)};
    if (bytes[0] == 0xe9) {
        uint64_t target = ip + 5 + (uint64_t)(int64_t)(int32_t)image_u32(space, ip + 1);
        return target <= code->start || target >= code->end;
    }
    return bytes[0] == 0xc3 || (bytes[0] == 0xff && bytes[1] == 0x25) ||
           ((bytes[0] & 0xf8) == 0x48 && bytes[1] == 0xff && (bytes[2] & 0x38) == 0x20);
}

/* Epilogues have no record. Until one has begun to pop, the frame is as the prologue left it. */
static bool finish_epilogue(image *space, const clr_code *code, frame_registers *at,
                            saved_registers *saved) {
    frame_registers after = *at;
    saved_registers popped = *saved;
    for (int i = 0; i < MOST_POPS; i++) {
        bool is_high_register = image_u8(space, after.ip) == 0x41;
        uint8_t opcode = image_u8(space, after.ip + is_high_register);
        if ((opcode & 0xf8) != 0x58)
            break;
        restore(space, after.sp, (uint8_t)(8 * is_high_register + (opcode & 7)), &after, &popped);
        after.sp += 8;
        after.ip += 1U + is_high_register;
    }
    if (!leaves_function(space, code, after.ip))
        return false;
    *at = after;
    *saved = popped;
    return true;
}

bool clr_unwind(image *space, const clr_code *code, frame_registers *at, saved_registers *saved) {
    uint64_t callee_sp = at->sp;
    bool is_undone = (at->is_interrupted && finish_epilogue(space, code, at, saved)) ||
                     undo_prologue(space, code, at, saved);
    at->is_interrupted = false;
    at->sp += sizeof at->ip;
    return is_undone && read_stack(space, saved, at->sp - sizeof at->ip, &at->ip) &&
           at->sp > callee_sp;
}

unwind_rule clr_unwind_rule(image *space, const clr_code *code, uint64_t ip, bool is_interrupted) {
    frame_registers at = {ip, MADE_UP_SP, MADE_UP_FP, is_interrupted};
    if (!clr_unwind(space, code, &at, &(saved_registers){.is_made_up = true}))
        return (unwind_rule){0};
    bool is_from_sp = at.sp - MADE_UP_SP <= INT32_MAX;
    int64_t offset = (int64_t)(at.sp - (is_from_sp ? MADE_UP_SP : MADE_UP_FP));
    int64_t saved_fp = at.fp == MADE_UP_FP && is_from_sp ? 0 : (int64_t)(at.fp - at.sp);
    if (offset != (int32_t)offset || saved_fp != (int32_t)saved_fp)
        return (unwind_rule){0};
    return (unwind_rule){is_from_sp ? UNWIND_FROM_SP : UNWIND_FROM_FP, (int32_t)offset,
                         (int32_t)saved_fp};
}
