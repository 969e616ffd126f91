/* A runtime's memory as a source for the heap builder. */
#pragma once

#include "analysis/heap/heap_builder.h"
#include "memory/clr/runtime.h"

typedef enum {
    HEAP_COUNT_ALL,       /* dead objects and free space too, as SOS's dumpheap -stat does */
    HEAP_COUNT_REACHABLE, /* enough for a diff */
    HEAP_WITH_GRAPH,
} heap_extent;

/* What could not be read marks the summary incomplete. `percent` may be NULL. */
heap_summary *heap_from_memory(clr_runtime *clr, heap_extent extent, atomic_int *percent);
/* The same, with a graph that goes into files if it needs more than that room. */
heap_summary *heap_from_memory_within(clr_runtime *clr, heap_extent extent, graph_room room,
                                      atomic_int *percent);
/* The same with HEAP_WITH_GRAPH, and `store` gets the graph before it is analysed. */
heap_summary *heap_from_memory_stored(clr_runtime *clr, graph_room room, heap_store store,
                                      atomic_int *percent);
