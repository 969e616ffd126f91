/* Which fields, statics and roots hold most of a heap. */
#pragma once

#include "analysis/heap/summary.h"

/* Sets the summary's holders, once its steps are measured and its types sorted. */
void holders_find(heap_summary *summary);
