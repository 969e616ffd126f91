/* What a run has come to, over all its processes. */
#pragma once

#include "capture/job.h"
#include "triggers/triggers.h"

/* Zero is a run in which nothing has happened. */
typedef struct {
    bool gate_fired, missed_capture;
    const trigger_config *rules; /* may be NULL */
    bool had_value[RULES_MAX_COUNT];
    error failure;
    bool said_failure;
    int command_code;
    capture_phrase left_behind; /* if we left now, without waiting */
} run_outcome;
