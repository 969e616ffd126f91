#include "memory/image/eh_frame.h"

#include "base/memory.h"

enum {
    /* How a pointer is stored: its format in the low half, and what it counts from in the high. */
    AS_ULEB = 0x01,
    AS_U16 = 0x02,
    AS_U32 = 0x03,
    AS_SLEB = 0x09,
    AS_S16 = 0x0a,
    AS_S32 = 0x0b,
    FROM_ITSELF = 0x10,
    FROM_TABLE = 0x30,

    DWARF_RBP = 6,
    DWARF_RSP = 7,
    DWARF_RETURN = 16,
    NO_REGISTER = 255,

    MOST_SAVED_STATES = 16,
    MOST_PROGRAM_BYTES = 1 << 20,
};

/* The first three have an operand in their low six bits. */
enum {
    CFA_ADVANCE = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_NOP = 0,
    CFA_ADVANCE_1 = 2,
    CFA_ADVANCE_2,
    CFA_ADVANCE_4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER,
    CFA_RECALL,
    CFA_DEFINE,
    CFA_DEFINE_REGISTER,
    CFA_DEFINE_OFFSET,
    CFA_DEFINE_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_SIGNED,
    CFA_DEFINE_SIGNED,
    CFA_DEFINE_OFFSET_SIGNED,
    CFA_VALUE_EXPRESSION = 0x16,
    CFA_ARGUMENTS_SIZE = 0x2e,
};

/* A cursor that knows the address of what it reads. */
typedef struct {
    cursor in;
    uint64_t end;
} reader;

/* Numbers are unsigned so that a damaged table can only make them wrap. */
typedef struct {
    uint64_t base_register, offset, saved_fp;
    bool is_outermost;
} frame_state;

typedef struct {
    uint64_t code_factor, data_factor;
    uint8_t pointer_format;
    bool has_extra_data;
    cursor first_steps;
} common_entry;

typedef struct {
    const common_entry *common;
    uint64_t location;
    frame_state now, initial, saved[MOST_SAVED_STATES];
    size_t saved_count;
} machine;

static uint64_t read_leb(cursor *in, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(in);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) && shift < 57 ? value | UINT64_MAX << (shift + 7)
                                                            : value;
    }
    cursor_fail(in);
    return 0;
}

static uint64_t read_number(cursor *in, uint8_t format) {
    switch (format & 15) {
    case AS_ULEB:
    case AS_SLEB:
        return read_leb(in, (format & 15) == AS_SLEB);
    case AS_U16:
        return cursor_u16(in);
    case AS_S16:
        return (uint64_t)(int16_t)cursor_u16(in);
    case AS_U32:
        return cursor_u32(in);
    case AS_S32:
        return (uint64_t)(int32_t)cursor_u32(in);
    default:
        return cursor_u64(in);
    }
}

static uint64_t address_of(const reader *from) {
    return from->end - from->in.left;
}

static uint64_t read_pointer(reader *from, uint8_t format) {
    uint64_t base = (format & 0x70) == FROM_ITSELF ? address_of(from) : 0;
    return base + read_number(&from->in, format);
}

/* The entry's bytes after its length. */
static reader open_entry(const elf_file *file, uint64_t address) {
    cursor in = cursor_over(elf_file_at(file, address));
    uint32_t size = cursor_u32(&in);
    return (reader){cursor_over(cursor_take(&in, size <= MOST_PROGRAM_BYTES ? size : SIZE_MAX)),
                    address + 4 + size};
}

static bool read_common_entry(reader from, common_entry *common) {
    cursor *in = &from.in;
    bool is_common = cursor_u32(in) == 0;
    uint8_t version = cursor_u8(in);
    cursor letters = *in;
    while (cursor_u8(in))
        continue;
    common->code_factor = read_leb(in, false);
    common->data_factor = read_leb(in, true);
    read_leb(in, false); /* the return address's register */
    uint8_t first = cursor_u8(&letters);
    common->has_extra_data = first == 'z';
    cursor extra = cursor_over(cursor_take(in, first == 'z' ? read_leb(in, false) : 0));
    for (uint8_t letter; first == 'z' && (letter = cursor_u8(&letters));) {
        uint8_t format = letter == 'R' || letter == 'P' || letter == 'L' ? cursor_u8(&extra) : 0;
        if (letter == 'R')
            common->pointer_format = format;
        else if (letter == 'P')
            read_number(&extra, format);
    }
    common->first_steps = *in;
    return is_common && !in->failed && (version == 1 || version == 3) && (!first || first == 'z');
}

static void save_register(machine *run, uint64_t number, uint64_t offset) {
    if (number == DWARF_RBP)
        run->now.saved_fp = offset;
    if (number == DWARF_RETURN)
        run->now.is_outermost = false;
}

/* A caller's rbp or return address that is anywhere but in its place on the stack is beyond us. */
static void lose_register(machine *run, uint64_t number) {
    if (number == DWARF_RBP || number == DWARF_RETURN)
        run->now.base_register = NO_REGISTER;
}

static void define_frame(machine *run, cursor *in, uint8_t operation) {
    if (operation == CFA_DEFINE || operation == CFA_DEFINE_SIGNED ||
        operation == CFA_DEFINE_REGISTER)
        run->now.base_register = read_leb(in, false);
    if (operation == CFA_DEFINE || operation == CFA_DEFINE_OFFSET)
        run->now.offset = read_leb(in, false);
    else if (operation != CFA_DEFINE_REGISTER)
        run->now.offset = read_leb(in, true) * run->common->data_factor;
}

static void change_register(machine *run, cursor *in, uint8_t operation, uint64_t number) {
    switch (operation) {
    case CFA_OFFSET:
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_SIGNED:
        save_register(run, number,
                      read_leb(in, operation == CFA_OFFSET_SIGNED) * run->common->data_factor);
        break;
    case CFA_RESTORE:
    case CFA_RESTORE_EXTENDED:
        save_register(run, number, run->initial.saved_fp);
        break;
    case CFA_UNDEFINED:
    case CFA_SAME_VALUE:
        save_register(run, number, 0);
        run->now.is_outermost |= number == DWARF_RETURN && operation == CFA_UNDEFINED;
        break;
    case CFA_REGISTER:
        read_leb(in, false);
        lose_register(run, number);
        break;
    case CFA_EXPRESSION:
    case CFA_VALUE_EXPRESSION:
        cursor_take(in, read_leb(in, false));
        lose_register(run, number);
        break;
    case CFA_ARGUMENTS_SIZE:
        break;
    default:
        cursor_fail(in);
    }
}

static void take_step(machine *run, cursor *in) {
    uint8_t byte = cursor_u8(in);
    uint8_t operation = byte & 0xc0 ? byte & 0xc0 : byte;
    switch (operation) {
    case CFA_NOP:
        break;
    case CFA_ADVANCE:
    case CFA_ADVANCE_1:
    case CFA_ADVANCE_2:
    case CFA_ADVANCE_4:
        run->location += run->common->code_factor * (operation == CFA_ADVANCE     ? byte & 0x3fU
                                                     : operation == CFA_ADVANCE_1 ? cursor_u8(in)
                                                     : operation == CFA_ADVANCE_2 ? cursor_u16(in)
                                                                                  : cursor_u32(in));
        break;
    case CFA_REMEMBER:
    case CFA_RECALL:
        if (run->saved_count == (operation == CFA_REMEMBER ? ARRAY_LEN(run->saved) : 0))
            cursor_fail(in);
        else if (operation == CFA_REMEMBER)
            run->saved[run->saved_count++] = run->now;
        else
            run->now = run->saved[--run->saved_count];
        break;
    case CFA_DEFINE:
    case CFA_DEFINE_SIGNED:
    case CFA_DEFINE_REGISTER:
    case CFA_DEFINE_OFFSET:
    case CFA_DEFINE_OFFSET_SIGNED:
        define_frame(run, in, operation);
        break;
    case CFA_DEFINE_EXPRESSION:
        cursor_take(in, read_leb(in, false));
        run->now.base_register = NO_REGISTER;
        break;
    default:
        change_register(run, in, operation, byte & 0xc0 ? byte & 0x3fU : read_leb(in, false));
    }
}

static bool run_until(machine *run, cursor in, uint64_t address) {
    while (in.left && run->location <= address)
        take_step(run, &in);
    return !in.failed;
}

static unwind_rule rule_of(frame_state state) {
    int64_t offset = (int64_t)state.offset;
    int64_t saved_fp = (int64_t)state.saved_fp;
    if (state.is_outermost)
        return (unwind_rule){.kind = UNWIND_OUTERMOST};
    if ((state.base_register != DWARF_RSP && state.base_register != DWARF_RBP) ||
        offset != (int32_t)offset || saved_fp != (int32_t)saved_fp)
        return (unwind_rule){0};
    return (unwind_rule){state.base_register == DWARF_RSP ? UNWIND_FROM_SP : UNWIND_FROM_FP,
                         (int32_t)offset, (int32_t)saved_fp};
}

/* The header has a sorted table of pairs: a function's start, and its entry. 0 if none fits. */
static uint64_t find_entry(const elf_file *file, uint64_t address) {
    uint64_t base = file->eh_frame_header;
    cursor in = cursor_over(base ? elf_file_at(file, base) : (span){0});
    uint8_t formats[4] = {0}; /* the version, and those of a pointer, the count and the table */
    cursor_copy(&in, formats, sizeof formats);
    read_number(&in, formats[1]);
    uint64_t count = read_number(&in, formats[2]);
    int32_t pair[2];
    if (formats[0] != 1 || formats[3] != (FROM_TABLE | AS_S32) || !count ||
        count > in.left / sizeof pair)
        return 0;
    size_t first = 0;
    for (; count > 1; count -= count / 2) {
        memcpy(pair, in.at + (first + count / 2) * sizeof pair, sizeof pair);
        first += base + (uint64_t)pair[0] <= address ? count / 2 : 0;
    }
    memcpy(pair, in.at + first * sizeof pair, sizeof pair);
    return base + (uint64_t)pair[1];
}

eh_frame_row eh_frame_find(const elf_file *file, uint64_t address) {
    uint64_t entry = find_entry(file, address);
    reader from = open_entry(file, entry);
    common_entry common = {0};
    if (!entry || !read_common_entry(open_entry(file, entry + 4 - cursor_u32(&from.in)), &common))
        return (eh_frame_row){0};
    uint64_t start = read_pointer(&from, common.pointer_format);
    uint64_t size = read_number(&from.in, common.pointer_format);
    cursor_take(&from.in, common.has_extra_data ? read_leb(&from.in, false) : 0);
    if (from.in.failed || address < start || address - start >= size)
        return (eh_frame_row){0};
    machine run = {.common = &common, .location = start, .now.base_register = NO_REGISTER};
    bool ok = run_until(&run, common.first_steps, address);
    run.initial = run.now;
    ok = ok && run_until(&run, from.in, address);
    return (eh_frame_row){start, ok ? rule_of(run.now) : (unwind_rule){0}};
}
