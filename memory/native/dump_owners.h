/* Whose the memory in a dump is. A dump says neither what was resident nor how it was mapped. */
#pragma once

#include "analysis/native_summary.h"
#include "memory/clr/runtime.h"

/* With no `clr`, the GC heap is not told apart. */
native_summary native_from_dump(image *space, clr_runtime *clr);
