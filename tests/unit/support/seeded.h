/* A small generator with a fixed seed, so that a property test fails the same way every time. */
#pragma once

#include "base/buffer.h"

typedef struct {
    uint64_t state;
} seeded;

uint64_t seeded_next(seeded *random);
size_t seeded_below(seeded *random, size_t bound);

/* Changes, drops or cuts a few bytes. */
void seeded_damage(seeded *random, buffer *bytes);

/* Joins up to `most` of the `pieces`, which end with NULL. */
void seeded_join(seeded *random, buffer *out, const char *const *pieces, size_t most);
