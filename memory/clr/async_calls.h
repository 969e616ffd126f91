/* Async methods that wait at an await, and which awaits which. */
#pragma once

#include "memory/clr/code.h"
#include "memory/clr/objects.h"

#define CLR_MAX_ASYNC_DEPTH 128
#define CLR_MAX_ASYNC_STEPS 30000000

/* One of the two is set, unless the method is unknown. */
typedef struct {
    const clr_type *machine; /* the state machine that the compiler made of the method */
    uint64_t method_desc;    /* from .NET 11, a method that the runtime suspends by itself */
} clr_async_step;

typedef struct {
    clr_async_step steps[CLR_MAX_ASYNC_DEPTH]; /* the innermost first */
    size_t count;
    const clr_type *awaited; /* by the innermost; may be NULL */
} clr_async_chain;

/* A task that holds suspended methods. */
typedef struct {
    uint64_t address;
    uint32_t awaiter; /* its place in the list, plus 1; or 0 */
    bool is_awaiter, is_listed;
} clr_async_call;

typedef struct {
    clr_async_call *items;
    size_t count, capacity;
} clr_async_calls;

bool clr_is_async_type(clr_runtime *clr, const clr_type *type);
/* For an object of such a type: false if it runs, has finished or lies in a pool. */
bool clr_async_is_waiting(clr_runtime *clr, clr_object call);

/* `calls` are those that wait, with only their addresses set. Each innermost one gives a chain.
 * False if it gave up, after CLR_MAX_ASYNC_STEPS of all chains together. */
bool clr_each_async_chain(clr_runtime *clr, clr_code_map *code, clr_async_calls *calls,
                          void (*visit)(void *context, const clr_async_chain *chain),
                          void *context);
