/* Finds out how a process ended. The kernel keeps the evidence only briefly, so it is gathered as
 * it appears: a zombie is reaped, and a container's cgroup is removed. */
#pragma once

#include "counters/ending.h"
#include "loop/loop.h"
#include "proc/cgroup.h"

typedef struct exit_watch exit_watch;

/* Borrows `watched`, which is alive, until it is freed. `group` is needed only for the call. */
exit_watch *exit_watch_new(uv_loop_t *loop, const process *watched, const cgroup *group);

/* Accepts NULL. */
void exit_watch_free(exit_watch *watch);

/* For our own child, whose status is gone once we have reaped it. */
void exit_watch_tell(exit_watch *watch, process_ending status);

/* False while it runs. One that has been sent SIGKILL counts as ended. */
bool exit_watch_read(exit_watch *watch, process_ending *ending);
