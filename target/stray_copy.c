#include "target/stray_copy.h"

#include "base/memory.h"
#include "proc/runtime_files.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* A fork keeps the name of the thread that made it, and the app's own code never runs on this one.
 */
static bool is_copy_of(pid_t parent, pid_t pid) {
    process child;
    process_stat stat;
    char name[32];
    error ignored;
    if (!process_open(&child, pid, &ignored))
        return false;
    bool is_copy = process_read_stat(&child, &stat) && stat.parent == parent &&
                   stat.forked_without_exec &&
                   fields_read_at(child.folder, "comm", name, sizeof name) &&
                   strcmp(name, ".NET EventPipe\n") == 0;
    process_close(&child);
    return is_copy;
}

/* 0 if there is none. */
static pid_t find_copy(pid_t parent, const pid_list *all) {
    for (size_t i = 0; i < all->count; i++)
        if (is_copy_of(parent, all->items[i]))
            return all->items[i];
    return 0;
}

static bool may_have_copies(const target *dumped) {
    runtime_files files;
    if (!dumped->visible || (dumped->runtime.major != 8 && dumped->runtime.major != 9))
        return false;
    runtime_files_read(&dumped->process, &files);
    /* A copy that traces the app is still writing its dump. */
    return !files.folder[0] && process_is_alive(&dumped->process) &&
           !process_tracer(&dumped->process);
}

void stray_copy_end(const target *dumped, error *warning) {
    if (!may_have_copies(dumped))
        return;
    pid_list all = process_list();
    pid_list copies = {0};
    /* If another tool's dump left a copy, ours is a copy of that one. */
    for (pid_t copy = find_copy(dumped->process.pid, &all); copy && copies.count < all.count;
         copy = find_copy(copy, &all))
        *(pid_t *)ARRAY_PUSH(&copies) = copy;
    while (copies.count) {
        pid_t copy = copies.items[--copies.count];
        bool is_ended = kill(copy, SIGKILL) == 0 || errno == ESRCH;
        error_set(
            warning, is_ended ? ERROR_UNSUPPORTED : ERROR_DENIED,
            "on .NET %u, a dump of a single-file app leaves a copy of it running (pid %d); %s",
            dumped->runtime.major, copy,
            is_ended ? "we have ended it"
                     : "end it with 'kill -9', since we may not, and it answers tools in "
                       "the app's place");
    }
    free(copies.items);
    free(all.items);
}
