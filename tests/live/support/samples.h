/* The values in the CSV that `collect` writes. */
#pragma once

#include <stddef.h>

#include "support/child.h"

/* A row's provider and counter name, as two arguments. */
#define HEAP "clrwatch", "heap (B)"
#define RSS "clrwatch", "rss (B)"
#define GC_HEAP_SIZE "System.Runtime", "GC Heap Size (MB)"
#define BEAT "Test-Beacon", "Beat"

typedef struct {
    size_t count;
    double *values;
    double last;
    double sum;
    const char *type; /* Metric or Rate; "" with no rows */
} samples;

/* The file may still be growing. */
samples samples_in(const char *path, const char *provider, const char *name);

/* Waits until `collector` has added `count` more of them to the file, and returns all. */
samples await_samples(child *collector, const char *path, const char *provider, const char *name,
                      size_t count);

/* Checks the header, and that every row is whole and well formed. */
void check_counter_csv(const char *text);
