#include "memory/clr/stack_roots.h"

#include "base/memory.h"
#include "memory/clr/gc_info.h"
#include "memory/clr/stack_walk.h"

#include <stdlib.h>

typedef struct {
    clr_runtime *clr;
    const clr_root_visitor *visitor;
    clr_stack_layout layout;
    clr_stack_walker walker; /* its `code` is NULL where stacks cannot be unwound */
    clr_stack stack;
    gc_slot_list live;
    uint8_t joined_info[16 << 10];
    uint64_t word_budget;
    bool is_whole;

    const clr_thread *thread;
    saved_registers registers; /* of the frame at hand */
    uint64_t skipped_until;    /* the end of the innermost native frames, while they are left out */
} stack_scanner;

static void offer(const stack_scanner *self, uint64_t address, clr_root_kind kind) {
    if (address)
        self->visitor->on_root(self->visitor->context, (clr_root){address, kind, NULL});
}

/* Returns whether it came to the end. */
static bool scan_words(stack_scanner *self, uint64_t at, uint64_t end) {
    uint64_t word = 0;
    for (at &= ~7ULL;
         at < end && self->word_budget && image_read(self->clr->space, at, &word, sizeof word);
         at += 8, self->word_budget--)
        offer(self, word, CLR_ROOT_STACK_WORD);
    return at >= end;
}

/* The registers, and the stack from its top to `end`. */
static void scan_top(stack_scanner *self, uint64_t end) {
    const clr_thread *thread = self->thread;
    for (size_t i = 0; i < IMAGE_REGISTER_COUNT; i++)
        offer(self, thread->state->registers[i], CLR_ROOT_STACK_WORD);
    /* A thread that is handling a signal may be on another stack, and then all of its own counts.
     */
    if (thread->state->sp >= thread->stack_low && thread->state->sp < thread->stack_high)
        self->is_whole &= scan_words(self, thread->state->sp, end);
    else
        scan_words(self, image_next_present(self->clr->space, thread->stack_low), end);
}

static void scan_known_registers(const stack_scanner *self) {
    for (size_t i = 0; i < ARRAY_LEN(self->registers.values); i++)
        if (self->registers.known >> i & 1)
            offer(self, self->registers.values[i], CLR_ROOT_STACK_WORD);
}

static void offer_register(stack_scanner *self, uint32_t number, const frame_registers *at) {
    if (number == UNWIND_RBP) {
        offer(self, at->fp, CLR_ROOT_STACK);
    } else if (number < ARRAY_LEN(self->registers.values) && self->registers.known >> number & 1) {
        offer(self, self->registers.values[number], CLR_ROOT_STACK);
    } else if (self->skipped_until) {
        /* Native code has saved it somewhere. */
        scan_top(self, self->skipped_until);
        self->skipped_until = 0;
    }
}

/* A GCInfo does not give its size, and may run on from one part of the image into another. */
static bool find_live_slots(stack_scanner *self, const clr_code *code, const frame_registers *at) {
    image *space = self->clr->space;
    gc_point point = {self->clr->major, (uint32_t)(at->ip - code->method_start),
                      at->is_interrupted};
    span first = image_at(space, code->gc_info);
    if (gc_info_find_live(first, point, &self->live))
        return true;
    size_t size =
        first.size < sizeof self->joined_info
            ? image_read_some(space, code->gc_info, self->joined_info, sizeof self->joined_info)
            : 0;
    return gc_info_find_live((span){self->joined_info, size}, point, &self->live);
}

/* Returns where the frame ends. */
static uint64_t read_frame(stack_scanner *self, frame_registers at) {
    image *space = self->clr->space;
    clr_code code = clr_code_at(self->walker.code, at.ip - !at.is_interrupted);
    frame_registers caller = at;
    saved_registers of_caller = self->registers;
    clr_unwind(space, &code, &caller, &of_caller);
    if (!find_live_slots(self, &code, &at)) {
        scan_known_registers(self);
        offer(self, at.fp, CLR_ROOT_STACK_WORD);
        self->is_whole &= scan_words(self, at.sp, caller.sp);
    }
    const uint64_t bases[] = {
        [SLOT_FROM_CALLER_SP] = caller.sp, [SLOT_FROM_SP] = at.sp, [SLOT_FROM_FP] = at.fp};
    for (size_t i = 0; i < self->live.count; i++) {
        gc_slot slot = self->live.items[i];
        if (slot.base == SLOT_IN_REGISTER)
            offer_register(self, (uint32_t)slot.offset, &at);
        else
            offer(self, image_u64(space, bases[slot.base] + (uint64_t)(int64_t)slot.offset),
                  CLR_ROOT_STACK);
    }
    self->registers = of_caller;
    self->registers.known &= UNWIND_KEPT_BY_CALLS;
    return caller.sp;
}

/* Native code that was called by P/Invoke holds no objects, and has most of the stale words. The
 * runtime's own may hold some, while its thread is in cooperative mode. */
static void start_at(stack_scanner *self, const clr_frame *frame) {
    const clr_thread *thread = self->thread;
    if (frame->at.is_interrupted && frame->at.sp == thread->state->sp) {
        self->registers.known = UINT16_MAX;
        memcpy(self->registers.values, thread->state->registers, sizeof self->registers.values);
    } else if (frame->is_in_pinvoke &&
               !image_u32(self->clr->space, thread->address + self->layout.is_cooperative)) {
        self->skipped_until = frame->at.sp;
    } else {
        scan_top(self, frame->at.sp);
    }
}

static void read_thread(stack_scanner *self, const clr_thread *thread) {
    uint64_t done = 0;
    self->thread = thread;
    self->registers.known = 0;
    self->skipped_until = 0;
    if (self->walker.code)
        clr_walk_stack(&self->walker, thread, &self->stack);
    for (size_t i = 0, count = self->stack.is_unreadable ? 0 : self->stack.count; i < count; i++) {
        const clr_frame *frame = &self->stack.frames[i];
        if (!frame->at.ip || frame->is_guess)
            continue;
        if (!done) {
            start_at(self, frame);
        } else if (frame->at.sp != done) {
            self->is_whole &= scan_words(self, done, frame->at.sp);
            scan_known_registers(self);
            self->registers.known = 0;
        }
        done = read_frame(self, frame->at);
    }
    if (done)
        self->is_whole &= scan_words(self, done, thread->stack_high);
    else
        scan_top(self, thread->stack_high);
}

bool clr_each_stack_root(clr_runtime *clr, const clr_thread_list *threads,
                         const clr_root_visitor *visitor) {
    uint64_t size = image_get_facts(clr->space)->size;
    stack_scanner *self = must_alloc(sizeof *self);
    self->clr = clr;
    self->visitor = visitor;
    self->word_budget = self->live.budget = size;
    self->is_whole = image_get_facts(clr->space)->thread_count > 0;
    if (clr_stack_layout_find(&self->layout, clr, &(error){0}))
        self->walker =
            (clr_stack_walker){clr, &self->layout, clr_code_map_new(clr, &self->layout), size / 8};
    for (size_t i = 0; i < threads->count; i++)
        if (threads->items[i].state)
            read_thread(self, &threads->items[i]);
    bool is_whole = self->is_whole;
    if (self->walker.code)
        clr_code_map_free(self->walker.code);
    free(self->live.items);
    free(self);
    return is_whole;
}
