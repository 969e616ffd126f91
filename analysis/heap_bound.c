/* Every size of the heap includes garbage, which a later GC may free while a leak takes its place.
 * So a size is a fair start only until a GC of an older generation than the one that left it. */
#include "analysis/heap_bound.h"

#include "base/clock.h"

#include <math.h>

enum {
    NO_GC = -1,
    OLDEST = 2,
    MOST_STARTS = 64, /* between GCs, which bounds the work */
};

typedef struct {
    const curve *sizes;
    int64_t late_ns;
    double slack, best;
} search;

static void try_start(search *self, int64_t from_ns, double size, int64_t until_ns) {
    curve after = curve_since(self->sizes, from_ns);
    /* The GC's figure may count free space, or the garbage of a background GC's young objects. */
    for (size_t i = 0; i < after.count && i < 2 && after.items[i].time_ns < until_ns; i++)
        size = fmin(size, after.items[i].least);
    for (size_t i = 0; i < after.count && after.items[i].time_ns < until_ns; i++) {
        const curve_point *end = &after.items[i];
        if (end->time_ns >= self->late_ns && end->time_ns > from_ns)
            self->best = fmin(self->best, (fmax(end->least - size, 0) + self->slack) /
                                              ns_to_seconds(end->time_ns - from_ns));
    }
}

double heap_bound_rate(const history *past, const curve *sizes, double slack) {
    search self = {sizes, time_between(curve_start_ns(sizes), curve_end_ns(sizes), 2.0 / 3), slack,
                   INFINITY};
    /* By generation, plus 1: when the next GC of an older one ends. */
    int64_t until_ns[OLDEST + 2] = {INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX};
    const gc_record *gc = NULL;
    size_t back = 0;
    for (size_t i = sizes->count; i-- > 0;) {
        for (; (gc = history_collection(past, back)) && gc->end_ns >= sizes->items[i].time_ns;
             back++) {
            int generation = gc->generation < OLDEST ? (int)gc->generation : OLDEST;
            try_start(&self, gc->end_ns, gc->after, until_ns[generation + 1]);
            for (int younger = NO_GC; younger < generation; younger++)
                until_ns[younger + 1] = gc->end_ns;
        }
        if (!gc && past->collection_count > HISTORY_MAX_COLLECTIONS)
            break;
        if (i % (1 + sizes->count / MOST_STARTS) == 0)
            try_start(&self, sizes->items[i].time_ns, sizes->items[i].least, until_ns[NO_GC + 1]);
    }
    /* Of the GCs that are too old to be listed, those of generation 2 are known. Among so many, the
     * least that any left since is what one of generation 1 did. */
    const value_history *full = &past->gen2_live;
    for (size_t i = 0; i < full->count; i++)
        try_start(&self, full->items[i].last_ns, full->items[i].least, INT64_MAX);
    curve floor = curve_floor(sizes);
    int64_t from_ns = full->count ? full->items[full->count - 1].last_ns : curve_start_ns(sizes);
    if (past->collection_count > HISTORY_MAX_COLLECTIONS)
        try_start(&self, from_ns, curve_at(&floor, from_ns), INT64_MAX);
    curve_free(&floor);
    return self.best;
}
