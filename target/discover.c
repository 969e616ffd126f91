#include "target/discover.h"

#include "base/memory.h"
#include "ipc/locate.h"
#include "proc/runtime_files.h"

#include <stdlib.h>

/* Between fork and exec, a .NET process's child looks just like it. */
static bool is_forked_copy(const dotnet_process *found) {
    process_stat stat;
    return process_read_stat(&found->process, &stat) && stat.forked_without_exec;
}

static bool examine(dotnet_process *found, const char *name) {
    identity_read(&found->process, &found->who);
    if (name && !identity_matches(&found->who, name))
        return false;
    if (locate_has_socket(&found->process))
        return true;
    if (is_forked_copy(found))
        return false;
    runtime_files files;
    runtime_files_read(&found->process, &files);
    /* Of another user's process, the command line may be all that we can see. */
    return files.readable ? files.is_dotnet : strcmp(found->who.invoked_as, "dotnet") == 0;
}

bool discover_one(pid_t pid, const char *name, dotnet_process *found) {
    error ignored;
    if (!process_open(&found->process, pid, &ignored))
        return false;
    bool matches = examine(found, name);
    if (!matches)
        process_close(&found->process);
    return matches;
}

dotnet_process_list discover_processes(const char *name) {
    dotnet_process_list list = {0};
    pid_list pids = process_list();
    for (size_t i = 0; i < pids.count; i++) {
        dotnet_process found;
        if (discover_one(pids.items[i], name, &found))
            *(dotnet_process *)ARRAY_PUSH(&list) = found;
    }
    free(pids.items);
    return list;
}

void discover_free(dotnet_process_list *list) {
    for (size_t i = 0; i < list->count; i++)
        process_close(&list->items[i].process);
    free(list->items);
    *list = (dotnet_process_list){0};
}
