/* What grew since the baseline, as both the events and the notes beside a snapshot give it. */
#pragma once

#include "base/buffer.h"
#include "counters/stream.h"

/* The members "complete" and, where they apply, "reason" and "growth". */
void growth_add_json_members(buffer *out, const char *shortfall, const heap_growth *growth);
