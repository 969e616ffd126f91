/* Managed frames are unwound by their records. Native frames are not unwound at all: wherever
 * managed code has called into native code, the runtime has put a Frame on the thread's chain, from
 * which the managed caller's registers can be had. */
#include "memory/clr/stack_walk.h"

#include "base/memory.h"
#include "memory/clr/methods.h"

#define END_OF_CHAIN UINT64_MAX

enum {
    FRAME_NEXT = 8,
    FRAME_FIRST_FIELD = 16,
    HELPER_THREAD = 32,
    HELPER_ENTRY = 40,
    HELPER_RBP = 104,
    TRANSITION_METHOD = 24,
    BLOCK_RBP = 88,
    BLOCK_BYTES = 104, /* the last word is the return address */
    HIJACK_ARGUMENTS = 32,
    HIJACK_RBP = 64,
    HIJACK_BYTES = 80,
    FAULT_CONTEXT = 32,
    THROW_CONTEXT = 288,
    CONTEXT_RSP = 152,
    CONTEXT_RBP = 160,
    CONTEXT_RIP = 248,

    IS_HIJACKED = 0x80, /* in a Thread's state */
    MOST_NATIVE_FRAMES = 32,
    MOST_FRAME_BYTES = 1 << 20,
};

typedef enum {
    FRAME_OTHER, /* it has no registers */
    FRAME_HELPER,
    FRAME_INLINED_CALL,
    FRAME_TRANSITION,
    FRAME_FAULT,
    FRAME_RESUMABLE,
    FRAME_HIJACK,
    FRAME_THROW,
} frame_kind;

/* From .NET 10 a Frame starts with one of these numbers. */
static const uint8_t kinds_by_number[] = {
    [1] = FRAME_INLINED_CALL, [2] = FRAME_RESUMABLE,   [3] = FRAME_RESUMABLE,
    [4] = FRAME_FAULT,        [5] = FRAME_THROW,       [7] = FRAME_TRANSITION,
    [8] = FRAME_HIJACK,       [9] = FRAME_TRANSITION,  [10] = FRAME_TRANSITION,
    [11] = FRAME_TRANSITION,  [12] = FRAME_TRANSITION, [13] = FRAME_TRANSITION};

typedef struct {
    clr_stack_walker *walker;
    image *space;
    const clr_thread *thread;
    clr_stack *stack;
    uint64_t frame; /* the next on the chain */
    cycle_guard guard;
    frame_registers at;
    bool is_guessing, is_in_pinvoke;
} walk;

/* Where managed code goes on, and what it has called. */
typedef struct {
    frame_registers at;
    uint64_t callee;
} call_site;

/* A return address may be the first byte after its function. */
static clr_code code_of(const walk *self, frame_registers at) {
    return at.ip ? clr_code_at(self->walker->code, at.ip - !at.is_interrupted) : (clr_code){0};
}

static bool spend_step(walk *self) {
    self->stack->is_unreadable |= !self->walker->budget;
    return self->walker->budget && self->walker->budget--;
}

static void add_frame(walk *self, uint64_t method_desc, frame_registers at) {
    clr_stack *stack = self->stack;
    stack->is_too_deep = stack->count == ARRAY_LEN(stack->frames);
    if (!stack->is_too_deep)
        stack->frames[stack->count++] =
            (clr_frame){method_desc, self->is_guessing, self->is_in_pinvoke, at};
}

/* The runtime's own functions keep a chain of rbp. Gives the first managed caller on it. */
static frame_registers follow_frame_pointers(walk *self, uint64_t fp, uint64_t limit) {
    for (int i = 0; i < MOST_NATIVE_FRAMES && fp < limit && spend_step(self); i++) {
        frame_registers caller = {image_u64(self->space, fp + 8), fp + 16,
                                  image_u64(self->space, fp), false};
        if (code_of(self, caller).start)
            return caller;
        fp = caller.fp > fp ? caller.fp : limit;
    }
    return (frame_registers){0};
}

static call_site read_context(image *space, uint64_t context, bool is_interrupted) {
    return (call_site){.at = {image_u64(space, context + CONTEXT_RIP),
                              image_u64(space, context + CONTEXT_RSP),
                              image_u64(space, context + CONTEXT_RBP), is_interrupted}};
}

/* Of .NET 8 and 9. It has the registers of the native helper, and the caller's only after a GC. */
static call_site read_helper(walk *self, uint64_t frame) {
    uint64_t entry = image_u64(self->space, frame + HELPER_ENTRY);
    return (call_site){
        follow_frame_pointers(self, image_u64(self->space, frame + HELPER_RBP), END_OF_CHAIN),
        clr_code_internal_call(self->walker->code, entry)};
}

static call_site read_frame(walk *self, uint64_t frame, frame_kind kind) {
    image *space = self->space;
    uint64_t first = image_u64(space, frame + FRAME_FIRST_FIELD);
    uint64_t saved = frame + self->walker->layout->call_site;
    switch (kind) {
    case FRAME_HELPER:
        return read_helper(self, frame);
    case FRAME_INLINED_CALL:
        return (call_site){
            {image_u64(space, saved + 8), image_u64(space, saved), image_u64(space, saved + 16), 0},
            first & ~7ULL};
    case FRAME_TRANSITION:
        return (call_site){{image_u64(space, first + BLOCK_BYTES - 8), first + BLOCK_BYTES,
                            image_u64(space, first + BLOCK_RBP), false},
                           image_u64(space, frame + TRANSITION_METHOD)};
    case FRAME_FAULT:
        return read_context(space, frame + FAULT_CONTEXT, true);
    case FRAME_RESUMABLE:
        return read_context(space, first, true);
    case FRAME_THROW:
        return read_context(space, frame + THROW_CONTEXT, false);
    case FRAME_HIJACK:
        saved = image_u64(space, frame + HIJACK_ARGUMENTS);
        return (call_site){
            .at = {first, saved + HIJACK_BYTES, image_u64(space, saved + HIJACK_RBP)}};
    default:
        return (call_site){0};
    }
}

/* An InlinedCallFrame lies in its method's own frame, and every other one below its caller's. That
 * of a stack overflow lies on another stack. */
static bool fits(const walk *self, uint64_t frame, frame_kind kind, frame_registers at) {
    uint64_t distance = kind == FRAME_INLINED_CALL ? frame - at.sp : at.sp - frame;
    bool has_overflowed = kind == FRAME_FAULT &&
                          at.sp + MOST_FRAME_BYTES > self->thread->stack_low &&
                          at.sp < self->thread->stack_high;
    return (distance < MOST_FRAME_BYTES || has_overflowed) && code_of(self, at).start;
}

/* Before .NET 10 a Frame starts with a vtable that has no name, so its contents tell its kind. */
static frame_kind find_kind(walk *self, uint64_t frame) {
    uint64_t number = image_u64(self->space, frame);
    if (self->walker->clr->major >= 10)
        return number < ARRAY_LEN(kinds_by_number) ? kinds_by_number[number] : FRAME_OTHER;
    if (image_u64(self->space, frame + HELPER_THREAD) == self->thread->address &&
        image_u64(self->space, frame + HELPER_RBP) - frame < MOST_FRAME_BYTES)
        return FRAME_HELPER;
    for (frame_kind kind = FRAME_INLINED_CALL; kind <= FRAME_HIJACK; kind++)
        if (fits(self, frame, kind, read_frame(self, frame, kind).at))
            return kind;
    return FRAME_OTHER;
}

/* Frames that lie below the stack pointer belong to code that is already unwound. */
static bool resume_at_next_frame(walk *self) {
    while (self->frame != END_OF_CHAIN && spend_step(self)) {
        uint64_t frame = self->frame;
        if (!image_read(self->space, frame + FRAME_NEXT, &self->frame, sizeof self->frame) ||
            !cycle_guard_passes(&self->guard, self->frame)) {
            self->stack->is_unreadable = true;
            self->frame = END_OF_CHAIN;
        }
        frame_kind kind = frame >= self->at.sp ? find_kind(self, frame) : FRAME_OTHER;
        call_site site = read_frame(self, frame, kind);
        self->stack->is_unreadable |= kind == FRAME_HELPER && !site.at.ip;
        if (!site.at.ip || site.at.sp < self->at.sp)
            continue;
        if (!code_of(self, site.at).start) {
            /* A stub or native code may have made the other kinds. */
            self->stack->is_unreadable |= kind == FRAME_INLINED_CALL;
            continue;
        }
        self->at = site.at;
        self->is_guessing = false;
        self->is_in_pinvoke = kind == FRAME_INLINED_CALL;
        if (site.callee && clr_method_at(self->walker->clr, site.callee).row)
            add_frame(self, site.callee, (frame_registers){0});
        return true;
    }
    return false;
}

/* Managed code calls stubs and quick helpers with no Frame, and stays in cooperative mode. Its
 * return address is then near the top of the stack, among stale ones. */
static void guess_caller(walk *self, const image_thread *state) {
    frame_registers found = {image_u64(self->space, state->sp), state->sp + 8, state->fp, false};
    if (!code_of(self, found).start)
        found = follow_frame_pointers(self, state->fp, self->frame);
    if (found.sp <= state->sp || found.sp > self->frame)
        return;
    self->at = found;
    self->is_guessing = true;
}

static void start_from_registers(walk *self) {
    const image_thread *state = self->thread->state;
    bool is_cooperative =
        image_u32(self->space, self->thread->address + self->walker->layout->is_cooperative);
    if (!state) {
        self->stack->is_unreadable = is_cooperative;
        return;
    }
    frame_registers top = {state->ip, state->sp, state->fp, true};
    if (code_of(self, top).start)
        self->at = top;
    else if (is_cooperative)
        guess_caller(self, state);
}

/* To stop a thread for a GC, the runtime may have swapped one return address for its own. */
static void undo_hijack(const walk *self, frame_registers *caller) {
    uint64_t hijack = self->thread->address + self->walker->layout->hijack;
    if (image_u64(self->space, hijack + 8) == caller->sp - 8 && !code_of(self, *caller).start &&
        image_u32(self->space, self->thread->address + self->walker->layout->state) & IS_HIJACKED)
        caller->ip = image_u64(self->space, hijack);
}

void clr_walk_stack(clr_stack_walker *walker, const clr_thread *thread, clr_stack *stack) {
    walk self = {walker, walker->clr->space, thread, stack,
                 .frame =
                     image_u64(walker->clr->space, thread->address + walker->layout->top_frame)};
    stack->count = 0;
    stack->is_too_deep = stack->is_unreadable = false;
    start_from_registers(&self);
    while (!stack->is_too_deep && spend_step(&self)) {
        clr_code code = code_of(&self, self.at);
        if (!code.start && !resume_at_next_frame(&self))
            return;
        if (!code.start)
            continue;
        add_frame(&self, code.method_desc, self.at);
        self.is_in_pinvoke = false;
        frame_registers caller = self.at;
        bool is_unwound = clr_unwind(self.space, &code, &caller, &(saved_registers){0});
        stack->is_unreadable |= !is_unwound;
        undo_hijack(&self, &caller);
        self.at = is_unwound ? caller : (frame_registers){.sp = self.at.sp + 8};
    }
}
