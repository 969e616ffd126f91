/* The stacks of the kernel's samples: unwound as they come, weighed, and named at the end. */
#pragma once

#include "capture/native/code_index.h"
#include "proc/perf/rings.h"

/* Past this, a new stack counts as unknown. */
#define STACK_TABLE_MAX_BYTES (128U << 20)

/* Set `code`, and zero the rest. */
typedef struct {
    code_index *code;
    interned stacks; /* of places, the innermost first */
    double *weights;
    size_t weight_capacity;
} stack_table;

/* These return a stack's number. `top`, if it is not NULL, names a frame above the sample's own. */
uint32_t stack_table_add(stack_table *table, const perf_sample *sample, const char *top,
                         const char *module);
uint32_t stack_table_add_label(stack_table *table, const char *name);

/* Fills the tree of `result` with those that have a weight. */
void stack_table_build(stack_table *table, const symbol_table *of_runtime, profile *result);
/* Frees `code` too. */
void stack_table_free(stack_table *table);
