/* Shares the areas of an address space out among their owners. */
#pragma once

#include "analysis/native_summary.h"
#include "memory/native/glibc_malloc.h"

#define NATIVE_MAX_STEPS 4000000 /* for the arenas, and as many again for mapped blocks */

/* `areas` are in order and leave the GC heap out; anonymous memory with no known owner is
 * OWNER_REST. `area_meter` is what their bytes were counted with. With no `reader`, malloc's memory
 * is not told apart. */
void native_share_out(const native_area_list *areas, page_meter area_meter, malloc_reader *reader,
                      native_summary *summary);
