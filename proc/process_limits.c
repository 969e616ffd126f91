#include "proc/process_limits.h"

#include "base/file.h"
#include "base/text.h"
#include "proc/cgroup.h"
#include "proc/gc_settings.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>

/* A stack and its guard page. */
#define MAPPINGS_PER_THREAD 2
#define AMPLE_THREADS 100

double limits_parse_soft(const char *text, const char *name) {
    const char *value = fields_find(text, name);
    return value && text_starts_with(value, "unlimited") ? INFINITY : fields_number(text, name);
}

static double read_number(const char *path, const char *key) {
    char text[128];
    return fields_read_at(AT_FDCWD, path, text, sizeof text) ? fields_number(text, key) : NAN;
}

double limits_most_mappings(void) {
    return read_number("/proc/sys/vm/max_map_count", "");
}

double limits_read_soft(const process *target, const char *name) {
    char text[4096];
    fields_read_at(target->folder, "limits", text, sizeof text);
    return limits_parse_soft(text, name);
}

int limits_open_fd_folder(const process *target) {
    return openat(target->folder, "fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

double limits_count_fds(int fd_folder) {
    /* From Linux 6.2 the folder's size is the count, and anyone may read it. */
    struct stat status;
    if (fd_folder >= 0 && fstat(fd_folder, &status) == 0 && status.st_size > 0)
        return (double)status.st_size;
    DIR *folder = file_list_at(fd_folder, ".");
    if (!folder)
        return NAN;
    size_t count = 0;
    for (struct dirent *entry = readdir(folder); entry; entry = readdir(folder))
        count += entry->d_name[0] != '.';
    closedir(folder);
    return (double)count;
}

gauge limits_read_fds(const process *target) {
    int fd_folder = limits_open_fd_folder(target);
    double count = limits_count_fds(fd_folder);
    file_close(&fd_folder);
    return (gauge){count, limits_read_soft(target, "Max open files")};
}

double limits_count_threads(const process *target) {
    char status[8192];
    fields_read_at(target->folder, "status", status, sizeof status);
    return fields_number(status, "Threads:");
}

static double count_threads_of(uid_t user) {
    pid_list all = process_list();
    double count = 0;
    for (size_t i = 0; i < all.count; i++) {
        process other;
        error gone;
        if (!process_open(&other, all.items[i], &gone))
            continue;
        count += other.uid == user ? fmax(limits_count_threads(&other), 0) : 0;
        process_close(&other);
    }
    free(all.items);
    return count;
}

gauge limits_read_threads(const process *target, gauge of_cgroup) {
    char load[128];
    fields_read_at(AT_FDCWD, "/proc/loadavg", load, sizeof load);
    const char *slash = strchr(load, '/');
    gauge machine = {slash ? fields_number(slash + 1, "") : NAN,
                     read_number("/proc/sys/kernel/threads-max", "")};
    gauge tightest = of_cgroup;
    if (gauge_left(machine) < gauge_left(tightest))
        tightest = machine;
    /* This one counts all of a user's threads, which takes a pass over every process. */
    gauge user = {0, target->uid ? limits_read_soft(target, "Max processes") : INFINITY};
    if (user.limit < 2 * machine.used + AMPLE_THREADS)
        user.used = count_threads_of(target->uid);
    return gauge_left(user) < gauge_left(tightest) ? user : tightest;
}

process_limits limits_read(const process *target) {
    char text[4096];
    fields_read_at(target->folder, "limits", text, sizeof text);
    double threads = fmin(read_number("/proc/sys/kernel/threads-max", ""),
                          floor(limits_most_mappings() / MAPPINGS_PER_THREAD));
    threads = fmin(threads, cgroup_tasks(target, NULL).limit);
    if (target->uid != 0)
        threads = fmin(threads, limits_parse_soft(text, "Max processes"));
    return (process_limits){.physical_memory = read_number("/proc/meminfo", "MemTotal:") * 1024,
                            .gc_heap = gc_settings_read(target, 0).values[GC_LIMIT],
                            .address_space = limits_parse_soft(text, "Max address space"),
                            .fds = limits_parse_soft(text, "Max open files"),
                            .threads = threads,
                            .mappings = limits_most_mappings()};
}
