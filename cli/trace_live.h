/* The part of trace that deals with a process. */
#pragma once

#include "capture/nettrace/profile_decoder.h"
#include "cli/options.h"

typedef struct {
    profile *found;    /* the caller's; NULL if the trace failed */
    char subject[300]; /* "Shop (pid 42)" */
    int code;          /* the exit code so far; what there was to say has been said */
} live_trace;

/* Traces the target for --duration or until a signal. If it `is_raw`, the stream goes where -o
 * says. `wanted.kind` is PROFILE_ANY for --providers alone. */
live_trace trace_live(const options *chosen, profile_options wanted, bool is_raw);
