/* Finds .NET processes as they come, at little cost for those that it has looked at before. Looks
 * at /proc only, and may block. */
#pragma once

#include "ipc/discover.h"

typedef struct census_entry census_entry;

/* Zero knows of no process. */
typedef struct {
    census_entry *by_pid;
    uint64_t round;
} census;

/* Call it about once a second. Gives those that it has not given before; `name` may be NULL. */
dotnet_process_list census_take(census *known, const char *name);

/* The next round takes this pid for a new one. */
void census_forget(census *known, pid_t pid);

void census_free(census *known);
