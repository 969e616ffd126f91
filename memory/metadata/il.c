#include "memory/metadata/il.h"

#define TINY_FORMAT 2
#define FAT_FORMAT 3
#define TWO_BYTES 0xfe
#define SWITCH 0x45

/* The size of each opcode's operand, 16 to a line; '-' where there is no such opcode. The last two
 * lines are those that follow TWO_BYTES. ECMA-335, III.1.2.1. */
static const char operand_sizes[] = "0000000000000011"
                                    "1111000000000001"
                                    "4848-00444011111"
                                    "1111111144444444"
                                    "4444440000000000"
                                    "0000000000000000"
                                    "0000000000000004"
                                    "4444440--4044444"
                                    "4400000000004404"
                                    "0000000000000000"
                                    "000444----------"
                                    "---00000000-----"
                                    "--40--4---------"
                                    "4000000000000410"
                                    "0---------------"
                                    "----------------"
                                    "00000044-2222220"
                                    "-0100440010-400-";

bool il_read_header(span start, il_code *code) {
    cursor in = cursor_over(start);
    uint8_t first = cursor_u8(&in);
    if ((first & 3) == TINY_FORMAT) {
        *code = (il_code){1, first >> 2};
        return true;
    }
    code->offset = 4U * (cursor_u8(&in) >> 4);
    cursor_u16(&in);
    code->size = cursor_u32(&in);
    return (first & 3) == FAT_FORMAT && code->offset >= IL_HEADER_SIZE && !in.failed;
}

static il_access access_of(unsigned opcode) {
    switch (opcode) {
    case 0x7b: /* ldfld */
    case 0x7e: /* ldsfld */
        return IL_READS;
    case 0x7d: /* stfld */
    case 0x80: /* stsfld */
        return IL_WRITES;
    case 0x7c: /* ldflda */
    case 0x7f: /* ldsflda */
        return IL_TAKES_ADDRESS;
    case 0x27:  /* jmp */
    case 0x28:  /* call */
    case 0x6f:  /* callvirt */
    case 0x73:  /* newobj */
    case 0x106: /* ldftn */
    case 0x107: /* ldvirtftn */
        return IL_CALLS;
    case 0xd0:
        return IL_NAMES;
    default:
        return 0;
    }
}

bool il_next_use(cursor *code, il_use *use) {
    while (code->left > 0) {
        unsigned opcode = cursor_u8(code);
        if (opcode == TWO_BYTES)
            opcode = 0x100U + cursor_u8(code);
        if (opcode >= sizeof operand_sizes - 1 || operand_sizes[opcode] == '-') {
            cursor_fail(code);
        } else if (opcode == SWITCH) {
            cursor_take(code, (size_t)cursor_u32(code) * 4);
        } else if (access_of(opcode)) {
            *use = (il_use){access_of(opcode), cursor_u32(code)};
            return !code->failed;
        } else {
            cursor_take(code, (size_t)(operand_sizes[opcode] - '0'));
        }
    }
    return false;
}
