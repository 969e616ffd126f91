/* A handle on one process. It stays bound to that process even if its pid is reused. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "proc/fields.h"

#include <sys/stat.h>
#include <sys/types.h>

#define PROCESS_MAX_GROUPS 32
#define PROCESS_MAX_MEMBERSHIPS 4096 /* the bytes that are read of /proc/PID/cgroup */

typedef struct {
    pid_t pid;
    pid_t inner_pid; /* as the process sees it */
    uint64_t start_ticks;
    uid_t uid;
    gid_t groups[PROCESS_MAX_GROUPS]; /* the primary group comes first */
    size_t group_count;
    int folder; /* /proc/PID */
} process;

/* Fails also for a zombie, a thread and a kernel thread. */
bool process_open(process *target, pid_t pid, error *err);
void process_close(process *target);

bool process_read_stat(const process *target, process_stat *stat);
bool process_is_alive(const process *target);

/* Whether nothing has this pid, or only a zombie. */
bool process_is_gone(pid_t pid);

double process_age_seconds(const process *target);

/* By how much its clock since boot is ahead of ours: 0 unless one of us is in a time namespace.
 * The kernel gives `start_ticks` by the clock of whoever reads it. */
double process_boot_offset_ticks(const process *target);

/* By a signal, a debugger or a running dump. */
bool process_is_stopped(const process *target);
bool process_is_running(const process *target); /* alive, and not stopped */

/* The process that has it under ptrace, or 0. */
pid_t process_tracer(const process *target);

/* Whether its user has `access` (R_OK, W_OK, X_OK) to a file, going by the mode bits. */
bool process_may(const process *target, const struct stat *file, int access);

/* Its value at start-up. The caller frees it; NULL if it is unset or we may not read it. */
char *process_getenv(const process *target, const char *name);

/* For looking many up. The value is borrowed from `all`. */
void process_read_environment(const process *target, buffer *all);
const char *environment_find(const buffer *all, const char *name);

typedef struct {
    pid_t *items;
    size_t count, capacity;
} pid_list;

/* Every process in sight but ourselves. The caller frees `items`. */
pid_list process_list(void);
/* From the oldest to the newest. Likewise. */
pid_list process_list_threads(const process *target);

/* A process counts as its own descendant. */
bool process_descends_from(pid_t pid, pid_t ancestor);

/* A descriptor that can be read once the process has exited; -1 before Linux 5.3. */
int process_open_exit_signal(const process *target);

/* Whether some process has an argument that contains `text`. */
bool process_exists_with_argument(const char *text);
bool process_exists_with_setting(const char *text); /* the same, of its environment */
