/* Native memory by owner. `top` is how many mappings and names of shared memory to list, or 0. */
#pragma once

#include "analysis/native_summary.h"

void native_add_text(buffer *out, const native_summary *summary, size_t top);
void native_add_json(buffer *out, const native_summary *summary, size_t top);
