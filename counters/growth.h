/* The heap's growth since the baseline as JSON, for events and for a snapshot's notes. */
#pragma once

#include "base/buffer.h"
#include "counters/stream.h"

/* The members "complete" and, where they apply, "reason" and "growth". */
void growth_add_json_members(buffer *out, const char *shortfall, const heap_growth *growth);
