/* Whose a running process's native memory is. Both calls block, and neither stops the process or
 * makes a page resident in it. */
#pragma once

#include "analysis/native_summary.h"
#include "proc/map_reader.h"

#define MALLOC_USAGE_MAX_STEPS 250000

/* Fails only if smaps cannot be read. Free the summary either way. */
bool native_memory_read(const process *target, unsigned runtime_major, bool reads_memory,
                        native_summary *summary, error *err);

/* The arenas alone, for a memory map. It has no arenas unless all were read to their ends. */
malloc_usage native_memory_read_malloc(const process *target, const atomic_bool *is_cancelled);
