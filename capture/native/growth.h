/* Says which stacks the native memory is due to that a process has gained. Does no I/O. */
#pragma once

#include "proc/held_pages.h"

#define GROWTH_MAX_FAULTS 4000000
#define GROWTH_MAX_BLOCKS 1000000

typedef struct {
    uint64_t address;
    uint32_t stack;
    uint32_t period; /* how many faults it stands for */
    uint32_t arrival;
} sampled_fault;

/* Zero is empty. */
typedef struct {
    struct {
        sampled_fault *items;
        size_t count, capacity;
    } faults;
    struct held_block *blocks;
} growth_evidence;

void growth_note_fault(growth_evidence *evidence, uint64_t address, uint32_t stack,
                       uint32_t period);
/* False past the limit. */
bool growth_note_block(growth_evidence *evidence, uint64_t address, uint64_t size, uint32_t stack);
void growth_note_free(growth_evidence *evidence, uint64_t address);
void growth_forget_blocks(growth_evidence *evidence);
void growth_evidence_free(growth_evidence *evidence);

/* In bytes. */
typedef struct {
    double in_blocks, by_faults, unsampled;
    double released; /* of what was held before */
} growth_sums;

/* Adds bytes to `weights`, by stack. A block that was never freed has as much of itself as is held.
 * Any other page that was gained goes to the faults that were sampled near it. Uses `after` up. */
growth_sums growth_apportion(growth_evidence *evidence, const page_set *before, page_set *after,
                             double *weights);
