#include "proc/thread_times.h"

#include "base/file.h"
#include "base/memory.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>
#include <uthash.h>

struct thread_time {
    pid_t id;
    int file;
    double seconds;
    bool was_running;
    uint64_t listed_look, read_look;
    UT_hash_handle hh;
};

/* schedstat counts nanoseconds and is cheap to read, but a kernel may be built without it. */
static int open_times(const process *target, pid_t id) {
    char path[48];
    snprintf(path, sizeof path, "task/%d/schedstat", id);
    int fd = openat(target->folder, path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        return fd;
    snprintf(path, sizeof path, "task/%d/stat", id);
    return openat(target->folder, path, O_RDONLY | O_CLOEXEC);
}

static void close_times(thread_times *times, thread_time *thread) {
    times->open_files -= thread->file >= 0;
    file_close(&thread->file);
}

static double read_seconds(thread_times *times, const process *target, thread_time *thread) {
    bool may_keep = true;
    if (thread->file < 0) {
        thread->file = open_times(target, thread->id);
        times->open_files += thread->file >= 0;
        may_keep =
            times->open_files <= THREAD_TIMES_MAX_OPEN && thread->file < file_most_open() / 4;
    }
    char text[1024];
    bool ok = fields_read(thread->file, text, sizeof text);
    if (!ok || !may_keep)
        close_times(times, thread);
    process_stat stat;
    if (fields_parse_stat(text, &stat))
        return (double)stat.cpu_ticks / (double)sysconf(_SC_CLK_TCK);
    return ok ? fields_number(text, "") / 1e9 : thread->seconds;
}

static thread_time *find_thread(thread_times *times, pid_t id) {
    thread_time *thread = NULL;
    HASH_FIND(hh, times->threads, &id, sizeof id, thread);
    if (!thread) {
        thread = must_alloc(sizeof *thread);
        thread->id = id;
        thread->file = -1;
        HASH_ADD(hh, times->threads, id, sizeof id, thread);
    }
    return thread;
}

static void forget_unseen(thread_times *times) {
    thread_time *next = NULL;
    for (thread_time *thread = times->threads; thread; thread = next) {
        next = thread->hh.next;
        if (thread->listed_look != times->looks) {
            /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow uthash's list */
            HASH_DEL(times->threads, thread);
            close_times(times, thread);
            free(thread);
        }
    }
}

static double read_use(thread_times *times, const process *target, thread_time *thread) {
    double seconds = read_seconds(times, target, thread);
    double used = seconds - thread->seconds;
    thread->seconds = seconds;
    thread->read_look = times->looks;
    thread->was_running = used > 0;
    return used;
}

/* Those that this look has not read yet, new ones too. */
static double busiest_of_the_rest(thread_times *times, const process *target) {
    DIR *tasks = file_list_at(target->folder, "task");
    if (!tasks)
        return NAN;
    double busiest = 0;
    for (struct dirent *entry = readdir(tasks); entry; entry = readdir(tasks)) {
        if (entry->d_name[0] == '.')
            continue;
        thread_time *thread = find_thread(times, (pid_t)strtol(entry->d_name, NULL, 10));
        if (thread->read_look != times->looks)
            busiest = fmax(busiest, read_use(times, target, thread));
        thread->listed_look = times->looks;
    }
    closedir(tasks);
    forget_unseen(times);
    times->unexplained_s = 0;
    return busiest;
}

double thread_times_busiest(thread_times *times, const process *target, double process_seconds,
                            double tolerance_s) {
    if (times->looks && process_seconds <= 0)
        return 0;
    times->looks++;
    times->unexplained_s += process_seconds;
    double busiest = 0;
    for (thread_time *thread = times->threads; thread; thread = thread->hh.next) {
        double used = thread->was_running ? read_use(times, target, thread) : 0;
        times->unexplained_s -= used;
        busiest = fmax(busiest, used);
    }
    if (times->looks > 1 && fabs(times->unexplained_s) <= tolerance_s)
        return busiest;
    double other = busiest_of_the_rest(times, target);
    return isnan(other) ? NAN : times->looks > 1 ? fmax(busiest, other) : 0;
}

void thread_times_free(thread_times *times) {
    times->looks++;
    forget_unseen(times);
}

bool threads_are_busy(const process *target) {
    DIR *folder = file_list_at(target->folder, "task");
    if (!folder)
        return false;
    bool is_busy = false;
    for (struct dirent *entry = readdir(folder); entry && !is_busy; entry = readdir(folder)) {
        char path[sizeof entry->d_name + sizeof "/stat"];
        char text[1024];
        process_stat stat;
        snprintf(path, sizeof path, "%s/stat", entry->d_name);
        is_busy = entry->d_name[0] != '.' &&
                  fields_read_at(dirfd(folder), path, text, sizeof text) &&
                  fields_parse_stat(text, &stat) && (stat.state == 'R' || stat.state == 'D');
    }
    closedir(folder);
    return is_busy;
}
