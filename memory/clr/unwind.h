/* Undoes one frame of managed x86-64 code. On every system the runtime describes prologues in
 * Windows' UNWIND_INFO records, and rbp is the only register that a frame may be based on. */
#pragma once

#include "memory/clr/code.h"
#include "memory/image/unwind_rule.h"

typedef struct {
    uint64_t ip, sp, fp;
    bool is_interrupted; /* `ip` is the next instruction, rather than a return address */
} frame_registers;

#define UNWIND_RBP 5
#define UNWIND_KEPT_BY_CALLS 0xf008 /* rbx, and r12 to r15 */

/* The other registers, by number. */
typedef struct {
    uint16_t known;
    uint64_t values[16];
    bool is_made_up; /* the stack is: only for clr_unwind_rule */
} saved_registers;

/* Turns `at`, which is in `code`, into its caller. False if the record is damaged, or it or the
 * stack is missing. The stack pointer always rises. `saved` gains what the frame had saved. */
bool clr_unwind(image *space, const clr_code *code, frame_registers *at, saved_registers *saved);
/* What that would do at `ip`, for a stack that the image does not hold. */
unwind_rule clr_unwind_rule(image *space, const clr_code *code, uint64_t ip, bool is_interrupted);
