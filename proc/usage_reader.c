#include "proc/usage_reader.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "proc/process_limits.h"
#include "proc/thread_times.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

/* Of a core: how far off the busiest thread's share may be. */
#define THREAD_TOLERANCE 0.0005
/* A virtual machine's memory can change, but seldom does. */
#define PHYSICAL_MEMORY_GAP_NS (10 * NS_PER_S)

struct usage_reader {
    const process *target;
    int statm, status, fd_folder;
    double page_size, physical_memory;
    int64_t physical_memory_due_ns;
    bool cgroup_opened;
    cgroup group;
    cgroup_follower follower;
    double inactive_file;
    bool has_cpu_clock;
    clockid_t cpu_clock;
    double cpu_seconds;
    int64_t cpu_read_ns; /* 0 before the first read */
    thread_times threads;
};

usage_reader *usage_reader_new(const process *target) {
    usage_reader *reader = must_alloc(sizeof *reader);
    reader->target = target;
    reader->statm = openat(target->folder, "statm", O_RDONLY | O_CLOEXEC);
    reader->status = openat(target->folder, "status", O_RDONLY | O_CLOEXEC);
    reader->fd_folder = -1;
    reader->page_size = (double)sysconf(_SC_PAGESIZE);
    reader->has_cpu_clock = clock_getcpuclockid(target->pid, &reader->cpu_clock) == 0;
    return reader;
}

void usage_reader_free(usage_reader *reader) {
    if (!reader)
        return;
    file_close(&reader->statm);
    file_close(&reader->status);
    file_close(&reader->fd_folder);
    cgroup_close(&reader->group);
    thread_times_free(&reader->threads);
    free(reader);
}

static const cgroup *usage_reader_cgroup(usage_reader *reader) {
    if (!reader->cgroup_opened)
        cgroup_open(&reader->group, reader->target);
    reader->cgroup_opened = true;
    return &reader->group;
}

/* A process that is exiting has given up its memory, and reads as zeros. */
static bool read_pages(usage_reader *reader, process_usage *usage) {
    char text[160];
    if (!fields_read(reader->statm, text, sizeof text))
        return false;
    char *at = text;
    usage->virtual_size = (double)strtoull(at, &at, 10) * reader->page_size;
    usage->rss = (double)strtoull(at, &at, 10) * reader->page_size;
    usage->rss_anon = usage->rss - (double)strtoull(at, &at, 10) * reader->page_size;
    return usage->virtual_size > 0;
}

static bool read_status(usage_reader *reader, process_usage *usage) {
    char text[16384];
    if (!fields_read(reader->status, text, sizeof text))
        return false;
    const char *sizes = strstr(text, "\nVmPeak:");
    if (!sizes)
        sizes = text;
    usage->rss = fields_number(sizes, "VmRSS:") * 1024;
    usage->rss_anon = fields_number(sizes, "RssAnon:") * 1024;
    usage->rss_file = fields_number(sizes, "RssFile:") * 1024;
    usage->rss_shmem = fields_number(sizes, "RssShmem:") * 1024;
    usage->swap = fields_number(sizes, "VmSwap:") * 1024;
    usage->virtual_size = fields_number(sizes, "VmSize:") * 1024;
    usage->data = fields_number(sizes, "VmData:") * 1024;
    usage->stack = fields_number(sizes, "VmStk:") * 1024;
    usage->code = fields_number(sizes, "VmExe:") * 1024;
    usage->threads = fields_number(sizes, "Threads:");
    return usage->virtual_size > 0;
}

double usage_physical_memory(void) {
    struct sysinfo machine = {0};
    sysinfo(&machine);
    return (double)machine.totalram * machine.mem_unit;
}

/* Returns whether that has shown it to have no limit. Version 2 has memory.high besides. */
static bool read_cgroup(usage_reader *reader, bool may_lag, int64_t now_ns, process_usage *usage) {
    const cgroup *group = usage_reader_cgroup(reader);
    cgroup_memory memory = may_lag
                               ? cgroup_follow(group, &reader->follower, usage->rss_anon, now_ns)
                               : cgroup_read(group);
    reader->inactive_file = fmax(memory.inactive_file, 0);
    usage->container = memory.usage - fmin(reader->inactive_file, memory.usage);
    usage->limit = fmin(memory.limit, reader->physical_memory);
    return group->version == 1 && isinf(memory.limit);
}

/* The machine's memory is the limit of a process that has no lower one. */
static double read_memory_share(usage_reader *reader, const process_usage *usage,
                                bool is_unlimited) {
    gauge fullest =
        is_unlimited ? (gauge){0, INFINITY} : cgroup_read_fill(usage_reader_cgroup(reader)).fullest;
    return 100 * fmax(fullest.used / fullest.limit, usage->rss / reader->physical_memory);
}

static double count_fds(usage_reader *reader) {
    if (reader->fd_folder < 0)
        reader->fd_folder = limits_open_fd_folder(reader->target);
    return limits_count_fds(reader->fd_folder);
}

static double read_cpu_seconds(const usage_reader *reader) {
    struct timespec used;
    if (reader->has_cpu_clock && clock_gettime(reader->cpu_clock, &used) == 0)
        return (double)used.tv_sec + ns_to_seconds(used.tv_nsec);
    process_stat stat;
    return process_read_stat(reader->target, &stat)
               ? (double)stat.cpu_ticks / (double)sysconf(_SC_CLK_TCK)
               : NAN;
}

static void read_cpu(usage_reader *reader, bool by_thread, int64_t now_ns, process_usage *usage) {
    double total = read_cpu_seconds(reader);
    double used = total - reader->cpu_seconds;
    double elapsed = ns_to_seconds(now_ns - reader->cpu_read_ns);
    double busiest = by_thread ? thread_times_busiest(&reader->threads, reader->target, used,
                                                      elapsed * THREAD_TOLERANCE)
                               : NAN;
    if (reader->cpu_read_ns && elapsed > 0) {
        usage->cpu = 100 * used / elapsed;
        /* The two are read moments apart. */
        usage->cpu_thread = by_thread ? fmin(100 * busiest / elapsed, fmin(usage->cpu, 100)) : NAN;
    }
    reader->cpu_seconds = total;
    reader->cpu_read_ns = now_ns;
}

bool usage_reader_read(usage_reader *reader, unsigned parts, int64_t now_ns, process_usage *usage) {
    *usage = (process_usage){NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN,
                             NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    if (!(parts & USAGE_STATUS ? read_status(reader, usage) : read_pages(reader, usage)))
        return false;
    bool is_unlimited = false;
    if ((parts & (USAGE_CGROUP | USAGE_LIMITS)) && now_ns >= reader->physical_memory_due_ns) {
        reader->physical_memory = usage_physical_memory();
        reader->physical_memory_due_ns = now_ns + PHYSICAL_MEMORY_GAP_NS;
    }
    if (parts & USAGE_CGROUP)
        is_unlimited = read_cgroup(reader, parts & USAGE_MAY_LAG, now_ns, usage);
    else if (parts & USAGE_CGROUP_CHARGE)
        usage->container = cgroup_read_usage(usage_reader_cgroup(reader)) - reader->inactive_file;
    if (parts & (USAGE_CPU | USAGE_THREAD_CPU))
        read_cpu(reader, parts & USAGE_THREAD_CPU, now_ns, usage);
    if (parts & USAGE_LIMITS)
        usage->memory = read_memory_share(reader, usage, is_unlimited);
    if (parts & USAGE_FDS)
        usage->fds = count_fds(reader);
    return true;
}
