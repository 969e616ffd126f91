/* Paths as a process sees them. We may be root on a host and it in a container, so no link of
 * its making may lead us out of its root. */
#pragma once

#include "proc/process.h"

/* Its root folder, or ours if we may not enter its own. */
int root_open(const process *target);

/* Like open(), with `root` as "/". Sets errno. */
int root_open_path(int root, const char *path, int flags);

/* What root_open_path does on a kernel without openat2: it refuses every link, and "..". */
int root_open_path_without_links(int root, const char *path, int flags);

/* Turns a path that /proc showed us into the one that the process would use. Borrows `shown`. */
const char *root_inner_path(const process *target, const char *shown);

/* Whether its user may pass through every folder down to `path`, an absolute one. */
bool root_may_enter(const process *target, int root, const char *path);

/* Its TMPDIR, made absolute, else /tmp. The caller frees it. */
char *root_temp_folder(const process *target);
