/* The managed frames of one thread. */
#pragma once

#include "memory/clr/threads.h"
#include "memory/clr/unwind.h"

#define CLR_MAX_STACK_DEPTH 1024

typedef struct {
    uint64_t method_desc; /* 0 if unknown */
    bool is_guess;
    bool is_in_pinvoke;
    frame_registers at; /* zero for a method that is native code */
} clr_frame;

typedef struct {
    clr_frame frames[CLR_MAX_STACK_DEPTH]; /* the innermost first */
    size_t count;
    bool is_too_deep, is_unreadable;
} clr_stack;

typedef struct {
    clr_runtime *clr;
    const clr_stack_layout *layout;
    clr_code_map *code;
    uint64_t budget; /* of steps for all threads; once it is spent, stacks are unreadable */
} clr_stack_walker;

void clr_walk_stack(clr_stack_walker *walker, const clr_thread *thread, clr_stack *stack);
