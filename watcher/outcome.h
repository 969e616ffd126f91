/* What a run has come to, over all its processes, and the exit code for that. */
#pragma once

#include "triggers/triggers.h"

#define EXIT_GATE_FIRED 5

/* Zero is a run in which nothing has happened. */
typedef struct {
    bool gate_fired, missed_capture;
    bool had_value[RULES_MAX_COUNT];
    error failure; /* still to be said */
    int command_code;
} run_outcome;

/* A gate that never had a value becomes the `failure`. `output_failed` ranks as any other. */
int outcome_exit_code(run_outcome *sum, const trigger_config *rules, bool output_failed);
