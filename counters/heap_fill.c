#include "counters/heap_fill.h"

#include <math.h>

/* GCs that gave up held 13 to 20 MB that they could not use, under limits of 100 and 200 MiB. More
 * than that is memory that a GC has not yet given back. */
#define MOST_SLACK_BYTES 16e6
#define STEADY_SHARE 0.02

void heap_fill_init(heap_fill *fill) {
    *fill = (heap_fill){.size = NAN, .committed_then = NAN};
}

void heap_fill_note_tick(heap_fill *fill, const double values[VITAL_COUNT], double committed) {
    const double now[GC_HEAP_COUNT] = {
        [GC_SMALL_OBJECTS] = fmax(values[VITAL_GEN1] + values[VITAL_GEN2], 0),
        [GC_LARGE_OBJECTS] = fmax(values[VITAL_LOH], 0),
        [GC_PINNED_OBJECTS] = fmax(values[VITAL_POH], 0),
    };
    double most_growth = 0;
    for (gc_heap_kind heap = 0; heap < GC_HEAP_COUNT; heap++) {
        if (now[heap] - fill->of_heap[heap] > most_growth) {
            most_growth = now[heap] - fill->of_heap[heap];
            fill->growing = heap;
        }
        fill->of_heap[heap] = now[heap];
    }
    fill->size = values[VITAL_HEAP];
    fill->committed_then = committed;
}

void heap_fill_note_collection(heap_fill *fill, const double values[VITAL_COUNT],
                               double committed) {
    fill->after = fmax(values[VITAL_HEAP_AFTER], 0);
    fill->peak = fmax(fill->peak, values[VITAL_HEAP_BEFORE]);
    if (isnan(values[VITAL_HEAP_LIVE])) {
        fill->young_garbage = fmax(values[VITAL_HEAP_BEFORE] - values[VITAL_HEAP_AFTER], 0);
        return;
    }
    /* One that comes right after another frees little of what the heap has held. That says nothing
     * new, unless more has survived it. */
    bool has_grown = values[VITAL_HEAP_LIVE] > fill->live * (1 + STEADY_SHARE);
    fill->live = values[VITAL_HEAP_LIVE];
    fill->old_garbage = fmax(fill->peak - fill->live, has_grown ? 0 : fill->old_garbage);
    fill->peak = 0;
    fill->after = fill->live;
    fill->slack =
        fmin(fmax(committed - fmax(values[VITAL_HEAP_BEFORE], fill->live), 0), MOST_SLACK_BYTES);
}

void heap_fill_forget_size(heap_fill *fill) {
    fill->size = NAN;
}

static double needed_bytes(const heap_fill *fill, double committed) {
    /* Ticks are too far apart for a fast leak, whose growth the GC has to commit. */
    double size = isnan(fill->size)
                      ? committed
                      : fmin(fill->size + fmax(committed - fill->committed_then, 0), committed);
    if (isnan(size))
        return NAN;
    double needed =
        fmax(size - fmax(fill->young_garbage, fill->old_garbage), fill->after - fill->old_garbage);
    return fmin(fmin(fmax(needed, fill->live), size) + fill->slack, committed);
}

/* What has come since the last collection is put down to the heap that grew the most before it. */
static gauge fullest_heap(const heap_fill *fill, const gc_limit *limit, double size) {
    gauge fullest = {size, limit->total};
    double known = 0;
    for (gc_heap_kind heap = 0; heap < GC_HEAP_COUNT; heap++)
        known += fill->of_heap[heap];
    for (gc_heap_kind heap = 0; heap < GC_HEAP_COUNT && known > 0; heap++) {
        gauge part = {fill->of_heap[heap] + (heap == fill->growing ? size - known : 0),
                      limit->of_heap[heap]};
        if (part.limit > 0 && part.used / part.limit > fullest.used / fullest.limit)
            fullest = part;
    }
    return fullest;
}

double heap_fill_share(const heap_fill *fill, const gc_limit *limit, double committed) {
    gauge fullest = fullest_heap(fill, limit, needed_bytes(fill, committed));
    return fullest.used / fullest.limit;
}

double heap_fill_ceiling(const heap_fill *fill, const gc_limit *limit) {
    double ceiling = 0;
    double known = 0;
    for (gc_heap_kind heap = 0; heap < GC_HEAP_COUNT; heap++) {
        ceiling += heap == fill->growing ? limit->of_heap[heap] : fill->of_heap[heap];
        known += fill->of_heap[heap];
    }
    return limit->of_heap[fill->growing] > 0 && known > 0 ? floor(ceiling) : limit->total;
}
