/* The limits, other than its cgroup's memory, that a growing process would run into. */
#pragma once

#include "proc/process.h"
#include "proc/usage.h"

process_limits limits_read(const process *target);

/* From the text of /proc/PID/limits. Infinite for "unlimited", and NaN if `name` is not there. */
double limits_parse_soft(const char *text, const char *name);
