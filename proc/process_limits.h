/* The limits, other than its cgroup's memory, that a growing process would run into. */
#pragma once

#include "proc/process.h"
#include "proc/usage.h"

process_limits limits_read(const process *target);

double limits_most_mappings(void);
double limits_read_soft(const process *target, const char *name);

/* /proc/PID/fd, for counting again and again. The caller closes it. */
int limits_open_fd_folder(const process *target);

/* NaN if they cannot be counted. */
double limits_count_fds(int fd_folder);
double limits_count_threads(const process *target);

gauge limits_read_fds(const process *target);
/* Of the cgroup's pids.max, RLIMIT_NPROC and kernel.threads-max, the one with the least room left.
 */
gauge limits_read_threads(const process *target, gauge of_cgroup);

/* From the text of /proc/PID/limits. Infinite for "unlimited", and NaN if `name` is not there. */
double limits_parse_soft(const char *text, const char *name);
