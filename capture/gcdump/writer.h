/* Writes a heap as a .gcdump, in pieces, straight from the builder's graph. Does no I/O. */
#pragma once

#include "analysis/heap/contents.h"
#include "base/error.h"

typedef struct {
    void *context;
    void (*take)(void *context, buffer *piece); /* may empty it */
} gcdump_sink;

/* Fails if the heap is too big for the format, perhaps after some pieces. */
bool gcdump_write(const heap_contents *heap, gcdump_sink sink, error *err);
