/* The Unmanaged app, and the profiles that the kernel samples of it. */
#pragma once

#include "trace/busy.h"

#define UNTIL_STOPPED(target, profile)                                                             \
    "trace", "-p", (target).pid, "--profile", profile, "--duration", "0", "--format", "folded"

app unmanaged_start(int runtime);

/* Returns once it samples, and its probes are in place or given up. */
child *await_sampling(child *run);
/* Ends the run, and weighs what it prints. */
weights finish_profile(child *run);
