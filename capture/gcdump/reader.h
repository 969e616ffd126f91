/* A .gcdump, ours or dotnet-gcdump's, as a source for the heap builder. Does no I/O. */
#pragma once

#include "analysis/heap/heap_builder.h"
#include "base/error.h"

typedef struct {
    bool keeps_graph;
    graph_room room;
    heap_store store;
} gcdump_wishes;

/* Returns a builder that is ready to finish and no longer needs `file`, or NULL if that is
 * damaged. */
heap_builder *gcdump_read(span file, gcdump_wishes wishes, error *err);
