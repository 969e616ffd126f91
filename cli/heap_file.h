/* The heap in a file: a snapshot, a .gcdump or a dump. */
#pragma once

#include "cli/dump_input.h"
#include "memory/heap_source.h"

/* Of a nettrace or a .gcdump. `raw`, unless it is NULL, gets the bytes of a nettrace. */
heap_summary *heap_file_read_snapshot(const char *path, bool keeps_graph, heap_store store,
                                      buffer *raw, error *err);
/* Closes the dump. */
heap_summary *heap_file_read_dump(dump_input input, heap_extent extent, heap_store store);
