/* What a runtime is asked to send for a trace. Does no I/O. */
#pragma once

#include "capture/nettrace/profile_decoder.h"
#include "ipc/wire/providers.h"

#define TRACE_DEFAULT_S 10

typedef struct {
    provider_list providers;
    bool has_stacks; /* and so needs the rundown, which names them */
} trace_plan;

/* `more` is what --providers says, or NULL; with it, `kind` may be PROFILE_ANY. Errors are
 * ERROR_USAGE. Free the plan either way. */
bool trace_plan_make(trace_plan *plan, profile_kind kind, const char *more, error *err);
void trace_plan_free(trace_plan *plan);

/* Borrows from the plan. */
trace_config trace_plan_config(const trace_plan *plan, uint32_t buffer_mb);
