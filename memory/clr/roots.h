/* What the GC starts from, and the references that lie in no object. */
#pragma once

#include "memory/clr/types.h"

typedef enum {
    CLR_ROOT_STATIC,
    CLR_ROOT_HANDLE,
    CLR_ROOT_PINNED,
    CLR_ROOT_FINALIZER,
    CLR_ROOT_RUNTIME,
    CLR_ROOT_STACK,      /* it may point into an object */
    CLR_ROOT_STACK_WORD, /* the same, or it may be stale, or be no pointer at all */
} clr_root_kind;

typedef struct {
    uint64_t address;
    clr_root_kind kind;
    const clr_field *field; /* of a static */
} clr_root;

typedef struct {
    void *context;
    void (*on_root)(void *context, clr_root root);
    /* A dependent handle, which keeps its value for as long as its key lives. */
    void (*on_dependent)(void *context, uint64_t key, uint64_t value);
} clr_root_visitor;

/* Statics come first, and stacks last. False if the image lacks the handles or a thread's stack. */
bool clr_each_root(clr_runtime *clr, const clr_root_visitor *visitor);
