/* The start of an ELF core: its header, its segments' and its notes. */
#pragma once

#include "base/buffer.h"
#include "memory/image/core_plan.h"

/* Padded to whole pages, so the first segment's bytes follow at once. The size does not depend on
 * the threads' ids. */
buffer core_headers_make(const process *target, const core_plan *plan,
                         const stopped_threads *threads);
