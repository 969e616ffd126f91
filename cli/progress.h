/* Long work on a file, with a line that says how far it has come. */
#pragma once

#include <stdatomic.h>

/* Runs `work` on a thread, and returns when it has. It may print nothing itself. */
void run_with_progress(const char *activity, void (*work)(void *context, atomic_int *percent),
                       void *context);
