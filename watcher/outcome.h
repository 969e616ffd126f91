/* What a run has come to, over all its processes. */
#pragma once

#include "triggers/triggers.h"

/* Zero is a run in which nothing has happened. */
typedef struct {
    bool gate_fired, missed_capture;
    bool had_value[RULES_MAX_COUNT];
    error failure; /* still to be said */
    int command_code;
    const char *left_behind; /* by leaving without waiting; may be NULL */
} run_outcome;
