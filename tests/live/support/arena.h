/* Memory that lasts until the test ends, so that tests neither free nor leak. */
#pragma once

#include <stddef.h>

/* Zeroed; never NULL. */
void *arena_alloc(size_t size);

size_t arena_mark(void);

/* Frees everything allocated since `mark`. */
void arena_release(size_t mark);
