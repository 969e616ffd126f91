#include "ipc/locate.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "ipc/unix_socket.h"
#include "proc/identity.h"
#include "proc/root.h"
#include "proc/runtime_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_SOCKET_PATH = 107
};

socket_name locate_socket_name(const char *folder, pid_t inner_pid, uint64_t start_ticks) {
    socket_name name;
    snprintf(name.text, sizeof name.text, "dotnet-diagnostic-%d-%" PRIu64 "-socket", inner_pid,
             start_ticks);
    size_t used = strlen(folder) + !text_ends_with(folder, "/");
    name.text[used < MAX_SOCKET_PATH ? MAX_SOCKET_PATH - used : 0] = '\0';
    return name;
}

/* The third dash ends the pid. A name cut before it fits other processes too. */
static bool holds_whole_pid(const socket_name *name) {
    size_t dashes = 0;
    for (const char *at = name->text; *at; at++)
        dashes += *at == '-';
    return dashes >= 3;
}

static bool is_someone_elses(int socket, const process *target) {
    int connection = unix_socket_connect(socket);
    bool foreign =
        connection < 0 ? errno == ECONNREFUSED : unix_socket_peer(connection).pid != target->pid;
    file_close(&connection);
    return foreign;
}

/* The runtime cuts the path that it was given, which may be spelled unlike `folder`. */
static int open_socket_in(const process *target, int root, const char *folder,
                          const char *spelling_of_folder, uint64_t key) {
    socket_name name = locate_socket_name(spelling_of_folder, target->inner_pid, key);
    int parent = root_open_path(root, folder, O_PATH | O_DIRECTORY);
    int fd = parent < 0 ? -1 : openat(parent, name.text, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fd >= 0 && (fstat(fd, &status) != 0 || !S_ISSOCK(status.st_mode) ||
                    (!holds_whole_pid(&name) && is_someone_elses(fd, target))))
        file_close(&fd);
    file_close(&parent);
    return fd;
}

static const char *own_temp_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static int open_socket_with_key(const process *target, uint64_t key) {
    int root = root_open(target);
    char *folder = root_temp_folder(target);
    char *setting = process_getenv(target, "TMPDIR");
    int fd = open_socket_in(target, root, folder, setting && *setting ? setting : folder, key);
    /* We may be unable to read its environment, or it may have changed it. */
    const char *const others[] = {"/tmp", own_temp_folder()};
    for (size_t i = 0; i < ARRAY_LEN(others) && fd < 0; i++)
        if (strcmp(others[i], folder) != 0)
            fd = open_socket_in(target, root, others[i], others[i], key);
    free(setting);
    free(folder);
    file_close(&root);
    return fd;
}

/* The name's key is the process's start by its own clock, which in a time namespace is not ours.
 * An offset need not be whole ticks, so it may carry the start over into the next one. */
int locate_socket(const process *target) {
    int fd = open_socket_with_key(target, target->start_ticks);
    double offset = fd < 0 ? process_boot_offset_ticks(target) : 0;
    for (int carry = 0; offset != 0 && fd < 0 && carry <= 1; carry++)
        fd = open_socket_with_key(target,
                                  target->start_ticks + (uint64_t)(llround(floor(offset)) + carry));
    return fd;
}

bool locate_has_socket(const process *target) {
    int socket = locate_socket(target);
    bool found = socket >= 0;
    file_close(&socket);
    return found;
}

static bool find_left_socket(int root, const char *folder, pid_t pid, buffer *path) {
    char prefix[48];
    snprintf(prefix, sizeof prefix, "dotnet-diagnostic-%d-", pid);
    int parent = root_open_path(root, folder, O_PATH | O_DIRECTORY);
    DIR *listing = parent < 0 ? NULL : file_list_at(parent, ".");
    file_close(&parent);
    if (!listing)
        return false;
    for (struct dirent *entry = readdir(listing); entry && !path->size; entry = readdir(listing))
        if (text_starts_with(entry->d_name, prefix))
            buffer_printf(path, "%s/%s", folder, entry->d_name);
    closedir(listing);
    return path->size > 0;
}

void locate_explain_gone(pid_t pid, error *err) {
    int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    buffer path = {0};
    if (find_left_socket(root, own_temp_folder(), pid, &path) ||
        find_left_socket(root, "/tmp", pid, &path)) {
        error_set(err, ERROR_EXITED, "process %d is gone, and left the stale socket %s", pid,
                  path.data);
        error_set_remedy(err, "'clrwatch ps' lists the .NET processes that are running");
    }
    buffer_free(&path);
    file_close(&root);
}

static const char *find_off_switch(const process *target) {
    static const char *const switches[] = {"DOTNET_EnableDiagnostics", "COMPlus_EnableDiagnostics",
                                           "DOTNET_EnableDiagnostics_IPC",
                                           "COMPlus_EnableDiagnostics_IPC"};
    for (size_t i = 0; i < ARRAY_LEN(switches); i++) {
        char *value = process_getenv(target, switches[i]);
        bool off = value && *value && !value[strspn(value, "0")];
        free(value);
        if (off)
            return switches[i];
    }
    return NULL;
}

static void explain_not_dotnet(const process *target, const char *folder, error *err) {
    identity who;
    identity_read(target, &who);
    int root = root_open(target);
    buffer left = {0};
    error_set(err, ERROR_NOT_FOUND, "process %d (%s) is not a .NET process%s%s", target->pid,
              who.name,
              find_left_socket(root, folder, target->inner_pid, &left)
                  ? "; an earlier one with its pid left the stale socket "
                  : "",
              buffer_text(&left));
    error_set_remedy(err, "'clrwatch ps' lists the .NET processes");
    buffer_free(&left);
    file_close(&root);
}

static void explain_no_socket(const process *target, const runtime_files *files, const char *folder,
                              error *err) {
    const char *off_switch = find_off_switch(target);
    socket_name name = locate_socket_name(folder, target->inner_pid, target->start_ticks);
    if (off_switch) {
        error_set(err, ERROR_UNREACHABLE, "diagnostics are switched off in process %d, by %s=0",
                  target->pid, off_switch);
        error_set_remedy(err, "restart it without that variable");
    } else if (!holds_whole_pid(&name)) {
        error_set(err, ERROR_UNREACHABLE,
                  "process %d has no diagnostics socket: its TMPDIR is too long for one",
                  target->pid);
        error_set_remedy(err, "restart it with a TMPDIR of at most 60 bytes");
    } else if (files->is_native_aot) {
        error_set(err, ERROR_UNREACHABLE,
                  "process %d is a NativeAOT app with no diagnostics socket in %s", target->pid,
                  folder);
        error_set_remedy(err, "it has one only if published with -p:EventSourceSupport=true; the "
                              "kernel's vitals need none, as in --counters 'clrwatch[rss,cpu]'");
    } else {
        error_set(err, ERROR_UNREACHABLE,
                  "process %d runs .NET but has no diagnostics socket in %s", target->pid, folder);
        error_set_remedy(err, "the socket was deleted, the folder was not writable at start-up, "
                              "or runtimeconfig.json disables diagnostics; restart the process");
    }
}

void locate_explain(const process *target, error *err) {
    runtime_files files;
    runtime_files_read(target, &files);
    char *folder = root_temp_folder(target);
    if (!process_is_alive(target)) {
        error_set(err, ERROR_EXITED, "process %d has exited", target->pid);
    } else if (!files.readable && target->uid != geteuid()) {
        error_set(err, ERROR_DENIED, "process %d belongs to user %s, and we may not look into it",
                  target->pid, identity_user(target->uid).text);
        error_set_remedy(err, "run clrwatch as that user, or as root (with CAP_SYS_PTRACE)");
    } else if (!files.readable) {
        error_set(err, ERROR_DENIED,
                  "we may not look into process %d: it has another group, or more capabilities",
                  target->pid);
        error_set_remedy(err, "run clrwatch with its group too, or with CAP_SYS_PTRACE");
    } else if (!files.is_dotnet) {
        explain_not_dotnet(target, folder, err);
    } else {
        explain_no_socket(target, &files, folder, err);
    }
    free(folder);
}
