/* Probes on functions of one process, whose hits come as tagged samples. They go when their
 * descriptors are closed, so also if we are killed.
 *
 * A probe's own perf event follows one thread, and one that is inherited makes the target's clone()
 * fail. So each probe runs a tiny BPF program, which samples whichever thread has hit it. */
#pragma once

#include "proc/perf/rings.h"

typedef struct probes probes;

/* Fails where the kernel has none, or they are not safe for that process. */
bool probes_check(const process *target, error *err);
/* NULL where they are forbidden. */
probes *probes_new(const perf_rings *rings, const process *target, uint32_t stack_bytes,
                   error *err);
/* Accepts NULL. */
void probes_free(probes *set);

/* At that offset in an open file. A probe on the return gives a stack, and one on the entry none.
 * `tag` is not 0. */
bool probes_add(probes *set, int file, uint64_t offset, bool on_return, uint32_t tag, error *err);
