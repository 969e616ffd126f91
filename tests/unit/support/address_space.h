/* Writes the smaps of a made-up process, from the bottom up, and keeps count of whose each byte
 * is. */
#pragma once

#include "base/buffer.h"
#include "proc/map_tally.h"

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

typedef struct {
    buffer text;
    uint64_t at; /* where the next mapping starts */
    double planted[MAP_PART_COUNT];
    bool old_kernel; /* which does not mark stacks */
} address_space;

/* Such that `below` bytes of mappings end on a 64 MiB boundary. */
address_space space_new(uint64_t below);

void space_add(address_space *space, map_part part, uint64_t size, uint64_t resident,
               const char *access, const char *flags, const char *name);

/* Anonymous, writable and all resident. */
void space_used(address_space *space, map_part part, uint64_t size);
void space_runtime_reserve(address_space *space, uint64_t size);
void space_app_reserve(address_space *space, uint64_t size);
void space_arena(address_space *space, uint64_t used);
void space_stack(address_space *space, uint64_t size, uint64_t resident);

/* The GC's range. Its first region has merged with `malloc_below` bytes, which come first. */
void space_gc_range(address_space *space, uint64_t length, uint64_t heap, uint64_t malloc_below);

/* The GC's side tables for such a range, which take up space_gc_tables_size. */
void space_gc_tables(address_space *space, uint64_t length, uint64_t heap);
uint64_t space_gc_tables_size(uint64_t length);

/* Takes as many passes as `layout` needs, and frees the text. */
memory_map space_map(address_space *space, gc_layout *layout);
