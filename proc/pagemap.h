/* /proc/PID/pagemap: one entry for each page of a process. */
#pragma once

#include <stdint.h>

#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define PAGE_IS_SWAPPED (UINT64_C(1) << 62)
#define PAGE_IS_FILES (UINT64_C(1) << 61) /* or is shared memory */
#define PAGE_IS_EXCLUSIVE (UINT64_C(1) << 56)
