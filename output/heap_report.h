/* A heap snapshot's summary as text, JSON or CSV. Does no I/O. */
#pragma once

#include "analysis/heap/summary.h"

#define HEAP_DEFAULT_TYPES 20
#define HEAP_DEFAULT_PATHS 5
#define HEAP_MOST_PATHS 1000

typedef struct {
    const heap_summary *summary;
    size_t top;           /* of types, or with `why` of paths; 0 for the format's default */
    const heap_type *why; /* may be NULL */
    bool full_paths;      /* text folds nothing, and leaves no plumbing out */
} heap_report;

void heap_add_text(buffer *out, const heap_report *content);
void heap_add_json(buffer *out, const heap_report *content);
void heap_add_csv(buffer *out, const heap_report *content);
