/* Stores a heap's graph as a .gcdump in a file that is open, while that heap is analysed. */
#pragma once

#include "analysis/heap/contents.h"
#include "base/error.h"

/* Set `fd`, and read the rest once the analysis has returned. */
typedef struct {
    int fd;
    uint64_t bytes; /* that were written */
    error failure;  /* with a code, the file is of no use */
} stored_graph;

/* For heap_from_memory_stored, or any other builder. `file` must outlive the analysis. */
heap_store stored_graph_store(stored_graph *file);
