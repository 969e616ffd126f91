#include "proc/map_tally.h"

#include <math.h>

enum {
    PAGE = 4 << 10,
    LARGEST_GUARD = 64 << 10,
    SMALLEST_STACK = 12 << 10,
    LARGEST_SIGNAL_STACK = 64 << 10,
    STACK_SIZE_STEP = 256 << 10,
    LARGEST_PLAIN_STACK = 16 << 20,
    LOADER_BLOCK = 64 << 10,
    LARGEST_LOADER_HEAP = 16 << 20,
    WIDEST_CODE_GAP = 64 << 20,
    /* Bytes of the GC's range for each byte of its side tables. */
    PER_BRICK_BYTE = 2048,
    PER_MARK_BYTE = 128,
};

static uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static uint64_t overlap(const mapping *area, address_range range) {
    uint64_t start = area->start > range.start ? area->start : range.start;
    uint64_t end = least(area->end, range.end);
    return end > start ? end - start : 0;
}

static bool is_thread_stack(const mapping *area, const mapping *below) {
    uint64_t size = mapping_size(area);
    bool has_guard = below->end == area->start && !below->accessible && !below->undumped &&
                     !below->unaccounted && mapping_size(below) <= LARGEST_GUARD;
    if (area->no_huge_pages)
        return has_guard || area->holds_guard;
    /* Before Linux 6.7 a stack merges with a malloc block above it, which spoils its round size.
     * The block then holds most of the bytes. */
    return has_guard && size >= SMALLEST_STACK &&
           (size <= LARGEST_SIGNAL_STACK ||
            (size % STACK_SIZE_STEP == 0 && size <= LARGEST_PLAIN_STACK));
}

/* Without W^X, code and loader heaps are anonymous blocks in one reservation, among images. */
static void follow_code_area(map_tally *tally, const mapping *area) {
    bool is_anonymous = area->backing == BACKING_NONE;
    if (is_anonymous && area->executable)
        tally->in_code_area = true;
    else if (area->start != tally->previous.end || area->unaccounted || area->no_huge_pages ||
             (is_anonymous && mapping_size(area) > WIDEST_CODE_GAP))
        tally->in_code_area = false;
}

/* The side tables grow with the heap, by about 1% of it, so they must not pass for a native leak.
 * They share a reservation that is known by the length of its second table, the bricks, and ends
 * with the mark array. The first is left out, as it may have merged with a malloc block. */
static void follow_gc_tables(map_tally *tally, const mapping *area) {
    uint64_t range = tally->layout->range.end - tally->layout->range.start;
    uint64_t bricks = range / PER_BRICK_BYTE, slack = bricks / 64 + PAGE;
    if (area->start != tally->previous.end || !may_be_gc_memory(area)) {
        tally->last_reserve = (mapping){0};
        tally->tables_end = tally->bytes_since_reserve = 0;
    }
    if (!mapping_is_runtime_reserve(area))
        return;
    /* The first two tables are of one length, and at most half of the range is ever in use. */
    uint64_t length = area->end - tally->last_reserve.end;
    bool is_bricks = range && length + slack >= bricks && length <= bricks + slack &&
                     least(mapping_size(area), mapping_size(&tally->last_reserve)) >= bricks / 2;
    if (is_bricks && !tally->tables_end) {
        tally->tables_end = area->end + range / PER_MARK_BYTE;
        tally->bytes[MAP_NATIVE] -= tally->bytes_since_reserve;
        tally->bytes[MAP_GC_HEAP] += tally->bytes_since_reserve;
    }
    tally->last_reserve = *area;
    tally->bytes_since_reserve = 0;
}

static bool is_loader_heap(const map_tally *tally, const mapping *area) {
    const mapping *below = &tally->previous;
    if (!tally->in_code_area || mapping_size(area) > LARGEST_LOADER_HEAP)
        return false;
    /* Stubs have their data in the pages after them. */
    if (below->executable && below->backing == BACKING_NONE)
        return true;
    return area->start % LOADER_BLOCK == 0 &&
           (!below->accessible || tally->previous_part == MAP_CODE);
}

static map_part part_outside_range(const map_tally *tally, const mapping *area) {
    switch (area->backing) {
    case BACKING_MAIN_STACK:
        return MAP_STACKS;
    case BACKING_DOUBLE_MAPPER:
        return MAP_CODE;
    case BACKING_SEGMENTS_GC:
    case BACKING_FILE:
        return MAP_FILES;
    case BACKING_NONE:
    case BACKING_OTHER:
        break;
    }
    if (area->executable)
        return MAP_CODE;
    if (area->end <= tally->tables_end)
        return MAP_GC_HEAP;
    if (is_loader_heap(tally, area))
        return MAP_CODE;
    return is_thread_stack(area, &tally->previous) ? MAP_STACKS : MAP_NATIVE;
}

void map_tally_add(void *context, const mapping *area) {
    map_tally *tally = context;
    uint64_t inside = area->backing == BACKING_NONE ? overlap(area, tally->layout->range) : 0;
    gc_search_add(&tally->search, area);
    follow_code_area(tally, area);
    follow_gc_tables(tally, area);
    /* Of a mapping that lies across an edge, the GC's share is taken to be resident. */
    uint64_t heap_bytes = least(area->bytes, inside);
    map_part part = inside ? MAP_NATIVE : part_outside_range(tally, area);
    tally->range_seen += inside;
    tally->bytes[MAP_GC_HEAP] += heap_bytes;
    tally->bytes[part] += area->bytes - heap_bytes;
    if (part == MAP_NATIVE)
        tally->bytes_since_reserve += area->bytes - heap_bytes;
    tally->previous = *area;
    tally->previous_part = part;
}

bool map_tally_finish(map_tally *tally, memory_map *map) {
    gc_layout *layout = tally->layout;
    address_range used = layout->range;
    address_range found = gc_search_finish(&tally->search);
    for (map_part part = 0; part < MAP_PART_COUNT; part++)
        map->bytes[part] = (double)tally->bytes[part];
    map->found_gc_heap = used.end != 0;
    if (!map->found_gc_heap)
        map->bytes[MAP_GC_HEAP] = NAN;
    /* Only an exec takes a range away. */
    bool is_still_there = tally->range_seen > (used.end - used.start) / 2;
    if (layout->has_segments || (layout->is_confirmed && is_still_there))
        return true;
    bool agrees = found.start == used.start && found.end == used.end;
    layout->range = found;
    layout->is_confirmed = agrees && found.end;
    return agrees;
}
