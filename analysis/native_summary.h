/* A process's memory outside the GC heap, by owner. docs/native-memory.md describes the owners. */
#pragma once

#include "base/buffer.h"

#define NATIVE_LARGE_MAPPING 1000000
#define NATIVE_MAX_LISTED 100
#define NATIVE_MAX_NAME 255

typedef enum {
    OWNER_ARENAS_IN_USE,
    OWNER_ARENAS_KEPT,
    OWNER_MALLOC_MAPPED,
    OWNER_LARGE_MAPPINGS,
    OWNER_SHARED,
    OWNER_CODE,
    OWNER_STACKS,
    OWNER_FILES,
    OWNER_REST,
    OWNER_COUNT,
} native_owner;

typedef struct {
    uint64_t start, end;
    uint64_t bytes; /* that cost memory */
    native_owner owner;
    char *name; /* the target's text, or NULL; the list owns it */
} native_area;

typedef struct {
    native_area *items;
    size_t count, capacity;
} native_area_list;

/* Zero is empty. */
typedef struct {
    bool is_of_dump;
    uint64_t gc_heap;            /* which is no part of the rest */
    uint64_t bytes[OWNER_COUNT]; /* malloc's three are 0 while `arena_count` is */
    const char *allocator;       /* NULL if it is not known */
    size_t arena_count, mapped_count;
    uint64_t arena_size, arena_free, mapped_size; /* resident or not, as mallinfo2 has them */
    bool is_approximate;                          /* arenas changed while they were read */
    native_area_list mappings, shared;            /* the largest first */
    buffer missing;                               /* sentences on what could not be told */
} native_summary;

/* By the name of a shared mapping. */
bool native_is_shared_memory(const char *name);

uint64_t native_total(const native_summary *summary);
/* Whether that is large enough, in bytes and as a share, to be worth advice. */
bool native_is_mostly_kept(const native_summary *summary);
bool native_is_mostly_in_use(const native_summary *summary);

void native_note_missing(native_summary *summary, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Keeps the first `count` areas. With 0 it frees the list. */
void native_areas_cut(native_area_list *areas, size_t count);
void native_summary_free(native_summary *summary);
