/* What a kind of runtime cannot do, and why. It is checked first, because such a runtime takes the
 * request, and answers with something that misleads. */
#pragma once

#include "target/target.h"

typedef enum {
    ABILITY_FULL_DUMP,
    ABILITY_SMALL_DUMP,
    ABILITY_HEAP_WALK,
    ABILITY_CPU_SAMPLES,
    ABILITY_ALLOCATION_SAMPLES,
    ABILITY_PERF_MAP,
} runtime_ability;

/* A process that we cannot look into is taken to be able. */
bool runtime_check_ability(const target *found, runtime_ability wanted, error *err);

/* False for a process that we cannot look into. */
bool runtime_is_native_aot(const target *found);

/* Whether it is past the point at which a diagnostic port holds it. `info` is its latest answer. */
bool runtime_has_started(const target *found, const runtime_info *info);
