#include "analysis/investigation/evidence.h"

#include "base/memory.h"

#include <stdlib.h>

const action_info step_actions[STEP_END] = {
    [STEP_DESCRIPTORS] = {"descriptors", "listing the descriptors",
                          "The kinds of descriptor are not known"},
    [STEP_SNAPSHOT] = {"snapshot", "taking a snapshot of the heap",
                       "What the heap holds is not known"},
    [STEP_STACKS] = {"stacks", "reading the stacks", "What the threads wait for is not known"},
    [STEP_DUMP] = {"dump", "taking a dump, for its fields and locks",
                   "Fields and the owners of locks are not known"},
    [STEP_ALLOCATIONS] = {"alloc", "sampling allocations", "Who allocates it is not known"},
    [STEP_NATIVE_ALLOCATIONS] = {"native-alloc", "sampling native memory",
                                 "Who takes the native memory is not known"},
    [STEP_ASSEMBLY_LOADS] = {"assemblies", "tracing the loads of assemblies",
                             "Who loads the assemblies is not known"},
    [STEP_THREAD_STARTS] = {"threads", "tracing the starts of threads",
                            "Who starts the threads is not known"},
};

void descriptor_tally_add(void *tally, const char *kind) {
    descriptor_tally *self = tally;
    uint32_t number = interned_add(&self->kinds, span_of_text(kind));
    self->counts = array_reserve(self->counts, &self->capacity, (size_t)number + 1, sizeof(double));
    self->counts[number]++;
}

void descriptor_tally_free(descriptor_tally *tally) {
    interned_free(&tally->kinds);
    free(tally->counts);
    *tally = (descriptor_tally){0};
}

void evidence_free(evidence *known) {
    if (known->watched)
        history_free(known->watched);
    heap_series_free(&known->heap);
    heap_summary_free(known->dumped_heap);
    stack_summary_free(known->stacks);
    stack_summary_free(known->first_stacks);
    descriptor_tally_free(&known->first_descriptors);
    descriptor_tally_free(&known->last_descriptors);
    for (size_t i = 0; i < STEP_END; i++)
        profile_free(known->profiles[i]);
    *known = (evidence){0};
}

static bool is_same_finalizer(const stack_summary *earlier, const stack_summary *stacks) {
    return earlier && earlier->finalizer.method &&
           strcmp(earlier->finalizer.method, stacks->finalizer.method) == 0;
}

void evidence_add_stacks(evidence *known, stack_summary *stacks) {
    known->deadlock_looks = stacks->deadlocks.count ? known->deadlock_looks + 1 : 0;
    /* A finalizer that waits in native code, or spins, passes for running. */
    bool is_inside = stacks->finalizer.method && stacks->finalizer.state >= FINALIZER_RUNNING &&
                     strcmp(stacks->finalizer.method, "System.GC.RunFinalizers") != 0;
    known->finalizer_looks = !is_inside                                 ? 0
                             : is_same_finalizer(known->stacks, stacks) ? known->finalizer_looks + 1
                                                                        : 1;
    if (known->first_stacks)
        stack_summary_free(known->stacks);
    else
        known->first_stacks = known->stacks;
    known->stacks = stacks;
}

size_t evidence_count_steps(const evidence *known, step_action action) {
    size_t count = 0;
    for (size_t i = 0; i < known->step_count; i++)
        count += known->steps[i].action == action;
    return count;
}

const step_taken *evidence_find_skipped(const evidence *known, step_action action) {
    for (size_t i = known->step_count; i-- > 0;)
        if (known->steps[i].action == action && known->steps[i].skipped[0])
            return &known->steps[i];
    return NULL;
}
