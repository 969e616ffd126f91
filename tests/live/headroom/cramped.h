/* The Cramped app: a steady service that a test brings close to a limit. */
#pragma once

#include "rules/watching.h"

#define MIB 1048576.0
#define LIMIT_100_MIB "COMPlus_GCHeapHardLimit=6400000"
#define LIMIT_300_MIB "COMPlus_GCHeapHardLimit=12C00000"
/* How much the app allocates between GCs, which otherwise follows the size of the CPU's cache. */
#define GEN0_20_MIB "COMPlus_GCgen0size=1400000"

#define ON(suite, check, runtime)                                                                  \
    LIVE_TEST(suite, check##_on_##runtime) {                                                       \
        check_##check(runtime);                                                                    \
    }

/* `environment` may be NULL. */
app cramped_start(int runtime, const char *const *environment);

/* With one more `"name": value` in its runtimeconfig.json. */
app cramped_start_configured(int runtime, const char *property, const char *const *environment);

/* As a user who has no other process. Needs root. */
app cramped_start_unprivileged(int runtime);

/* Sets its limit on open files to that many above what it has open. */
void leave_descriptors(const app *target, int spare);
/* The same for RLIMIT_NPROC, which binds only one that is unprivileged. */
void leave_threads(const app *target, int spare);

/* The latest value of a vital, such as "heap.limit (B)", in a short run; NaN if it is absent. */
double read_vital(const app *target, const char *name, const char *column);
