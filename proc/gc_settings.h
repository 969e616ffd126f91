/* The settings that limit a process's GC, from its environment and its runtimeconfig.json. */
#pragma once

#include "proc/process.h"
#include "proc/usage.h"

/* Those of the three heaps are in the order of gc_heap_kind. .NET Core 3.1 has only the first two.
 */
typedef enum {
    GC_LIMIT,
    GC_LIMIT_PERCENT,
    GC_SOH_LIMIT,
    GC_LOH_LIMIT,
    GC_POH_LIMIT,
    GC_SOH_PERCENT,
    GC_LOH_PERCENT,
    GC_POH_PERCENT,
    GC_PHYSICAL_MEMORY,
    GC_REGION_RANGE,
    GC_SETTING_COUNT,
} gc_setting;

typedef struct {
    double values[GC_SETTING_COUNT]; /* 0 where there is none */
    bool has_file;                   /* a single-file app carries it inside */
} gc_settings;

/* The environment wins over the file, as it does for the runtime. A major version of 0 is an
 * unknown one. Blocks. */
gc_settings gc_settings_read(const process *target, unsigned runtime_major);

/* Takes what the text of a runtimeconfig.json sets, and spoils that text. */
void gc_settings_parse(gc_settings *settings, char *json);

/* What the GC makes of them. `cgroup_limit` is the one that it sees, or infinite. */
gc_limit gc_settings_limit(const gc_settings *settings, double cgroup_limit, double physical);
