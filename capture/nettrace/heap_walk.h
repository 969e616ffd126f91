/* Decodes the events of the runtime's heap walk, and feeds a heap_builder. Does no I/O. */
#pragma once

#include "analysis/heap/contents.h"
#include "ipc/wire/nettrace.h"

#include <stdatomic.h>

/* Of Microsoft-Windows-DotNETRuntime. Opening such a session forces the walk. */
#define HEAP_WALK_KEYWORDS 0x1980001
#define HEAP_WALK_LEVEL 5

typedef struct heap_walk heap_walk;

/* Without the graph it only counts by type, in little memory: enough for a diff. */
heap_walk *heap_walk_new(bool keeps_graph);
/* Before the first event. */
void heap_walk_set_room(heap_walk *walk, graph_room room);
void heap_walk_set_store(heap_walk *walk, heap_store store);
/* Accepts NULL. */
void heap_walk_free(heap_walk *walk);

/* Takes any event. Only the first walk in a stream counts. */
void heap_walk_add(heap_walk *walk, const nettrace_event *event, uint32_t pointer_size);
uint64_t heap_walk_objects(const heap_walk *walk);
/* Whether the GC that walked has ended, so that the session can be stopped. */
bool heap_walk_has_ended(const heap_walk *walk);

typedef struct {
    uint64_t lost_events;
    bool saw_end_mark; /* without it, a loss would not show */
} heap_ending;

/* Frees the walk. With the graph this is long work, and `percent`, if given, follows it. */
heap_summary *heap_walk_finish(heap_walk *walk, heap_ending ending, atomic_int *percent);
