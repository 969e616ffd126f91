/* The JIT's map from a method's native code back to its IL. .NET 8 to 11. */
#pragma once

#include "memory/clr/runtime.h"

#define DEBUG_INFO_MAX_BYTES (256 << 10) /* of one method's map */

/* `debug_info` is the address that the method's code header gives. False in a prologue, an epilogue
 * and other code that stands for no IL, and for a map that is damaged or missing. Steps are taken
 * from `budget`; once that is spent, nothing is found. */
bool clr_find_il_offset(clr_runtime *clr, uint64_t debug_info, uint64_t native_offset,
                        uint64_t *budget, uint32_t *il_offset);

/* The same, of the map alone. */
bool debug_info_search(span bounds, int major, uint64_t native_offset, uint32_t *il_offset);
