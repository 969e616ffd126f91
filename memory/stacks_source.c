#include "memory/stacks_source.h"

#include "analysis/profile/symbols.h"
#include "analysis/type_name.h"
#include "base/memory.h"
#include "base/sorted.h"
#include "memory/clr/async_calls.h"
#include "memory/clr/gc_heap.h"
#include "memory/clr/locks.h"
#include "memory/clr/methods.h"
#include "memory/clr/stack_walk.h"
#include "memory/code_lines.h"

#include <stdlib.h>

#define UNKNOWN_NAME "(unknown)"
#define TOO_MANY_CALLS "it has too many async calls to count them all"

enum {
    MOST_STEPS = 4000000, /* of all walks of stacks; a frame takes one */
    MOST_LOCKS = 100000,
    MOST_ASYNC_CALLS = 5000000,
    MOST_OUTPUT_BYTES = 128 << 20,
    FRAME_OUTPUT_BYTES = 60, /* besides its name and its file */
    MOST_INNER_EXCEPTIONS = 8,
    MOST_NAME_UNITS = 200,
    MOST_MESSAGE_UNITS = 1000,
    MOST_NAME_BYTES = 1000,

    /* The bytes of an exception's _stackTrace. */
    TRACE_COUNT = 16,
    TRACE_FIRST_ADDRESS = 32,
    TRACE_FIRST_METHOD = 48,
    TRACE_FRAME_BYTES = 32,
};

typedef struct {
    bool is_known, is_async;
    clr_lock_kind lock_kind;
} type_role;

typedef struct {
    uint64_t key;
    uint32_t index;
} indexed;

typedef struct {
    indexed *items;
    size_t count, capacity;
} index_list;

typedef struct {
    clr_runtime *clr;
    pdb_store *pdbs;
    clr_stack_layout layout;
    clr_stack_walker walker;
    clr_lock_reader lock_reader;
    stack_summary *summary;
    bool shows_values, lacks_objects;

    clr_thread_list threads; /* in the order of the summary's */
    index_list by_os_id, by_managed_id;
    type_role *roles; /* by the type's number */
    size_t role_capacity;
    struct {
        clr_lock *items;
        size_t count, capacity;
    } locks;
    clr_async_calls calls;

    interned
        named; /* methods and state machines, each with its address and whether it is a guess */
    uint32_t *frames;
    size_t frame_capacity;
    size_t output_bytes;
    buffer text;
    clr_stack stack;
} source;

static void add_to_index(index_list *list, uint64_t key, size_t index) {
    *(indexed *)ARRAY_PUSH(list) = (indexed){key, (uint32_t)index};
}

static uint32_t look_up(const index_list *list, uint64_t key) {
    size_t below = key ? SORTED_COUNT_UP_TO(list, key) : 0;
    return below && list->items[below - 1].key == key ? list->items[below - 1].index : STACKS_NONE;
}

static buffer *new_text(source *self) {
    buffer_truncate(&self->text, 0);
    return &self->text;
}

static const char *finish_name(source *self) {
    if (self->text.size > MOST_NAME_BYTES)
        buffer_truncate(&self->text, MOST_NAME_BYTES);
    return self->text.size ? self->text.data : UNKNOWN_NAME;
}

static const char *name_type(source *self, const clr_type *type) {
    const char *name = clr_type_name(self->clr, type);
    type_name_add(new_text(self), name ? name : UNKNOWN_NAME, true);
    return finish_name(self);
}

static const char *keep_string(source *self, clr_object string, size_t most) {
    clr_add_string(new_text(self), self->clr, string, most);
    return string.type ? stacks_keep_text(self->summary, buffer_text(&self->text)) : NULL;
}

/* As the runtime's sampler names it, so that both sources read alike. */
static void add_method_name(source *self, uint64_t method_desc) {
    clr_method method = clr_method_at(self->clr, method_desc);
    const char *type = !method.owner ? NULL
                       : method.row  ? clr_type_name(self->clr, method.owner)
                                     : "dynamicClass";
    if (type)
        symbols_add_method_name(&self->text, type, method.name ? method.name : UNKNOWN_NAME);
}

/* Shop.Orders+<LoadAsync>d__3`1[T] is the compiler's class for Shop.Orders.LoadAsync. */
static void add_async_name(source *self, const clr_type *machine) {
    const char *name = clr_type_name(self->clr, machine);
    buffer *out = &self->text;
    if (name)
        symbols_add_method_name(out, name, "");
    const char *text = buffer_text(out);
    const char *close = NULL;
    for (const char *at = text; (at = strstr(at, ">d")) && !close; at++)
        close = strchr("_.<", at[2]) ? at : NULL;
    const char *open = close;
    for (int depth = 1; open && open > text && depth > 0;) {
        open--;
        depth += (*open == '>') - (*open == '<');
    }
    if (!open || *open != '<')
        return;
    memmove(out->data + (open - text), open + 1, (size_t)(close - open - 1));
    buffer_truncate(out, (size_t)(close - text - 1));
}

static bool has_room(source *self) {
    bool has = self->output_bytes + self->summary->texts.bytes < MOST_OUTPUT_BYTES;
    if (!has)
        stacks_set_shortfall(self->summary, "it has too many different stacks to keep them all");
    return has;
}

/* Writing a stack out takes more memory than keeping it. */
static void count_output(source *self, uint32_t stack) {
    for (size_t i = 0, depth = stacks_depth(self->summary, stack); i < depth; i++) {
        stack_frame frame = stacks_frame_at(self->summary, stack, i);
        self->output_bytes += FRAME_OUTPUT_BYTES + strlen(frame.name) +
                              (frame.source.line ? strlen(frame.source.file) : 0);
    }
}

/* An exception may outlive the code that it has passed, whose place another method then takes. */
static source_line find_line(source *self, uint64_t method_desc, uint64_t address) {
    clr_code code = address && self->pdbs ? clr_code_at(self->walker.code, address) : (clr_code){0};
    return code.start && code.method_desc == method_desc
               ? code_line_at(self->clr, self->pdbs, &code, address)
               : (source_line){0};
}

/* `address` is inside the instruction that the frame is at, or 0. */
static uint32_t find_frame(source *self, clr_async_step step, uint64_t address, bool is_guess) {
    const uint64_t key[] = {step.machine ? step.machine->handle : 0, step.method_desc, address,
                            is_guess};
    size_t known = self->named.count;
    uint32_t number = interned_add(&self->named, (span){(const uint8_t *)key, sizeof key});
    if (number < known)
        return self->frames[number];
    new_text(self);
    if (step.machine)
        add_async_name(self, step.machine);
    else
        add_method_name(self, step.method_desc);
    self->frames = array_reserve(self->frames, &self->frame_capacity, known + 1, sizeof(uint32_t));
    return self->frames[number] = stacks_add_frame_at(self->summary, finish_name(self), is_guess,
                                                      find_line(self, step.method_desc, address));
}

static uint32_t keep_stack(source *self, const clr_stack *stack) {
    uint32_t frames[CLR_MAX_STACK_DEPTH];
    for (size_t i = 0; i < stack->count; i++) {
        const clr_frame *frame = &stack->frames[i];
        frames[i] = find_frame(self, (clr_async_step){.method_desc = frame->method_desc},
                               frame->at.ip ? frame->at.ip - !frame->at.is_interrupted : 0,
                               frame->is_guess);
    }
    return stacks_add_stack(self->summary, frames, stack->count);
}

/* From .NET 9 the bytes may be the first item of an array, which keeps their methods loaded. */
static uint32_t read_exception_stack(source *self, clr_object exception) {
    clr_runtime *clr = self->clr;
    clr_object trace = clr_field_object(clr, exception, "_stackTrace");
    if (trace.type && trace.type->item_size > 1)
        trace = clr_object_at(clr, image_u64(clr->space, clr_item_address(clr, trace, 0)));
    uint32_t count = image_u32(clr->space, trace.address + TRACE_COUNT);
    uint32_t room = clr_object_length(clr, trace) / TRACE_FRAME_BYTES;
    clr_stack *stack = &self->stack;
    for (stack->count = 0; stack->count < count && stack->count < room &&
                           stack->count < CLR_MAX_STACK_DEPTH && self->walker.budget;
         stack->count++, self->walker.budget--) {
        uint64_t item = trace.address + stack->count * TRACE_FRAME_BYTES;
        /* The runtime has already moved a return address back into its call. */
        stack->frames[stack->count] = (clr_frame){
            .method_desc = image_u64(clr->space, item + TRACE_FIRST_METHOD),
            .at = {image_u64(clr->space, item + TRACE_FIRST_ADDRESS), .is_interrupted = true}};
    }
    return keep_stack(self, stack);
}

static void read_exceptions(source *self, uint32_t index) {
    clr_runtime *clr = self->clr;
    const clr_thread *thread = &self->threads.items[index];
    bool is_current = image_u64(clr->space, thread->address + self->layout.exception_in_flight);
    clr_object thrown = clr_object_at(clr, thread->last_thrown);
    for (int depth = 0; thrown.type && depth <= MOST_INNER_EXCEPTIONS && has_room(self); depth++) {
        thread_exception found = {index, depth > 0, is_current,
                                  .stack = read_exception_stack(self, thrown)};
        count_output(self, found.stack);
        found.type = stacks_keep_text(self->summary, name_type(self, thrown.type));
        if (self->shows_values)
            found.message =
                keep_string(self, clr_field_object(clr, thrown, "_message"), MOST_MESSAGE_UNITS);
        *(thread_exception *)ARRAY_PUSH(&self->summary->exceptions) = found;
        thrown = clr_field_object(clr, thrown, "_innerException");
    }
}

static void read_thread(source *self, uint32_t index) {
    clr_runtime *clr = self->clr;
    const clr_thread *thread = &self->threads.items[index];
    uint64_t handle = image_u64(clr->space, thread->address + self->layout.managed_object);
    clr_object managed = clr_object_at(clr, image_u64(clr->space, handle));
    if (!has_room(self))
        self->walker.budget = 0;
    clr_walk_stack(&self->walker, thread, &self->stack);
    size_t known_stacks = self->summary->stacks.count;
    stack_thread found = {.os_id = (uint64_t)thread->os_id,
                          .managed_id =
                              image_u32(clr->space, thread->address + self->layout.managed_id),
                          .gap = self->stack.is_unreadable ? STACK_UNREADABLE
                                 : self->stack.is_too_deep ? STACK_TOO_DEEP
                                                           : STACK_WHOLE,
                          .awaited_lock = STACKS_NONE};
    found.name = keep_string(self, clr_field_object(clr, managed, "_name"), MOST_NAME_UNITS);
    found.stack = keep_stack(self, &self->stack);
    if (found.stack >= known_stacks)
        count_output(self, found.stack);
    if (found.gap == STACK_UNREADABLE)
        stacks_set_shortfall(self->summary, "not all of the stacks can be read");
    if (thread->address == clr->finalizer_thread)
        self->summary->finalizer.thread = index;
    add_to_index(&self->by_os_id, found.os_id, index);
    add_to_index(&self->by_managed_id, found.managed_id, index);
    *(stack_thread *)ARRAY_PUSH(&self->summary->threads) = found;
    read_exceptions(self, index);
}

/* Those that have not started, or have ended, have no id. */
static void read_threads(source *self) {
    clr_thread_list *threads = &self->threads;
    *threads = clr_threads(self->clr);
    if (!threads->is_whole)
        stacks_set_shortfall(self->summary, "the list of threads is damaged, so some are missing");
    size_t count = 0;
    for (size_t i = 0; i < threads->count; i++)
        if (threads->items[i].os_id)
            threads->items[count++] = threads->items[i];
    threads->count = count;
    for (uint32_t i = 0; i < count; i++)
        read_thread(self, i);
    SORTED_SORT(&self->by_os_id);
    SORTED_SORT(&self->by_managed_id);
}

static void note_lock(source *self, clr_object object, clr_lock_kind kind) {
    clr_lock lock = clr_read_lock(&self->lock_reader, object, kind);
    if (lock.kind && self->locks.count < MOST_LOCKS)
        *(clr_lock *)ARRAY_PUSH(&self->locks) = lock;
    else if (lock.kind)
        stacks_set_shortfall(self->summary, "it has too many held locks to list them all");
}

static type_role role_of(source *self, const clr_type *type) {
    if (type->number >= self->role_capacity)
        self->roles = array_reserve(self->roles, &self->role_capacity, (size_t)type->number + 1,
                                    sizeof(type_role));
    type_role *role = &self->roles[type->number];
    if (!role->is_known)
        *role = (type_role){true, clr_is_async_type(self->clr, type),
                            clr_lock_kind_of(&self->lock_reader, type)};
    return *role;
}

static bool visit_object(void *context, clr_object object, uint64_t size) {
    source *self = context;
    (void)size;
    if (object.type->kind == TYPE_FREE)
        return true;
    type_role role = role_of(self, object.type);
    note_lock(self, object, LOCK_MONITOR);
    if (role.lock_kind)
        note_lock(self, object, role.lock_kind);
    if (!role.is_async || !clr_async_is_waiting(self->clr, object))
        return true;
    if (self->calls.count < MOST_ASYNC_CALLS)
        ((clr_async_call *)ARRAY_PUSH(&self->calls))->address = object.address;
    else
        stacks_set_shortfall(self->summary, TOO_MANY_CALLS);
    return true;
}

static void walk_heap(source *self) {
    clr_walk_result walk = clr_walk_heap(self->clr, visit_object, self);
    buffer why = {0};
    buffer_add_text(&why, "locks and async methods may be missing: ");
    self->lacks_objects = clr_add_walk_shortfall(&why, self->clr, &walk);
    if (self->lacks_objects)
        stacks_set_shortfall(self->summary, why.data);
    buffer_free(&why);
    if (self->lock_reader.failed_searches)
        stacks_set_shortfall(self->summary,
                             "locks may be missing: the table of sync blocks cannot be found");
}

static void keep_lock(source *self, const clr_lock *lock, index_list *by_key) {
    static const char *const kinds[] = {[LOCK_MONITOR] = "Monitor",
                                        [LOCK_OBJECT] = "Lock",
                                        [LOCK_READER_WRITER] = "ReaderWriterLockSlim"};
    held_lock kept = {.kind = kinds[lock->kind],
                      .type = stacks_keep_text(self->summary, name_type(self, lock->object.type)),
                      .address = lock->object.address,
                      .owner = lock->owner_os_id
                                   ? look_up(&self->by_os_id, lock->owner_os_id)
                                   : look_up(&self->by_managed_id, lock->owner_managed_id),
                      .readers = lock->readers,
                      .waiter_count = lock->waiters};
    /* Where a walk has lost its way, any word may pass for a lock. */
    if (kept.owner == STACKS_NONE && !kept.readers && self->lacks_objects)
        return;
    add_to_index(by_key, lock->key, self->summary->locks.count);
    *(held_lock *)ARRAY_PUSH(&self->summary->locks) = kept;
}

/* Monitors come first, so that a Lock which only serves one of them is left out. */
static void keep_locks(source *self) {
    index_list by_key = {0};
    for (size_t i = 0; i < self->locks.count; i++)
        if (self->locks.items[i].kind == LOCK_MONITOR)
            keep_lock(self, &self->locks.items[i], &by_key);
    SORTED_SORT(&by_key);
    size_t monitors = by_key.count;
    for (size_t i = 0; i < self->locks.count; i++)
        if (self->locks.items[i].kind != LOCK_MONITOR &&
            look_up(&(index_list){by_key.items, monitors, 0}, self->locks.items[i].key) ==
                STACKS_NONE)
            keep_lock(self, &self->locks.items[i], &by_key);
    SORTED_SORT(&by_key);
    for (size_t i = 0; i < self->threads.count; i++) {
        clr_lock_wait wait = clr_awaited_lock(&self->lock_reader, &self->threads.items[i]);
        stack_thread *thread = &self->summary->threads.items[i];
        thread->awaited_lock = look_up(&by_key, wait.key);
        thread->has_timeout = thread->awaited_lock != STACKS_NONE && wait.has_timeout;
    }
    free(by_key.items);
}

static void keep_chain(void *context, const clr_async_chain *chain) {
    source *self = context;
    uint32_t frames[CLR_MAX_ASYNC_DEPTH];
    if (!has_room(self))
        return;
    for (size_t i = 0; i < chain->count; i++)
        frames[i] = find_frame(self, chain->steps[i], 0, false);
    const char *awaited = !chain->awaited ? NULL
                          : role_of(self, chain->awaited).is_async
                              ? "another async method"
                              : name_type(self, chain->awaited);
    uint32_t stack = stacks_add_stack(self->summary, frames, chain->count);
    size_t known = self->summary->chains.count;
    stacks_add_chain(self->summary, stack, awaited);
    if (self->summary->chains.count > known)
        count_output(self, stack);
}

static void count_object(void *context, uint64_t object) {
    (void)object;
    ++*(double *)context;
}

/* In a dump that lacks parts, a queue that reads as empty may be one of them. */
static void count_finalizable(source *self) {
    double count = 0;
    clr_each_finalizable(self->clr, count_object, &count);
    if (count > 0 || !self->lacks_objects)
        self->summary->finalizer.queued = count;
}

static void source_free(source *self) {
    clr_code_map_free(self->walker.code);
    free(self->threads.items);
    free(self->by_os_id.items);
    free(self->by_managed_id.items);
    free(self->roles);
    free(self->locks.items);
    free(self->calls.items);
    free(self->frames);
    interned_free(&self->named);
    buffer_free(&self->text);
}

stack_summary *stacks_source_read(clr_runtime *clr, pdb_store *pdbs, bool shows_values,
                                  error *err) {
    source self = {.clr = clr, .pdbs = pdbs, .shows_values = shows_values};
    if (!clr_stack_layout_find(&self.layout, clr, err))
        return NULL;
    self.walker =
        (clr_stack_walker){clr, &self.layout, clr_code_map_new(clr, &self.layout), MOST_STEPS};
    self.lock_reader = (clr_lock_reader){.clr = clr, .layout = &self.layout};
    stack_summary *summary = self.summary = stack_summary_new("dump");
    summary->has_objects = true;
    read_threads(&self);
    walk_heap(&self);
    keep_locks(&self);
    if (!clr_each_async_chain(clr, self.walker.code, &self.calls, keep_chain, &self))
        stacks_set_shortfall(summary, TOO_MANY_CALLS);
    count_finalizable(&self);
    source_free(&self);
    stack_summary_finish(summary);
    return summary;
}
