/* Probes on the malloc family, which tell whose each block is, for as long as they cost little. */
#pragma once

#include "capture/native/growth.h"
#include "capture/native/stack_table.h"

typedef struct malloc_probes malloc_probes;

/* At first it only counts the calls of malloc. It borrows everything. */
malloc_probes *malloc_probes_start(const process *target, stack_table *stacks,
                                   growth_evidence *evidence);
/* Accepts NULL. */
void malloc_probes_free(malloc_probes *self);

/* Takes the hits that have come. Call it often: it goes on from counting to probing, and gives up
 * before that costs too much. */
void malloc_probes_review(malloc_probes *self);
/* From now on only frees are noted. */
void malloc_probes_wind_down(malloc_probes *self);

/* Why they were given up, and the blocks forgotten; NULL while they work. */
const char *malloc_probes_trouble(const malloc_probes *self);
/* To wait on; NULL while there is nothing to wait for. Accepts NULL. */
const perf_rings *malloc_probes_rings(const malloc_probes *self);
