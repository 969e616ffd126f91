/* Stand-ins for containers. They need root, and skip the test without it. */
#pragma once

#include "support/live.h"

/* Every field may be left out. */
typedef struct {
    int runtime;        /* default: 8 */
    bool shares_pids;   /* a mount namespace only */
    bool tmp_on_disk;   /* default: a tmpfs */
    const char *tmpdir; /* made inside; default: unset */
    uid_t user;
} container_options;

/* A Shop with a /tmp, /var/tmp and /dev/shm of its own, which hide the scratch folder from it.
 * Returns once it is ready; `pid` is as we see it. */
app container_start(container_options options);

/* Every path in those folders. */
const char *container_files(const app *contained);

/* `argv` as pid 1 of a new pid namespace, which sees our files. */
const char *const *in_new_pid_space(const char *const *argv);

/* `argv` in the namespaces of `member`. */
const char *const *in_pid_space_of(pid_t member, const char *const *argv);

/* A shell command that gives the namespace's next process this pid. */
const char *make_next_pid(pid_t pid);

/* EXPECT_CLEAN_STOP for a clrwatch under one of these, whose tools pass no signal on. */
void stop_inside(child *wrapper);
