/* Finds .NET processes as they come, at little cost for those that it has looked at before. Looks
 * at /proc only, and may block. */
#pragma once

#include "target/discover.h"

typedef struct process_cache_entry process_cache_entry;

/* Zero knows of no process. */
typedef struct {
    process_cache_entry *by_pid;
    uint64_t round;
} process_cache;

/* Call it about once a second. Gives those that it has not given before; `name` may be NULL. */
dotnet_process_list process_cache_poll(process_cache *known, const char *name);

/* The next round takes this pid for a new one. */
void process_cache_forget(process_cache *known, pid_t pid);

void process_cache_free(process_cache *known);
