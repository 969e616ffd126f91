/* What the kernel says a process uses. Types only, so that pure code may include it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Where a figure comes from, so that only what is wanted is read. */
typedef enum {
    USAGE_PAGES = 1 << 0,  /* statm: rss, rss_anon and virtual_size, at a fraction of the cost */
    USAGE_STATUS = 1 << 1, /* those, the other sizes, and threads */
    USAGE_CGROUP = 1 << 2,
    USAGE_CGROUP_CHARGE = 1 << 3, /* `container`, with the file cache as USAGE_CGROUP last saw it */
    USAGE_CPU = 1 << 4,
    USAGE_THREAD_CPU = 1 << 5,
    USAGE_FDS = 1 << 6,
    USAGE_LIMITS = 1 << 7,  /* `memory`, as far as cgroups go */
    USAGE_MAY_LAG = 1 << 8, /* USAGE_CGROUP is read by cgroup_follow */
} usage_part;

/* How much of a limit is taken. The limit is infinite where there is none. */
typedef struct {
    double used, limit;
} gauge;

static inline double gauge_left(gauge level) {
    return level.limit - level.used;
}

/* Empty when `end` is 0. */
typedef struct {
    uint64_t start, end;
} address_range;

static inline bool address_range_has(address_range range, uint64_t address) {
    return address >= range.start && address < range.end;
}

typedef enum {
    GC_SMALL_OBJECTS,
    GC_LARGE_OBJECTS,
    GC_PINNED_OBJECTS,
    GC_HEAP_COUNT,
} gc_heap_kind;

/* Where the GC gives up, in bytes. */
typedef struct {
    double total;                  /* infinite if it never does */
    double of_heap[GC_HEAP_COUNT]; /* all 0 unless each heap has a limit of its own */
} gc_limit;

/* Sizes are in bytes and CPU in percent of one core. What was not read is NaN. */
typedef struct {
    double rss, rss_anon, rss_file, rss_shmem, swap, virtual_size, data, stack, code;
    double container, limit;
    double cpu, cpu_thread;
    double threads, fds;
    double memory; /* in percent */
} process_usage;

typedef enum {
    MAP_GC_HEAP,
    MAP_CODE, /* jitted code and loader heaps */
    MAP_STACKS,
    MAP_NATIVE, /* all other anonymous memory */
    MAP_FILES,
    MAP_PART_COUNT,
} map_part;

/* Where growth would end. Infinite where nothing is set, and NaN for what could not be read. */
typedef struct {
    double physical_memory;
    double address_space, fds, threads;
    double gc_heap;  /* above 0 only if a setting gives it in bytes */
    double mappings; /* 0 in a recording from before it was kept */
} process_limits;

/* glibc's arenas, in bytes that are resident or swapped out. All 0 if they were not read. */
typedef struct {
    double arenas;
    double in_use, kept; /* the second is free, and not given back to the kernel */
} malloc_usage;

/* Whose the memory is: the bytes of each part that are resident or swapped out. */
typedef struct {
    double bytes[MAP_PART_COUNT];
    /* If not, the GC heap is NaN here and counts as native. */
    bool found_gc_heap;
    process_limits limits;
    malloc_usage malloc; /* which is in the native part */
} memory_map;
