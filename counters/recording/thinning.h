/* Chooses which collections and polls a recording keeps, so that a storm of either cannot decide
 * its size. Zero is the state to start with. */
#pragma once

#include "counters/stream.h"

#define THINNING_COLLECTIONS_PER_S 1
#define THINNING_COLLECTION_BURST 2000
#define THINNING_MAX_PER_TICK 32
#define THINNING_POLLS_PER_S 0.25
#define THINNING_POLL_BURST 600
#define THINNING_NOTABLE_SHARE 0.05

typedef struct {
    int64_t refilled_ns;
    double collections_spent, polls_spent; /* out of the two _BURST budgets */
    size_t passed;                         /* since the last tick */
    gc_record held[THINNING_MAX_PER_TICK + 1];
    size_t held_count;
} thinning;

/* Call it on each of our ticks. */
void thinning_refill(thinning *thin, int64_t now_ns);

/* True if the collection is to be written now. Else it is held, and may be dropped later. */
bool thinning_passes_collection(thinning *thin, const gc_record *collection);

/* Returns how many at the start of `held` to write; they stay valid until the next call. Unless
 * `is_last_chance`, it returns 0 until the budget covers the GCs with the extreme sizes. */
size_t thinning_release(thinning *thin, bool is_last_chance);

/* `written` has each vital as the recording last had it. */
bool thinning_passes_poll(thinning *thin, const double values[VITAL_COUNT],
                          const double written[VITAL_COUNT]);
