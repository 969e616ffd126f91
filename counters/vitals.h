/* The vitals: figures with the same name and unit on every runtime. */
#pragma once

#include "proc/usage.h"

#include <stdbool.h>
#include <stdint.h>

#define VITALS_PROVIDER "clrwatch"

/* This order is that of csv-wide's columns: a new vital goes last. */
typedef enum {
    VITAL_HEAP,
    VITAL_HEAP_BEFORE,
    VITAL_HEAP_AFTER,
    VITAL_HEAP_LIVE,
    VITAL_HEAP_COMMITTED,
    VITAL_GEN0,
    VITAL_GEN1,
    VITAL_GEN2,
    VITAL_LOH,
    VITAL_POH,
    VITAL_ALLOC,
    VITAL_GC_PAUSE,
    VITAL_GC_GEN0,
    VITAL_GC_GEN1,
    VITAL_GC_GEN2,
    VITAL_EXCEPTIONS,
    VITAL_CONTENTIONS,
    VITAL_ASSEMBLIES,
    VITAL_THREADPOOL_THREADS,
    VITAL_THREADPOOL_QUEUE,
    VITAL_RSS,
    VITAL_RSS_ANON,
    VITAL_RSS_FILE,
    VITAL_RSS_SHMEM,
    VITAL_SWAP,
    VITAL_VIRTUAL,
    VITAL_DATA,
    VITAL_STACK,
    VITAL_CODE,
    VITAL_USED,
    VITAL_PRIVATE,
    VITAL_SHARED,
    VITAL_CONTAINER,
    VITAL_LIMIT,
    VITAL_CPU,
    VITAL_CPU_THREAD,
    VITAL_THREADS,
    VITAL_FDS,
    VITAL_HEAP_LIMIT,
    VITAL_MEMORY,
    VITAL_MAPPINGS,
    VITAL_COUNT,
    VITAL_NONE = VITAL_COUNT,
} vital_id;

typedef enum {
    FROM_KERNEL,
    FROM_COUNTERS,
    FROM_GC_EVENTS, /* and the counters, whose tick they follow */
} vital_source;

typedef struct {
    const char *name;
    const char *unit;
    vital_source source;
    unsigned usage_parts; /* what the kernel's vitals need read */
    const char *help;
} vital_info;

extern const vital_info vitals[VITAL_COUNT];

/* A set of vitals, one bit each. */
typedef uint64_t vital_set;

#define VITAL_BIT(id) ((vital_set)1 << (id))
#define ALL_VITALS (VITAL_BIT(VITAL_COUNT) - 1)

/* In any letter case; VITAL_NONE if there is no such vital. */
vital_id vital_find(const char *name);
const char *vital_nearest_name(const char *name);
bool vital_is_size(vital_id id);

/* Marks every one absent. */
void vitals_clear(double values[VITAL_COUNT]);

vital_set vitals_from(vital_source source);
/* Adds the vitals that those are worked out from. */
vital_set vitals_with_inputs(vital_set wanted);
unsigned vitals_usage_parts(vital_set wanted);

/* One of the kernel's vitals; NaN when `usage` lacks it. */
double vital_from_usage(vital_id id, const process_usage *usage);
