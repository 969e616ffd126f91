/* The heap and the stacks of a dump of a process that still runs. */
#pragma once

#include "analysis/heap/summary.h"
#include "analysis/stacks/summary.h"
#include "proc/process.h"

/* Blocks. `stacks` stays NULL for a release whose stacks cannot be read. It is refused where
 * the memory for it would be the target's. */
bool dump_reading_run(int fd, const process *subject, heap_summary **heap, stack_summary **stacks,
                      error *err);
