/* The .NET processes in sight. Looks at /proc only: it connects to none of them. */
#pragma once

#include "proc/identity.h"

typedef struct {
    process process;
    identity who;
} dotnet_process;

typedef struct {
    dotnet_process *items;
    size_t count, capacity;
} dotnet_process_list;

/* `name` may be NULL. If it is one, `found->process` is open. */
bool discover_one(pid_t pid, const char *name, dotnet_process *found);

/* All of them, or those that answer to `name`; in order of pid. */
dotnet_process_list discover_processes(const char *name);
void discover_free(dotnet_process_list *list);
