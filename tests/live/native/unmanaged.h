/* The Unmanaged app, and the profiles that the kernel samples of it. */
#pragma once

#include "trace/busy.h"

/* Of native-alloc on .NET 8, during `leak hglobal 10`. */
#define STORED_NATIVE_TRACE (CLRWATCH_SOURCE_DIR "/tests/formats/1/native.nettrace")

#define UNTIL_STOPPED(target, profile)                                                             \
    "trace", "-p", (target).pid, "--profile", profile, "--duration", "0", "--format", "folded"

app unmanaged_start(int runtime);

/* Returns once it samples, and its probes are in place or given up. */
child *await_sampling(child *run);
/* Ends the run, and weighs what it prints. */
weights finish_profile(child *run);
