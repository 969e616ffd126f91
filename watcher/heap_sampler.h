/* Reads the heap's sizes from a process's memory, with no stop and no session. */
#pragma once

#include "counters/vitals.h"
#include "target/target.h"

/* What it gives, each as it is at that moment. */
#define HEAP_SIZE_VITALS                                                                           \
    (VITAL_BIT(VITAL_HEAP) | VITAL_BIT(VITAL_GEN0) | VITAL_BIT(VITAL_GEN1) |                       \
     VITAL_BIT(VITAL_GEN2) | VITAL_BIT(VITAL_LOH) | VITAL_BIT(VITAL_POH))

typedef enum {
    HEAP_SAMPLER_AWAITS_GC, /* which a runtime sets up as it starts */
    HEAP_SAMPLER_READY,
    HEAP_SAMPLER_STARVED, /* nearly all of its recent reads fell inside a GC; it stays so */
    HEAP_SAMPLER_UNABLE,
} heap_sampler_state;

typedef struct heap_sampler heap_sampler;

/* Looks for the GC before it returns. `watched` must outlive it. */
heap_sampler *heap_sampler_new(const target *watched);
/* Accepts NULL. */
void heap_sampler_free(heap_sampler *self);

heap_sampler_state heap_sampler_get_state(const heap_sampler *self);
/* Why it is starved or unable. */
const error *heap_sampler_trouble(const heap_sampler *self);

/* Sets those of `wanted` in `values`. False, with nothing set, inside a GC or without one. */
bool heap_sampler_read(heap_sampler *self, vital_set wanted, double values[VITAL_COUNT]);

/* When to read next, for a caller who would wait `delay_ms`: sooner after a miss, and later if
 * reading that often would cost too much. */
uint64_t heap_sampler_pace(const heap_sampler *self, uint64_t delay_ms);
/* Whether a read now keeps within its share of a core. Other rules may be polled more often. */
bool heap_sampler_is_rested(const heap_sampler *self);
/* Lets the next read come at once. */
void heap_sampler_end_rest(heap_sampler *self);
