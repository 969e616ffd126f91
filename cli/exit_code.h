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

/* A gate that never had a value becomes the outcome's failure. */
int exit_code_of_run(run_outcome *outcome, bool output_failed);
