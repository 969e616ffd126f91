#include "capture/trace_plan.h"

#include "counters/event_counters.h"
#include "counters/meters.h"
#include "counters/runtime_vitals.h"
#include "counters/selection.h"

#define PULSE_S 5
/* For AllocationSampled. A runtime before .NET 10 has no event under it. */
#define ALLOCATION_SAMPLING_KEYWORD 0x80000000000U

enum {
    LOADER_KEYWORD = 0x8,
    JIT_KEYWORD = 0x10,
    EXCEPTION_KEYWORD = 0x8000,
    THREADING_KEYWORD = 0x10000,
    /* The rundown lacks the code that is gone by the end. Only verbose loads carry names. */
    NAMING_KEYWORDS = LOADER_KEYWORD | JIT_KEYWORD,
    LEVEL_ERROR = 2,
    LEVEL_INFORMATIONAL = 4,
    LEVEL_VERBOSE = 5,
};

static void add_profile(provider_list *list, profile_kind kind) {
    static const trace_provider of_runtime[] = {
        [PROFILE_CPU] = {GC_PROVIDER, NAMING_KEYWORDS, LEVEL_VERBOSE, NULL},
        [PROFILE_ALLOC] = {GC_PROVIDER, NAMING_KEYWORDS | GC_KEYWORD | ALLOCATION_SAMPLING_KEYWORD,
                           LEVEL_VERBOSE, NULL},
        [PROFILE_EXCEPTIONS] = {GC_PROVIDER, NAMING_KEYWORDS | EXCEPTION_KEYWORD, LEVEL_VERBOSE,
                                NULL},
        [PROFILE_GC] = {GC_PROVIDER, GC_KEYWORD, LEVEL_INFORMATIONAL, NULL},
        [PROFILE_ASSEMBLIES] = {GC_PROVIDER, NAMING_KEYWORDS, LEVEL_VERBOSE, NULL},
        [PROFILE_THREADS] = {GC_PROVIDER, NAMING_KEYWORDS | THREADING_KEYWORD, LEVEL_INFORMATIONAL,
                             NULL},
    };
    if (kind == PROFILE_CPU)
        providers_add(list, &(trace_provider){SAMPLER_PROVIDER, 0, LEVEL_INFORMATIONAL, NULL});
    if (kind < PROFILE_NONE && !profile_is_native(kind))
        providers_add(list, &of_runtime[kind]);
}

/* The runtime notices that a client has gone only when it has something to send. Beside Meters, a
 * first tick of counters could deadlock a runtime that is starting. */
static void add_pulse(provider_list *list) {
    const trace_provider *given = providers_find(list, RUNTIME_PROVIDER);
    if (providers_find(list, SAMPLER_PROVIDER) || providers_find(list, METERS_PROVIDER) ||
        (given && given->arguments && strstr(given->arguments, "EventCounterIntervalSec")))
        return;
    buffer arguments = {0};
    event_counters_arguments(&arguments, PULSE_S);
    providers_add(list, &(trace_provider){RUNTIME_PROVIDER, 0, LEVEL_ERROR, arguments.data});
    buffer_free(&arguments);
}

bool trace_plan_make(trace_plan *plan, profile_kind kind, const char *more, error *err) {
    *plan = (trace_plan){.has_stacks = kind != PROFILE_GC || more};
    add_profile(&plan->providers, kind);
    bool ok = !more || providers_parse(&plan->providers, more, err);
    add_pulse(&plan->providers);
    buffer request = {0};
    trace_config config = trace_plan_config(plan, 1);
    ok = ok && message_encode_tracing(&request, IPC_COLLECT_TRACING3, &config, err);
    buffer_free(&request);
    if (!ok)
        error_add_context(err, "--providers");
    return ok;
}

void trace_plan_free(trace_plan *plan) {
    providers_free(&plan->providers);
}

trace_config trace_plan_config(const trace_plan *plan, uint32_t buffer_mb) {
    return (trace_config){.providers = plan->providers.items,
                          .provider_count = plan->providers.count,
                          .buffer_mb = buffer_mb,
                          .rundown = plan->has_stacks,
                          .stacks = plan->has_stacks};
}
