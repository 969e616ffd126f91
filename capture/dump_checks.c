#include "capture/dump_checks.h"

#include "base/file.h"
#include "base/format.h"
#include "base/text.h"
#include "proc/cgroup.h"
#include "proc/process_limits.h"
#include "proc/root.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Stacks, headers and the runtime's own tables. */
#define SMALL_DUMP_BYTES 32e6
/* createdump unwinds every stack, whatever the dump's type. docs/dumps.md has the measurements. */
#define PAUSE_PER_THREAD_S 0.015
#define WRITTEN_BYTES_PER_S 200e6
#define CAP_SYS_PTRACE_BIT 19

static bool starts_like_a_program(int file) {
    char start[8];
    int fd = open(file_fd_path(file).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    /* One that we may not read might still run. */
    bool ok = fd < 0 || (fields_read(fd, start, sizeof start) &&
                         (text_starts_with(start, "\177ELF") || text_starts_with(start, "#!")));
    file_close(&fd);
    return ok;
}

static bool check_program(const process *user, const char *path, error *err) {
    int root = root_open(user);
    int file = root_open_path(root, path, O_PATH);
    struct stat status;
    struct statvfs mount;
    bool ok = false;
    if (file < 0 || fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) {
        error_set(err, ERROR_CANNOT_CAPTURE, "the runtime's createdump is missing: there is no %s",
                  path);
        error_set_remedy(err, "put it there, from the same version of .NET");
    } else if (!process_may(user, &status, X_OK) || !starts_like_a_program(file) ||
               (fstatvfs(file, &mount) == 0 && (mount.f_flag & ST_NOEXEC))) {
        error_set(err, ERROR_CANNOT_CAPTURE, "the target cannot run its createdump, %s", path);
        error_set_remedy(err, "it must be an executable program (chmod +x)");
    } else {
        ok = true;
    }
    file_close(&file);
    file_close(&root);
    return ok;
}

static bool may_trace_any(const process *user) {
    char status[8192];
    fields_read_at(user->folder, "status", status, sizeof status);
    const char *capabilities = fields_find(status, "CapEff:");
    return capabilities && (strtoull(capabilities, NULL, 16) >> CAP_SYS_PTRACE_BIT & 1);
}

/* The kernel gives the files of a process that is not dumpable to root, but not their folder. */
static bool check_dumpable(const process *user, error *err) {
    struct stat folder;
    struct stat memory;
    if (fstat(user->folder, &folder) != 0 || fstatat(user->folder, "mem", &memory, 0) != 0 ||
        memory.st_uid == folder.st_uid || may_trace_any(user))
        return true;
    return fail(err, ERROR_CANNOT_CAPTURE,
                "the target is not dumpable, as after setcap, setuid or PR_SET_DUMPABLE, so its "
                "createdump may not read it") ||
           with_remedy(err, "start it without those, or take a heap snapshot, which needs none");
}

static bool check_ptrace(const process *user, error *err) {
    pid_t tracer = process_tracer(user);
    if (tracer)
        return fail(err, ERROR_CANNOT_CAPTURE,
                    "createdump cannot attach while process %d traces the target", tracer) ||
               with_remedy(err, "detach that debugger, or let its dump finish");
    char scope[8];
    fields_read_at(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope);
    return (scope[0] != '2' && scope[0] != '3') || (scope[0] == '2' && may_trace_any(user)) ||
           fail(err, ERROR_CANNOT_CAPTURE,
                "createdump cannot attach: kernel.yama.ptrace_scope is %c", scope[0]) ||
           with_remedy(err,
                       "it needs scope 1 or less, or scope 2 and CAP_SYS_PTRACE in the target");
}

bool dump_check_createdump(const target *watched, const runtime_files *files, error *err) {
    if (watched->visible && !check_dumpable(&watched->process, err))
        return false;
    if (!files->readable)
        return true;
    if (!check_ptrace(&watched->process, err))
        return false;
    /* From .NET 8, a single-file app has createdump built in. */
    if (!files->folder[0] && watched->runtime.major >= 8)
        return true;
    buffer path = {0};
    if (files->folder[0]) {
        buffer_printf(&path, "%s/createdump", files->folder);
    } else {
        char *app = file_read_link(watched->process.folder, "exe");
        const char *inner = app ? root_inner_path(&watched->process, app) : "";
        buffer_printf(&path, "%.*screatedump", (int)(text_basename(inner) - inner), inner);
        free(app);
    }
    bool ok = check_program(&watched->process, path.data, err);
    buffer_free(&path);
    return ok;
}

dump_needs dump_estimate(const target *watched, const runtime_files *files, dump_type type) {
    char memory[512];
    fields_read_at(AT_FDCWD, "/proc/meminfo", memory, sizeof memory);
    dump_needs needs = {.size = files->readable_bytes,
                        .threads = watched->visible ? limits_count_threads(&watched->process) : NAN,
                        .cgroup_headroom = INFINITY,
                        .free_memory = fields_number(memory, "MemAvailable:") * 1024};
    if (type == DUMP_MINI || type == DUMP_TRIAGE)
        needs.size = fmin(needs.size, SMALL_DUMP_BYTES);
    if (watched->visible) {
        cgroup group;
        cgroup_open(&group, &watched->process);
        needs.cgroup_headroom = cgroup_headroom(&group);
        cgroup_close(&group);
    }
    return needs;
}

void dump_describe_pause(const dump_needs *needs, char *text, size_t size) {
    double seconds = needs->threads * PAUSE_PER_THREAD_S + needs->size / WRITTEN_BYTES_PER_S;
    text[0] = '\0';
    if (needs->size > 0 && isfinite(seconds))
        snprintf(text, size,
                 "the dump should stop the target for about %.0f s (%s threads, up to %s); a "
                 "liveness probe that allows less may restart it",
                 ceil(seconds), format_grouped(needs->threads).text, format_size(needs->size).text);
}

bool dump_folder_is_in_memory(int folder) {
    const uint32_t tmpfs = 0x01021994;
    const uint32_t ramfs = 0x858458f6;
    struct statfs kind;
    return fstatfs(folder, &kind) == 0 &&
           ((uint32_t)kind.f_type == tmpfs || (uint32_t)kind.f_type == ramfs);
}

bool capture_check_cap(const char *noun, double size, const capture_options *options, error *err) {
    return size < options->most_bytes ||
           fail(err, ERROR_OVER_CAP, "a %s of about %s would pass --max-dump-bytes: %s is left",
                noun, format_size(size).text, format_size(options->most_bytes).text) ||
           with_remedy(err, "raise it");
}

double dump_with_spare(double size) {
    return size + fmax(size / 10, DUMP_SPARE_BYTES);
}

bool capture_check_disk(const char *noun, double size, int fd, const char *folder, error *err) {
    double free_bytes = file_free_bytes(fd);
    return free_bytes >= dump_with_spare(size) ||
           fail(err, ERROR_NO_ROOM,
                "not enough disk space in %s: %s is free, and the %s needs about %s with room to "
                "spare",
                folder, format_size(free_bytes).text, noun,
                format_size(dump_with_spare(size)).text) ||
           with_remedy(err, "choose a folder on a disk with room; --no-safety-checks tries anyway");
}

bool dump_check_room(int folder, const char *path, const dump_needs *needs, int copies,
                     error *err) {
    static const char remedy[] =
        "choose a folder on a disk with room, or a mini dump; --no-safety-checks tries anyway";
    double wanted = dump_with_spare(needs->size * copies);
    if (!capture_check_disk("dump", needs->size * copies, folder, path, err))
        return with_remedy(err, remedy);
    double memory = fmin(needs->cgroup_headroom, needs->free_memory);
    if (memory < wanted && dump_folder_is_in_memory(folder))
        return fail(err, ERROR_NO_ROOM,
                    "%s is kept in memory, where the %s has %s of headroom, and the dump needs "
                    "about %s with room to spare",
                    path, memory == needs->cgroup_headroom ? "target's cgroup" : "machine",
                    format_size(memory).text, format_size(wanted).text) ||
               with_remedy(err, remedy);
    return true;
}

bool capture_check_headroom(const target *watched, work_kind work, const capture_options *options,
                            error *err) {
    if (options->skip_room_checks)
        return true;
    headroom room = target_read_headroom(watched);
    return headroom_allows(&room, work, err);
}
