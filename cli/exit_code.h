/* The exit codes, and which one an error or a whole run leads to. */
#pragma once

#include "watcher/outcome.h"

enum {
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_NO_TARGET = 3,
    EXIT_NO_CAPTURE = 4,
    EXIT_GATE_FIRED = 5,
};

int exit_code_of_error(const error *err);
int exit_code_of_run(run_outcome *outcome, const trigger_config *rules, bool output_failed);
