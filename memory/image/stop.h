/* Stopping every thread of a process with ptrace. The kernel ties that to the calling thread, which
 * must do nothing else, and must end after stop_release: only that lets go of a thread that never
 * stopped. If we are killed, the process runs on and loses no signal. */
#pragma once

#include "proc/process.h"

#include <sys/procfs.h>

#define STOP_TIMEOUT_MS 2000

typedef struct {
    pid_t id, inner_id; /* the second is in its own pid namespace, and 0 until someone sets it */
    bool has_stopped;
    int signal; /* that it was about to get; else 0 */
    elf_gregset_t registers;
} stopped_thread;

typedef struct {
    stopped_thread *items; /* the main thread is the first, if it lives */
    size_t count, capacity;
    int64_t deadline_ns; /* the caller may set one that is sooner than the usual; else 0 */
} stopped_threads;

/* Release them either way. */
bool stop_threads(const process *target, stopped_threads *threads, error *err);
/* The list stays, for the caller to free. */
void stop_release(const stopped_threads *threads);
