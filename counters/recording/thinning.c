#include "counters/recording/thinning.h"

#include <math.h>

/* The half of the burst that only generation 2 and the extremes may draw on. */
#define RESERVE (THINNING_COLLECTION_BURST / 2.0)

void thinning_refill(thinning *thin, int64_t now_ns) {
    double seconds = fmax(ns_to_seconds(now_ns) - ns_to_seconds(thin->refilled_ns), 0);
    thin->refilled_ns = now_ns;
    thin->collections_spent =
        fmax(thin->collections_spent - seconds * THINNING_COLLECTIONS_PER_S, 0);
    thin->polls_spent = fmax(thin->polls_spent - seconds * THINNING_POLLS_PER_S, 0);
    thin->passed = 0;
}

/* A bit for each held collection that must not be lost. */
static uint64_t find_extremes(const thinning *thin) {
    const gc_record *held = thin->held;
    size_t most_before = 0;
    size_t most_after = 0;
    size_t least_after = 0;
    uint64_t last_full = 0;
    uint64_t least_full = 0;
    double least_full_after = INFINITY;
    for (size_t i = 0; i < thin->held_count; i++) {
        if (held[i].before > held[most_before].before || isnan(held[most_before].before))
            most_before = i;
        if (held[i].after > held[most_after].after)
            most_after = i;
        if (held[i].after < held[least_after].after)
            least_after = i;
        if (held[i].generation != 2)
            continue;
        last_full = UINT64_C(1) << i;
        if (held[i].after <= least_full_after) {
            least_full = last_full;
            least_full_after = held[i].after;
        }
    }
    return UINT64_C(1) << most_before | UINT64_C(1) << most_after | UINT64_C(1) << least_after |
           last_full | least_full;
}

/* Drops the oldest collections, except the extremes, until only `most` are held. */
static void drop_down_to(thinning *thin, double most, bool spares_full) {
    uint64_t extremes = find_extremes(thin);
    size_t count = thin->held_count;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_spared = (extremes >> i & 1) || (spares_full && thin->held[i].generation == 2);
        if (is_spared || (double)thin->held_count <= most)
            thin->held[kept++] = thin->held[i];
        else
            thin->held_count--;
    }
}

bool thinning_passes_collection(thinning *thin, const gc_record *collection) {
    /* Once one is held the rest are too, which keeps them in order. */
    if (!thin->held_count && thin->passed < THINNING_MAX_PER_TICK &&
        thin->collections_spent < RESERVE) {
        thin->passed++;
        thin->collections_spent++;
        return true;
    }
    thin->held[thin->held_count++] = *collection;
    drop_down_to(thin, THINNING_MAX_PER_TICK, true);
    drop_down_to(thin, THINNING_MAX_PER_TICK, false);
    return false;
}

size_t thinning_release(thinning *thin, bool is_last_chance) {
    double left = THINNING_COLLECTION_BURST - thin->collections_spent;
    if (!thin->held_count || (!is_last_chance && left < __builtin_popcountll(find_extremes(thin))))
        return 0;
    drop_down_to(thin, left - RESERVE, true);
    drop_down_to(thin, left, false);
    size_t count = thin->held_count;
    thin->collections_spent += (double)count;
    thin->held_count = 0;
    return count;
}

bool thinning_passes_poll(thinning *thin, const double values[VITAL_COUNT],
                          const double written[VITAL_COUNT]) {
    bool moved = false;
    for (vital_id id = 0; id < VITAL_COUNT; id++)
        moved |= fabs(values[id] - written[id]) > fabs(written[id]) * THINNING_NOTABLE_SHARE;
    if (!moved || thin->polls_spent + 1 > THINNING_POLL_BURST)
        return false;
    thin->polls_spent++;
    return true;
}
