#include "target/lookup.h"

#include "base/file.h"
#include "ipc/locate.h"
#include "ipc/unix_socket.h"
#include "proc/runtime_files.h"
#include "target/discover.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

enum {
    MAX_LISTED = 10
};

bool lookup_pid(pid_t pid, process *found, error *err) {
    if (process_open(found, pid, err))
        return true;
    if (process_is_gone(pid))
        locate_explain_gone(pid, err);
    return false;
}

static void list_matches(const dotnet_process_list *matches, const char *name, error *err) {
    buffer list = {0};
    for (size_t i = 0; i < matches->count && i < MAX_LISTED; i++)
        buffer_printf(&list, "%s%d (%.70s)", i ? ", " : "", matches->items[i].process.pid,
                      matches->items[i].who.command);
    error_set(err, ERROR_NOT_FOUND, "%zu processes are called '%s': %s%s", matches->count, name,
              buffer_text(&list), matches->count > MAX_LISTED ? ", ..." : "");
    error_set_remedy(err, "choose one with -p PID");
    buffer_free(&list);
}

lookup_result lookup_name(const char *name, bool newest, process *found, error *err) {
    dotnet_process_list matches = discover_processes(name);
    lookup_result result = matches.count == 0             ? LOOKUP_NONE
                           : matches.count == 1 || newest ? LOOKUP_ONE
                                                          : LOOKUP_SEVERAL;
    if (result == LOOKUP_NONE) {
        error_set(err, ERROR_NOT_FOUND, "no process called '%s' runs .NET", name);
        error_set_remedy(err, "'clrwatch ps' lists those that do, and --wait waits for it");
    } else if (result == LOOKUP_SEVERAL) {
        list_matches(&matches, name, err);
    } else {
        process *chosen = &matches.items[0].process;
        for (size_t i = 1; i < matches.count; i++)
            if (matches.items[i].process.start_ticks > chosen->start_ticks)
                chosen = &matches.items[i].process;
        *found = *chosen;
        chosen->folder = -1;
    }
    discover_free(&matches);
    return result;
}

static bool is_settled_runtime(const process *candidate) {
    runtime_files files;
    runtime_files_read(candidate, &files);
    return files.is_dotnet && process_age_seconds(candidate) >= 1;
}

static bool find_descendant(pid_t ancestor, bool (*fits)(const process *), process *found) {
    pid_list pids = process_list();
    bool matched = false;
    for (size_t i = 0; i < pids.count && !matched; i++) {
        error ignored;
        if (!process_descends_from(pids.items[i], ancestor) ||
            !process_open(found, pids.items[i], &ignored))
            continue;
        matched = fits(found);
        if (!matched)
            process_close(found);
    }
    free(pids.items);
    return matched;
}

bool lookup_descendant(pid_t ancestor, process *found) {
    return find_descendant(ancestor, locate_has_socket, found);
}

bool lookup_settled_descendant(pid_t ancestor, process *found) {
    return find_descendant(ancestor, is_settled_runtime, found);
}

bool lookup_check_running(const process *found, error *err) {
    if (!process_is_stopped(found))
        return true;
    pid_t tracer = process_tracer(found);
    if (tracer)
        return fail(err, ERROR_STOPPED, "process %d is stopped by process %d, a debugger or a dump",
                    found->pid, tracer) ||
               with_remedy(err, "try again when that has let it go");
    return fail(err, ERROR_STOPPED, "process %d is stopped", found->pid) ||
           with_remedy(err, "'kill -CONT %d' lets it go on", found->pid);
}

int lookup_running_socket(const process *found, error *err) {
    int socket = locate_socket(found);
    if (socket < 0)
        locate_explain(found, err);
    else if (!lookup_check_running(found, err))
        file_close(&socket);
    return socket;
}

int lookup_port(const char *path, struct ucred *peer, error *err) {
    int socket = open(path, O_PATH | O_CLOEXEC);
    int connection = socket < 0 ? -1 : unix_socket_connect(socket);
    if (connection < 0) {
        error_set(err, ERROR_UNREACHABLE, "cannot connect to %s: %s", path,
                  errno == ECONNREFUSED ? "nothing listens there, so the socket is stale"
                  : errno == EACCES     ? "it belongs to another user"
                                        : strerror(errno));
        file_close(&socket);
        return -1;
    }
    *peer = unix_socket_peer(connection);
    file_close(&connection);
    return socket;
}
