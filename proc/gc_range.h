/* Finds the address range in which a GC with regions (.NET 7 and later) keeps its whole heap.
 *
 * Its length does not give it away, since an app may reserve more. What does is that the runtime
 * keeps what it has not committed out of core dumps, and that within the range committed memory
 * only ever resumes at the start of a region. */
#pragma once

#include "proc/smaps.h"
#include "proc/usage.h"

/* Adjacent mappings that may all be the GC's. */
typedef struct {
    address_range range; /* from its first region to the end of its last reserve */
    address_range widest_reserve;
    uint64_t last_region;
    bool has_close_regions;
    bool starts_in_doubt; /* its first mapping may have merged with a neighbour below */
    bool may_be_padded;   /* or all of that mapping may be the neighbour's */
    uint64_t first_end;
} gc_candidate;

/* Starts zeroed. */
typedef struct {
    mapping previous;
    gc_candidate run;
    bool in_run, has_segments;
    address_range best;
} gc_search;

bool may_be_gc_memory(const mapping *area);

void gc_search_add(gc_search *search, const mapping *area);
address_range gc_search_finish(gc_search *search);
