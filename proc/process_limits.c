#include "proc/process_limits.h"

#include "base/text.h"
#include "proc/cgroup.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>

/* A stack and its guard page. */
#define MAPPINGS_PER_THREAD 2

double limits_parse_soft(const char *text, const char *name) {
    const char *value = fields_find(text, name);
    return value && text_starts_with(value, "unlimited") ? INFINITY : fields_number(text, name);
}

static double read_number(const char *path, const char *key) {
    char text[128];
    return fields_read_at(AT_FDCWD, path, text, sizeof text) ? fields_number(text, key) : NAN;
}

static double read_gc_heap_limit(const process *target) {
    char *text = process_getenv(target, "DOTNET_GCHeapHardLimit");
    if (!text)
        text = process_getenv(target, "COMPlus_GCHeapHardLimit");
    double bytes = text ? (double)strtoull(text, NULL, 16) : 0;
    free(text);
    return bytes;
}

process_limits limits_read(const process *target) {
    char text[4096];
    fields_read_at(target->folder, "limits", text, sizeof text);
    double threads =
        fmin(read_number("/proc/sys/kernel/threads-max", ""),
             floor(read_number("/proc/sys/vm/max_map_count", "") / MAPPINGS_PER_THREAD));
    threads = fmin(threads, cgroup_task_limit(target));
    if (target->uid != 0)
        threads = fmin(threads, limits_parse_soft(text, "Max processes"));
    return (process_limits){.physical_memory = read_number("/proc/meminfo", "MemTotal:") * 1024,
                            .gc_heap = read_gc_heap_limit(target),
                            .address_space = limits_parse_soft(text, "Max address space"),
                            .fds = limits_parse_soft(text, "Max open files"),
                            .threads = threads};
}
