#include "proc/process.h"

#include "base/file.h"
#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_STATUS = 65536,
    MAX_ENVIRONMENT = 2 << 20,
    MAX_ARGUMENTS = 4096,
    SYSCALL_PIDFD_OPEN = 434,
};

/* Reads the numbers on one line of /proc/PID/status. */
static size_t read_ids(const char *status, const char *key, unsigned long *ids, size_t most) {
    const char *at = fields_find(status, key);
    size_t count = 0;
    while (at && count < most && *at >= '0' && *at <= '9') {
        char *end = NULL;
        ids[count++] = strtoul(at, &end, 10);
        at = end + strspn(end, " \t");
    }
    return count;
}

static bool read_status(process *target, const char *status, error *err) {
    unsigned long ids[PROCESS_MAX_GROUPS + 1];
    if (read_ids(status, "Tgid:", ids, 1) && (pid_t)ids[0] != target->pid)
        return fail(err, ERROR_NOT_FOUND, "%d is a thread of process %lu", target->pid, ids[0]) ||
               with_remedy(err, "use -p %lu", ids[0]);
    size_t count = read_ids(status, "NSpid:", ids, ARRAY_LEN(ids));
    target->inner_pid = count ? (pid_t)ids[count - 1] : target->pid;
    /* The second of each is the effective id. */
    if (read_ids(status, "Uid:", ids, 2) == 2)
        target->uid = (uid_t)ids[1];
    if (read_ids(status, "Gid:", ids, 2) == 2)
        target->groups[0] = (gid_t)ids[1];
    target->group_count = 1 + read_ids(status, "Groups:", ids, PROCESS_MAX_GROUPS - 1);
    for (size_t i = 1; i < target->group_count; i++)
        target->groups[i] = (gid_t)ids[i - 1];
    return true;
}

static bool is_dead(const process_stat *stat) {
    return stat->state == 'Z' || stat->state == 'X';
}

static bool report_missing(pid_t pid, error *err) {
    if (access("/proc/self", F_OK) != 0)
        return fail(err, ERROR_NOT_FOUND, "cannot see any process: /proc is not mounted");
    if (errno == EACCES || errno == EPERM)
        return fail(err, ERROR_DENIED, "process %d belongs to another user, and /proc hides it",
                    pid) ||
               with_remedy(err, "run clrwatch as that user or as root");
    return fail(err, ERROR_NOT_FOUND, "no process has pid %d", pid) ||
           with_remedy(err, "'clrwatch ps' lists the .NET processes");
}

static bool read_process(process *target, error *err) {
    process_stat stat;
    if (target->folder < 0 || !process_read_stat(target, &stat))
        return report_missing(target->pid, err);
    if (is_dead(&stat))
        return fail(err, ERROR_EXITED, "no process runs as pid %d: it has exited", target->pid);
    if (stat.kernel_thread)
        return fail(err, ERROR_NOT_FOUND, "%d is a kernel thread, not a .NET process", target->pid);
    target->start_ticks = stat.start_ticks;
    buffer status = {0};
    bool ok = file_read_at(target->folder, "status", MAX_STATUS, &status)
                  ? read_status(target, buffer_text(&status), err)
                  : report_missing(target->pid, err);
    buffer_free(&status);
    return ok;
}

bool process_open(process *target, pid_t pid, error *err) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pid);
    *target = (process){.pid = pid, .folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)};
    if (read_process(target, err))
        return true;
    process_close(target);
    return false;
}

void process_close(process *target) {
    file_close(&target->folder);
}

bool process_read_stat(const process *target, process_stat *stat) {
    char text[1024];
    return fields_read_at(target->folder, "stat", text, sizeof text) &&
           fields_parse_stat(text, stat);
}

bool process_is_alive(const process *target) {
    process_stat stat;
    return process_read_stat(target, &stat) && !is_dead(&stat);
}

static bool read_stat_of(pid_t pid, process_stat *stat) {
    char path[48];
    char text[1024];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    return fields_read_at(AT_FDCWD, path, text, sizeof text) && fields_parse_stat(text, stat);
}

bool process_is_gone(pid_t pid) {
    process_stat stat;
    return read_stat_of(pid, &stat) ? is_dead(&stat) : kill(pid, 0) != 0 && errno == ESRCH;
}

double process_age_seconds(const process *target) {
    struct timespec since_boot = {0};
    clock_gettime(CLOCK_BOOTTIME, &since_boot);
    return (double)since_boot.tv_sec + (double)since_boot.tv_nsec / 1e9 -
           (double)target->start_ticks / (double)sysconf(_SC_CLK_TCK);
}

static double boot_offset_seconds(int folder, const char *path) {
    char offsets[128];
    const char *at = fields_read_at(folder, path, offsets, sizeof offsets)
                         ? fields_find(offsets, "boottime")
                         : NULL;
    if (!at)
        return 0;
    char *end = NULL;
    double seconds = (double)strtoll(at, &end, 10);
    return seconds + (double)strtoll(end, NULL, 10) / 1e9;
}

double process_boot_offset_ticks(const process *target) {
    return (boot_offset_seconds(target->folder, "timens_offsets") -
            boot_offset_seconds(AT_FDCWD, "/proc/self/timens_offsets")) *
           (double)sysconf(_SC_CLK_TCK);
}

static bool is_stopped(const process_stat *stat) {
    return stat->state == 'T' || stat->state == 't';
}

bool process_is_stopped(const process *target) {
    process_stat stat;
    return process_read_stat(target, &stat) && is_stopped(&stat);
}

bool process_is_running(const process *target) {
    process_stat stat;
    return process_read_stat(target, &stat) && !is_dead(&stat) && !is_stopped(&stat);
}

pid_t process_tracer(const process *target) {
    char status[1024];
    unsigned long tracer = 0;
    fields_read_at(target->folder, "status", status, sizeof status);
    read_ids(status, "TracerPid:", &tracer, 1);
    return (pid_t)tracer;
}

bool process_may(const process *target, const struct stat *file, int access) {
    if (target->uid == 0)
        return !(access & X_OK) || S_ISDIR(file->st_mode) || (file->st_mode & 0111);
    unsigned shift = file->st_uid == target->uid ? 6 : 0;
    for (size_t i = 0; i < target->group_count && !shift; i++)
        if (file->st_gid == target->groups[i])
            shift = 3;
    return ((int)(file->st_mode >> shift) & access) == access;
}

void process_read_environment(const process *target, buffer *all) {
    file_read_at(target->folder, "environ", MAX_ENVIRONMENT, all);
}

const char *environment_find(const buffer *all, const char *name) {
    size_t length = strlen(name);
    for (size_t at = 0; at < all->size; at += strlen(all->data + at) + 1)
        if (strncmp(all->data + at, name, length) == 0 && all->data[at + length] == '=')
            return all->data + at + length + 1;
    return NULL;
}

char *process_getenv(const process *target, const char *name) {
    buffer all = {0};
    process_read_environment(target, &all);
    const char *found = environment_find(&all, name);
    char *value = found ? must_strdup(found) : NULL;
    buffer_free(&all);
    return value;
}

pid_list process_list(void) {
    pid_list pids = {0};
    DIR *folder = opendir("/proc");
    if (!folder)
        return pids;
    pid_t self = getpid();
    for (struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && pid != self)
            *(pid_t *)ARRAY_PUSH(&pids) = pid;
    }
    closedir(folder);
    return pids;
}

bool process_descends_from(pid_t pid, pid_t ancestor) {
    while (pid > 1 && pid != ancestor) {
        process_stat stat;
        if (!read_stat_of(pid, &stat))
            return false;
        pid = stat.parent;
    }
    return pid == ancestor;
}

int process_open_exit_signal(const process *target) {
    int fd = (int)syscall(SYSCALL_PIDFD_OPEN, target->pid, 0);
    /* Had it exited already, the pid might be another's. */
    if (fd >= 0 && !process_is_alive(target))
        file_close(&fd);
    return fd;
}

static bool some_file_holds(const char *name, size_t limit, const char *text) {
    pid_list pids = process_list();
    buffer content = {0};
    bool found = false;
    for (size_t i = 0; i < pids.count && !found; i++) {
        char path[48];
        snprintf(path, sizeof path, "/proc/%d/%s", pids.items[i], name);
        found = file_read_at(AT_FDCWD, path, limit, &content) &&
                memmem(buffer_text(&content), content.size, text, strlen(text));
    }
    buffer_free(&content);
    free(pids.items);
    return found;
}

bool process_exists_with_argument(const char *text) {
    return some_file_holds("cmdline", MAX_ARGUMENTS, text);
}

bool process_exists_with_setting(const char *text) {
    return some_file_holds("environ", MAX_ENVIRONMENT, text);
}

pid_list process_list_threads(const process *target) {
    pid_list threads = {0};
    DIR *tasks = file_list_at(target->folder, "task");
    for (const struct dirent *task; tasks && (task = readdir(tasks));)
        if (task->d_name[0] != '.')
            *(pid_t *)ARRAY_PUSH(&threads) = (pid_t)strtol(task->d_name, NULL, 10);
    if (tasks)
        closedir(tasks);
    return threads;
}
