/* Words for a collection, short enough for a table. */
#pragma once

#include "base/format.h"

const char *gc_reason_text(uint32_t reason);
short_text gc_pause_text(int64_t pause_ns);
