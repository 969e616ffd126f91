/* Finds the duplicates among a runtime's reachable strings, and what holds them. */
#pragma once

#include "analysis/inspect/duplicates.h"
#include "memory/clr/runtime.h"

#include <stdatomic.h>

#define STRINGS_MAX_LISTED 100000
#define STRINGS_TABLE_BITS 22 /* 64 MB, and as much for a filter */

/* More different texts than fit a table of 2^table_bits take more passes, and no more memory.
 * `percent` may be NULL. */
duplicate_list strings_from_memory(clr_runtime *clr, size_t most, unsigned table_bits,
                                   atomic_int *percent);
