#include "memory/clr/async_calls.h"

#include "base/memory.h"
#include "base/sorted.h"
#include "base/text.h"

#define SERVICES "System.Runtime.CompilerServices."

enum {
    TASK_HAS_FINISHED = 0x1600000,
    MOST_LINKS = 12,     /* between a call and the one that awaits it */
    RESUME_ADDRESS = 8,  /* in a continuation's ResumeInfo */
    SOURCE_ARGUMENT = 8, /* in a ManualResetValueTaskSourceCore, after its callback */
};

/* Where a state machine's fields start: it is a struct in its box, or in a debug build a class. */
typedef struct {
    const clr_type *type;
    uint64_t fields;
} state_machine;

bool clr_is_async_type(clr_runtime *clr, const clr_type *type) {
    return clr_type_is(clr, type, SERVICES "AsyncTaskMethodBuilder`1+AsyncStateMachineBox`1") ||
           clr_type_is(clr, type,
                       SERVICES "PoolingAsyncValueTaskMethodBuilder`1+StateMachineBox`1") ||
           clr_type_is(clr, type, SERVICES "AsyncHelpers+RuntimeAsyncTask`1");
}

static state_machine find_machine(clr_runtime *clr, clr_object call) {
    clr_object boxed = clr_field_object(clr, call, "StateMachine");
    uint64_t inside = clr_field_address(clr, call, "StateMachine");
    if (boxed.type)
        return (state_machine){boxed.type, boxed.address + 8};
    const clr_type *type = inside ? clr_type_argument(clr, call.type, 1) : NULL;
    return (state_machine){type && type->kind == TYPE_STRUCT ? type : NULL, inside};
}

static uint64_t machine_field(clr_runtime *clr, state_machine machine, const char *name) {
    const clr_field *field = clr_find_field(clr, machine.type, name);
    return field ? machine.fields + field->offset : 0;
}

static clr_object object_in(clr_runtime *clr, uint64_t slot) {
    return clr_object_at(clr, image_u64(clr->space, slot));
}

/* The innermost continuation of a task whose methods the runtime suspends by itself. */
static clr_object first_continuation(clr_runtime *clr, clr_object call) {
    return clr_field_object(clr, call, "m_stateObject");
}

bool clr_async_is_waiting(clr_runtime *clr, clr_object call) {
    if (clr_field_integer(clr, call, "m_stateFlags", 0) & TASK_HAS_FINISHED)
        return false;
    if (!clr_field_address(clr, call, "StateMachine"))
        return clr_field_address(clr, first_continuation(clr, call), "ResumeInfo") != 0;
    uint64_t pooled_source = clr_field_address(clr, call, "_valueTaskSource");
    uint64_t state = machine_field(clr, find_machine(clr, call), "<>1__state");
    return state && (int32_t)image_u32(clr->space, state) >= 0 &&
           (!pooled_source || image_u64(clr->space, pooled_source));
}

/* Of a task, of what stands between two tasks, or of a pooled or iterating method. */
static clr_object next_link(clr_runtime *clr, clr_object link) {
    static const char *const fields[] = {
        "m_continuationObject", "_target", "_continuation", "m_action", "m_task",
        "RuntimeAsyncTask"};
    uint64_t source = clr_field_address(clr, link, "_valueTaskSource");
    if (!source)
        source = machine_field(clr, find_machine(clr, link), "<>v__promiseOfValueOrEnd");
    if (source)
        return object_in(clr, source + SOURCE_ARGUMENT);
    for (size_t i = 0; i < ARRAY_LEN(fields); i++)
        if (clr_field_address(clr, link, fields[i]))
            return clr_field_object(clr, link, fields[i]);
    /* Of a task's several continuations, the first is followed. */
    return object_in(clr, clr_item_address(clr, clr_field_object(clr, link, "_items"), 0));
}

static uint32_t find_awaiter(clr_runtime *clr, const clr_async_calls *calls, uint64_t address) {
    clr_object link = clr_object_at(clr, address);
    for (int i = 0; i < MOST_LINKS && (link = next_link(clr, link)).type; i++) {
        size_t below = SORTED_COUNT_UP_TO(calls, link.address);
        if (below && calls->items[below - 1].address == link.address)
            return (uint32_t)below;
    }
    return 0;
}

/* The compiler clears an awaiter when it resumes, and the framework's begin with their task. */
static const clr_type *find_awaited(clr_runtime *clr, state_machine machine) {
    clr_fields fields = machine.type ? clr_type_fields(clr, machine.type) : (clr_fields){0};
    const clr_type *awaited = NULL;
    for (size_t i = 0; i < fields.count && !awaited; i++)
        if (text_starts_with(fields.items[i].name, "<>u__"))
            awaited = object_in(clr, machine.fields + fields.items[i].offset).type;
    return awaited;
}

typedef struct {
    clr_runtime *clr;
    clr_code_map *code;
    uint64_t steps;
    clr_async_chain chain;
} chain_reader;

static void add_continuations(chain_reader *reader, clr_object step) {
    clr_runtime *clr = reader->clr;
    clr_async_chain *chain = &reader->chain;
    if (!chain->count && !(chain->awaited = clr_field_object(clr, step, "Source").type))
        chain->awaited = clr_field_object(clr, step, "Task").type;
    for (int i = 0; step.type && i < CLR_MAX_ASYNC_DEPTH && chain->count < CLR_MAX_ASYNC_DEPTH;
         i++, reader->steps++, step = clr_field_object(clr, step, "Next")) {
        uint64_t pointer = (uint64_t)clr_field_integer(clr, step, "ResumeInfo", 0) + RESUME_ADDRESS;
        uint64_t address = 0;
        /* The runtime's own continuations, between those of methods, have no address. */
        if (!image_read(clr->space, pointer, &address, sizeof address) || address)
            chain->steps[chain->count++] = (clr_async_step){
                .method_desc = clr_code_pointed_at(reader->code, pointer).method_desc};
    }
}

static void add_call(chain_reader *reader, clr_object call) {
    clr_async_chain *chain = &reader->chain;
    state_machine machine = find_machine(reader->clr, call);
    if (!machine.type) {
        add_continuations(reader, first_continuation(reader->clr, call));
        return;
    }
    chain->awaited = chain->count ? chain->awaited : find_awaited(reader->clr, machine);
    chain->steps[chain->count++] = (clr_async_step){.machine = machine.type};
}

static void read_chain(chain_reader *reader, clr_async_calls *calls, size_t first) {
    reader->chain.count = 0;
    reader->chain.awaited = NULL;
    size_t at = first + 1;
    for (int i = 0; at && i < CLR_MAX_ASYNC_DEPTH && reader->chain.count < CLR_MAX_ASYNC_DEPTH;
         i++, reader->steps++) {
        clr_async_call *call = &calls->items[at - 1];
        call->is_listed = true;
        add_call(reader, clr_object_at(reader->clr, call->address));
        at = call->awaiter == first + 1 ? 0 : call->awaiter;
    }
}

bool clr_each_async_chain(clr_runtime *clr, clr_code_map *code, clr_async_calls *calls,
                          void (*visit)(void *context, const clr_async_chain *chain),
                          void *context) {
    SORTED_SORT(calls);
    for (size_t i = 0; i < calls->count; i++)
        if ((calls->items[i].awaiter = find_awaiter(clr, calls, calls->items[i].address)))
            calls->items[calls->items[i].awaiter - 1].is_awaiter = true;
    /* What the first pass leaves are circles, and the outer parts of chains that are too long. */
    chain_reader reader = {.clr = clr, .code = code};
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < calls->count; i++) {
            if (pass ? calls->items[i].is_listed : calls->items[i].is_awaiter)
                continue;
            if (reader.steps >= CLR_MAX_ASYNC_STEPS)
                return false;
            read_chain(&reader, calls, i);
            if (reader.chain.count)
                visit(context, &reader.chain);
        }
    }
    return true;
}
