/* The memory figures of a process's cgroup, version 1 or 2. */
#pragma once

#include "proc/process.h"
#include "proc/usage.h"

#define CGROUP_MAX_DEPTH 16

typedef struct {
    int version; /* 0 when there is no memory cgroup in sight */
    size_t depth;
    int folders[CGROUP_MAX_DEPTH]; /* the process's own first, then its ancestors */
    int limit_files[CGROUP_MAX_DEPTH];
    int usage_file, stat_file;
} cgroup;

/* Looks through our own mounts, then through the process's. */
void cgroup_open(cgroup *group, const process *target);

/* `memberships` is /proc/PID/cgroup; the paths in `mountinfo` are taken inside `root`. */
bool cgroup_open_in(cgroup *group, int root, const char *memberships, const char *mountinfo);
void cgroup_close(cgroup *group);

/* In bytes; NaN for what cannot be read. */
typedef struct {
    double usage;
    double inactive_file;
    double limit; /* the least among the cgroup and its ancestors; infinite if there is none */
} cgroup_memory;

cgroup_memory cgroup_read(const cgroup *group);
double cgroup_read_usage(const cgroup *group);

#define CGROUP_MOST_LAG_S 10
#define CGROUP_CACHE_TOLERANCE 0.01

/* Starts as zeros. */
typedef struct {
    cgroup_memory last;
    double own_bytes; /* when that was read */
    int64_t due_ns;
} cgroup_follower;

/* As cgroup_read, for a caller that can do with an older size of the file cache. While no limit is
 * in sight, the dear memory.stat is left out for as long as the change in `own_bytes`, a member's
 * anonymous memory, explains the change in use to within the tolerance. */
cgroup_memory cgroup_follow(const cgroup *group, cgroup_follower *follower, double own_bytes,
                            int64_t now_ns);

/* Its own hard limit: all that a runtime before .NET 9 sees of version 2. */
double cgroup_own_limit(const cgroup *group);

/* Each limit up the tree, memory.high too, is held against its own cgroup's use, less the file
 * cache that the kernel would take back. */
typedef struct {
    gauge fullest;  /* by its share */
    gauge tightest; /* by the bytes that are left */
} cgroup_fill;

cgroup_fill cgroup_read_fill(const cgroup *group);

/* The least room left under any limit above the process; infinite if there is none. */
double cgroup_headroom(const cgroup *group);
/* The part of that which can be had without taking any page that a process has mapped. */
double cgroup_unused_room(const cgroup *group);

/* Whether one limit holds for both, so that what one takes the other loses. */
bool cgroup_shares_limit(const cgroup *group, const cgroup *other);

/* The pids.max above the process that has the least room left. It counts threads too. Unless
 * `memory` is NULL, this also does cgroup_open, for less than the two would cost apart. */
gauge cgroup_tasks(const process *target, cgroup *memory);
gauge cgroup_tasks_in(int root, const char *memberships, const char *mountinfo);

/* As by `docker pause`, which a process's own state does not show. */
bool cgroup_is_frozen(const process *target);
bool cgroup_is_frozen_in(int root, const char *memberships, const char *mountinfo);
