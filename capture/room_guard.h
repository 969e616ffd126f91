/* Watches the reading of a dump under a memory limit that we share with the target. It keeps our
 * pages of files within the room that is left, so that the kernel need not take the target's, and
 * has us give up before the limit is reached. A process has one guard at most. */
#pragma once

#include "base/error.h"
#include "memory/image/image.h"
#include "proc/cgroup.h"

/* With less room than this the reading is given up. */
#define ROOM_GUARD_LEAST_BYTES 4e6
#define ROOM_GUARD_REMEDY                                                                          \
    "run clrwatch outside the target's cgroup, or take a dump with 'clrwatch dump --source "       \
    "memory' "                                                                                     \
    "and read it elsewhere"

/* The calling thread is taken to read `dump`, which was opened from `fd`. The guard closes `ours`.
 * `give_up` is called on any thread, while the reader is held anywhere: it must end the process,
 * with no lock and no allocation. Fails if no thread can be started. */
bool room_guard_start(cgroup ours, int fd, const image *dump, void (*give_up)(const error *why),
                      error *err);
/* The calling thread reads from now on. Does nothing without a guard, like the next. */
void room_guard_follow(void);
void room_guard_stop(void);
