/* The state of glibc's malloc in an image. It is not exported, so it is found by its shape.
 * Nothing that is read is trusted, and a running process may change it meanwhile. */
#pragma once

#include "memory/image/image.h"

#include <stdatomic.h>

#define MALLOC_MAX_ARENAS 4096
#define MALLOC_MAX_HEAPS 16384 /* of an arena, which is 1 TiB */

typedef struct {
    uint64_t start, end;
} extent;

typedef struct {
    extent *items;
    size_t count, capacity;
} extent_list;

/* Says how many bytes of a range cost memory. */
typedef struct {
    uint64_t (*held)(void *context, uint64_t start, uint64_t end);
    void *context;
} page_meter;

typedef struct {
    image *space;
    page_meter meter;
    uint64_t steps_left;             /* one for each heap, chunk or page that is looked at */
    const atomic_bool *is_cancelled; /* may be NULL */
} malloc_reader;

/* From best to worst. */
typedef enum {
    MALLOC_READ,
    MALLOC_CHANGING,   /* every list was followed to its end, but not all at one moment */
    MALLOC_BROKEN,     /* some list could not be, so that free space is too low */
    MALLOC_OVER_LIMIT, /* the steps ran out, with the same effect */
    MALLOC_NOT_FOUND,  /* glibc is there, and no arena of it; from here on there are no figures */
    MALLOC_NO_GLIBC,
} malloc_outcome;

typedef struct {
    malloc_outcome outcome;
    const char *other_allocator; /* "musl", "jemalloc"...; else NULL */
    size_t arena_count;
    uint64_t size, free; /* resident or not: `arena` and `fordblks` of mallinfo2 */
    uint64_t held, kept; /* the parts of those two that the meter counts */
    extent_list heaps;   /* in order; the caller frees `items` */
} malloc_arenas;

malloc_arenas malloc_read_arenas(malloc_reader *reader);

/* Adds the blocks that malloc has mapped one by one in a stretch of anonymous memory. False if the
 * steps ran out. */
bool malloc_find_mapped(malloc_reader *reader, extent stretch, extent_list *blocks);
