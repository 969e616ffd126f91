/* Answers `inspect` from a runtime's memory. */
#pragma once

#include "analysis/inspect/inspection.h"
#include "memory/clr/runtime.h"

#include <stdatomic.h>

#define INSPECT_DEFAULT_DEPTH 1
#define INSPECT_DEFAULT_INSTANCES 3
#define INSPECT_DEFAULT_ITEMS 5
#define INSPECT_MAX_INSTANCES 100000

typedef struct {
    const char *what;
    int depth;
    size_t top; /* instances, and items of a collection; 0 for the defaults */
    bool uses;
    atomic_int *percent; /* follows the search for instances; may be NULL */
} inspect_request;

/* Whether `what` can be parsed, and suits the request. Errors are ERROR_USAGE. */
bool inspect_check(const inspect_request *request, error *err);
/* NULL if `what` names nothing. The result does not borrow from the runtime. */
inspection *inspect_memory(clr_runtime *clr, const inspect_request *request, error *err);
