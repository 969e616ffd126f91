/* The stacks of a nettrace stream, which its events name by id until the next sequence point. */
#pragma once

#include "base/buffer.h"

typedef struct {
    uint32_t offset, size;
} stack_place;

/* Zero is empty. */
typedef struct {
    buffer bytes;
    stack_place *items; /* by id, from `first_id` */
    size_t count, capacity;
    uint32_t first_id;
    uint64_t forgotten; /* how many there were before these */
} stack_table;

bool stacks_read_block(stack_table *table, span body);
/* Empty for an unknown id, which leaves `mark` alone. */
span stacks_find(const stack_table *table, uint32_t id, uint64_t *mark);
void stacks_forget(stack_table *table);
void stacks_free(stack_table *table);
