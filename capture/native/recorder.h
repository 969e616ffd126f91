/* Takes a native-cpu or a native-alloc profile of a process from the kernel's samples. Nothing is
 * stopped. Its functions block. */
#pragma once

#include "capture/native/stack_table.h"

#include <stdatomic.h>

typedef struct {
    profile_kind kind;
    const process *target; /* borrowed */
    unsigned runtime_major;
    bool reads_memory;
    const char *why_no_probes; /* NULL to use them where that is allowed and cheap */
    double duration_s;         /* may be INFINITY */
} recorder_config;

/* For other threads to set and to read. */
typedef struct {
    atomic_bool should_finish, is_cancelled;
    atomic_bool is_ready;   /* all that it will gain from now on is seen */
    atomic_bool has_probes; /* which must not be left unwatched */
    atomic_int_fast64_t began_ns;
} recorder_signals;

typedef struct native_recorder native_recorder;

/* Sampling begins at once. NULL, with what forbids it, if it cannot. */
native_recorder *native_recorder_open(const recorder_config *config, recorder_signals *signals,
                                      error *err);
/* Until its time is over, the process has exited, or a signal says so. */
bool native_recorder_run(native_recorder *self, error *err);
profile *native_recorder_profile(native_recorder *self, const symbol_table *of_runtime);
/* Accepts NULL. */
void native_recorder_free(native_recorder *self);
