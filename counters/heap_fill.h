/* How much of the GC's limit a heap needs: its size, less the garbage that its last collections
 * lead us to expect in it. A healthy heap may fill with garbage right up to its limit. */
#pragma once

#include "counters/vitals.h"

typedef struct {
    double size, committed_then; /* at the runtime's last tick */
    double after, live;
    double young_garbage, old_garbage; /* what the last collection of each kind freed */
    double peak;                       /* on entry to any collection since the last of gen 2 */
    double slack;                      /* committed, and not in use even before the last gen 2 GC */
    double of_heap[GC_HEAP_COUNT];     /* as of the last collection */
    gc_heap_kind growing;
} heap_fill;

void heap_fill_init(heap_fill *fill);

/* `committed` is the GC's committed memory at that moment, or NaN. */
void heap_fill_note_tick(heap_fill *fill, const double values[VITAL_COUNT], double committed);
void heap_fill_note_collection(heap_fill *fill, const double values[VITAL_COUNT], double committed);
/* The runtime's figures have stopped coming. */
void heap_fill_forget_size(heap_fill *fill);

/* Of the heap that is nearest its limit. Without a size it goes by `committed`, which may be NaN.
 */
double heap_fill_share(const heap_fill *fill, const gc_limit *limit, double committed);

/* The whole heap's size when the first of its parts is full. */
double heap_fill_ceiling(const heap_fill *fill, const gc_limit *limit);
