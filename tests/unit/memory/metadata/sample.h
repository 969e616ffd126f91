/* A small module's metadata, written by hand. */
#pragma once

#include "memory/metadata/tables.h"

enum {
    SAMPLE_CACHE = 2, /* Shop.Cache`1, with the fields Items and Hits, and the method Add */
    SAMPLE_ENTRY,     /* nested in it, with the constant Limit and a FlagsAttribute */
    SAMPLE_ODD,       /* Odd,Name */
};

typedef struct {
    bool is_uncompressed; /* #-, with unsorted tables, and the fields in reverse */
    bool has_wide_heaps;
    bool has_nesting_cycle;
} sample_options;

/* The caller frees it. */
buffer sample_metadata(sample_options options);
