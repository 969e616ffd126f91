#include "proc/gc_range.h"

enum {
    /* Regions are 4 MiB, or 2 or 1 under a low heap limit; large ones are eight times that. */
    SMALLEST_REGION = 1 << 20,
    REGION = 4 << 20,
    SMALLEST_LARGE_REGION = 8 << 20,
    LARGE_REGION = 32 << 20,
    SHORTEST_RANGE = 32 << 20,
};

static uint64_t length_of(address_range range) {
    return range.end - range.start;
}

static bool may_start_region(uint64_t address) {
    return address % SMALLEST_REGION == 0;
}

static bool is_large_region(uint64_t size) {
    return size == LARGE_REGION || size == LARGE_REGION / 2 || size == SMALLEST_LARGE_REGION;
}

static void close_run(gc_search *search) {
    const gc_candidate *run = &search->run;
    address_range range = run->range;
    bool qualifies = search->in_run && range.end && run->has_close_regions;
    search->in_run = false;
    if (!qualifies)
        return;
    /* Regions are handed out from the bottom, so what lies above the untouched rest is another's.
     */
    if (length_of(run->widest_reserve) > length_of(range) / 2)
        range.end = run->widest_reserve.end;
    if (range.end >= range.start + SHORTEST_RANGE && length_of(range) > length_of(search->best))
        search->best = range;
}

static void open_run(gc_search *search, const mapping *area) {
    bool is_region = area->accessible && may_start_region(area->start);
    search->in_run = true;
    search->run = (gc_candidate){.range.start = area->start,
                                 .last_region = is_region ? area->start : 0,
                                 .starts_in_doubt = area->accessible,
                                 .first_end = area->end};
}

/* The kernel merges the first region with a malloc block right below it. That region is a large
 * one, so the start of the second tells where it begins. A reserve of less than a region is not
 * the rest of the first one, but what the GC has skipped to align it. */
static void settle_start(gc_candidate *run, uint64_t second_region) {
    run->starts_in_doubt = false;
    run->may_be_padded = second_region - run->first_end < REGION;
    if (run->may_be_padded)
        return;
    for (uint64_t size = LARGE_REGION; size >= SMALLEST_LARGE_REGION; size /= 2) {
        if (second_region >= run->range.start + size && second_region - size < run->first_end) {
            run->range.start = run->last_region = second_region - size;
            return;
        }
    }
}

static void add_region(gc_candidate *run, uint64_t start) {
    /* A large region after such padding is the first, however well aligned the mapping below. */
    if (run->may_be_padded && is_large_region(start - run->last_region))
        run->range.start = run->last_region;
    run->may_be_padded = false;
    if (run->starts_in_doubt)
        settle_start(run, start);
    /* What comes before the first region is not the GC's, or changes as its side tables grow. */
    if (!run->last_region)
        run->range.start = start;
    /* Segments, which older runtimes have in place of regions, lie much further apart. */
    run->has_close_regions |= run->last_region && start - run->last_region <= LARGE_REGION;
    run->last_region = start;
}

bool may_be_gc_memory(const mapping *area) {
    return area->backing == BACKING_NONE && !area->executable && !area->unaccounted &&
           !area->no_huge_pages && (area->accessible || area->undumped);
}

void gc_search_add(gc_search *search, const mapping *area) {
    gc_candidate *run = &search->run;
    bool resumes = area->accessible && !search->previous.accessible;
    if (area->start != search->previous.end || (resumes && !may_start_region(area->start)))
        close_run(search);
    search->previous = *area;
    search->has_segments |= area->backing == BACKING_SEGMENTS_GC;
    if (!may_be_gc_memory(area)) {
        close_run(search);
        return;
    }
    if (!search->in_run)
        open_run(search, area);
    else if (resumes)
        add_region(run, area->start);
    else if (area->accessible && run->starts_in_doubt)
        run->first_end = area->end;
    if (!mapping_is_runtime_reserve(area))
        return;
    run->range.end = area->end;
    if (mapping_size(area) > length_of(run->widest_reserve))
        run->widest_reserve = (address_range){area->start, area->end};
}

address_range gc_search_finish(gc_search *search) {
    close_run(search);
    return search->has_segments ? (address_range){0} : search->best;
}
