/* What an investigation has gathered, and the steps that it took. */
#pragma once

#include "analysis/investigation/holder_growth.h"
#include "analysis/profile/profile.h"
#include "analysis/stacks/summary.h"
#include "counters/history.h"

#define EVIDENCE_MOST_STEPS 24

typedef enum {
    STEP_DESCRIPTORS,
    STEP_SNAPSHOT,
    STEP_STACKS,
    STEP_DUMP, /* for fields and locks, where memory cannot be read */
    STEP_ALLOCATIONS,
    STEP_NATIVE_ALLOCATIONS,
    STEP_ASSEMBLY_LOADS,
    STEP_THREAD_STARTS,
    STEP_END,
} step_action;

typedef struct {
    const char *name;      /* "snapshot" */
    const char *doing;     /* "taking a snapshot of the heap" */
    const char *left_open; /* a sentence, for when it is skipped */
} action_info;
extern const action_info step_actions[STEP_END];

typedef struct {
    step_action action;
    double at_s;       /* from the start of the investigation */
    double pause_ms;   /* NaN if it is not known */
    char skipped[400]; /* why it gave nothing; else empty */
} step_taken;

/* How many descriptors there are of each kind, such as "TCP connections to 10.0.0.7:5432". */
typedef struct {
    interned kinds;
    double *counts; /* by number there */
    size_t capacity;
} descriptor_tally;

void descriptor_tally_add(void *tally, const char *kind);
void descriptor_tally_free(descriptor_tally *tally);

/* Zero is empty. It owns all that it points to. */
typedef struct {
    history *watched; /* a copy from the end of the watch, which later steps have not disturbed */
    bool is_of_files; /* so there is no history, and the time between snapshots is not known */
    step_taken steps[EVIDENCE_MOST_STEPS];
    size_t step_count;

    heap_series heap;
    heap_summary *dumped_heap;   /* with the fields that the runtime's snapshots lack */
    stack_summary *stacks;       /* the latest */
    stack_summary *first_stacks; /* NULL while those are the first */
    bool ends_snapshots;         /* one has paused too long or had no room, as the next would */
    size_t deadlock_looks;       /* in a row, up to those */
    size_t finalizer_looks;      /* likewise, of the finalizer thread inside one finalizer */
    descriptor_tally first_descriptors, last_descriptors;
    profile *profiles[STEP_END]; /* by the step that took each */
} evidence;

void evidence_free(evidence *known);
/* Takes them over. */
void evidence_add_stacks(evidence *known, stack_summary *stacks);
size_t evidence_count_steps(const evidence *known, step_action action);
/* The last one of that action that gave nothing; else NULL. */
const step_taken *evidence_find_skipped(const evidence *known, step_action action);
