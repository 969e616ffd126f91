/* How to get from one instruction's frame to its caller's, on x86-64. */
#pragma once

#include <stdint.h>

typedef enum {
    UNWIND_UNKNOWN,
    UNWIND_FROM_SP,
    UNWIND_FROM_FP,
    UNWIND_OUTERMOST, /* it has no caller */
} unwind_kind;

/* The caller's stack pointer is rsp or rbp plus `offset`, and the return address lies below it. */
typedef struct {
    unwind_kind kind;
    int32_t offset;
    int32_t
        saved_fp; /* where the caller's rbp lies, from its stack pointer; 0 if it is unchanged */
} unwind_rule;
