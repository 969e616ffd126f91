#include "memory/native/owners.h"

#include "base/memory.h"
#include "base/sorted.h"

#include <stdlib.h>

static void explain(const malloc_arenas *arenas, native_summary *summary) {
    if (arenas->other_allocator)
        native_note_missing(summary,
                            "The process has %s, whose malloc clrwatch cannot read: that memory "
                            "counts as other mappings and the rest.",
                            arenas->other_allocator);
    else if (arenas->outcome == MALLOC_NO_GLIBC)
        native_note_missing(summary, "No glibc is mapped, so malloc's memory is not told apart.");
    else if (arenas->outcome == MALLOC_NOT_FOUND)
        native_note_missing(
            summary, "glibc's arenas were not found, so malloc's memory is not told apart.%s",
            summary->is_of_dump ? " Only a dump of type full has them." : "");
    if (arenas->outcome == MALLOC_BROKEN)
        native_note_missing(summary,
                            "Some of malloc's lists could not be followed, as they were changing, "
                            "%s or damaged: free space is too low.",
                            summary->is_of_dump ? "absent" : "swapped out");
    if (arenas->outcome == MALLOC_OVER_LIMIT)
        native_note_missing(summary,
                            "malloc has more free chunks than are read: free space is too low.");
}

/* A stack may have merged with a block. */
static bool may_hold_blocks(const native_area *area) {
    return area->owner == OWNER_REST || area->owner == OWNER_STACKS;
}

/* The first of `list` that ends after `address`. */
static size_t first_after(const extent_list *list, uint64_t address) {
    size_t below = SORTED_COUNT_UP_TO(list, address);
    return below && list->items[below - 1].end > address ? below - 1 : below;
}

static bool search_stretch(malloc_reader *reader, extent stretch, const extent_list *heaps,
                           extent_list *blocks) {
    for (size_t i = first_after(heaps, stretch.start);
         i < heaps->count && heaps->items[i].start < stretch.end; i++) {
        if (!malloc_find_mapped(reader, (extent){stretch.start, heaps->items[i].start}, blocks))
            return false;
        stretch.start = heaps->items[i].end > stretch.start ? heaps->items[i].end : stretch.start;
    }
    return malloc_find_mapped(reader, stretch, blocks);
}

static bool find_blocks(malloc_reader *reader, const native_area_list *areas,
                        const extent_list *heaps, extent_list *blocks) {
    for (size_t i = 0; i < areas->count; i++) {
        if (!may_hold_blocks(&areas->items[i]))
            continue;
        extent stretch = {areas->items[i].start, areas->items[i].end};
        while (i + 1 < areas->count && areas->items[i + 1].start == stretch.end &&
               may_hold_blocks(&areas->items[i + 1]))
            stretch.end = areas->items[++i].end;
        if (!search_stretch(reader, stretch, heaps, blocks))
            return false;
    }
    return true;
}

/* Returns all that is malloc's, in order. */
static extent_list read_malloc(malloc_reader *reader, const native_area_list *areas,
                               native_summary *summary) {
    reader->steps_left = NATIVE_MAX_STEPS;
    malloc_arenas arenas = malloc_read_arenas(reader);
    extent_list blocks = {0};
    explain(&arenas, summary);
    summary->allocator = arenas.other_allocator ? arenas.other_allocator
                         : arenas.arena_count   ? "glibc"
                                                : NULL;
    summary->arena_count = arenas.arena_count;
    summary->arena_size = arenas.size;
    summary->arena_free = arenas.free;
    summary->is_approximate = arenas.outcome == MALLOC_CHANGING;
    summary->bytes[OWNER_ARENAS_KEPT] = arenas.kept;
    summary->bytes[OWNER_ARENAS_IN_USE] = arenas.held > arenas.kept ? arenas.held - arenas.kept : 0;
    reader->steps_left = NATIVE_MAX_STEPS;
    if (arenas.arena_count && !find_blocks(reader, areas, &arenas.heaps, &blocks))
        native_note_missing(summary, "There are more pages than are searched for the blocks that "
                                     "malloc mapped: some may count as other mappings.");
    summary->mapped_count = blocks.count;
    for (size_t i = 0; i < blocks.count; i++) {
        extent block = *(extent *)ARRAY_PUSH(&arenas.heaps) = blocks.items[i];
        summary->mapped_size += block.end - block.start;
        summary->bytes[OWNER_MALLOC_MAPPED] +=
            reader->meter.held(reader->meter.context, block.start, block.end);
    }
    free(blocks.items);
    SORTED_SORT(&arenas.heaps);
    return arenas.heaps;
}

static uint64_t bytes_beside(const native_area *area, const extent_list *taken, page_meter meter) {
    uint64_t left = area->bytes;
    uint64_t at = area->start;
    for (size_t i = first_after(taken, at); i < taken->count && taken->items[i].start < area->end;
         i++) {
        extent part = taken->items[i];
        part.start = part.start > at ? part.start : at;
        at = part.end < area->end ? part.end : area->end;
        if (part.start == area->start && at == area->end)
            return 0;
        uint64_t bytes = meter.held(meter.context, part.start, at);
        left -= bytes < left ? bytes : left;
    }
    return left;
}

static int by_bytes(const void *left, const void *right) {
    const native_area *a = left;
    const native_area *b = right;
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

static int by_name(const void *left, const void *right) {
    return strcmp(((const native_area *)left)->name, ((const native_area *)right)->name);
}

static void join_namesakes(native_area_list *list) {
    size_t kept = 0;
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, by_name);
    for (size_t i = 0; i < list->count; i++) {
        if (kept && by_name(&list->items[kept - 1], &list->items[i]) == 0) {
            list->items[kept - 1].bytes += list->items[i].bytes;
            free(list->items[i].name);
        } else {
            list->items[kept++] = list->items[i];
        }
    }
    list->count = kept;
}

static void keep_largest(native_area_list *list) {
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, by_bytes);
    native_areas_cut(list, NATIVE_MAX_LISTED);
}

void native_share_out(const native_area_list *areas, page_meter area_meter, malloc_reader *reader,
                      native_summary *summary) {
    extent_list of_malloc = reader ? read_malloc(reader, areas, summary) : (extent_list){0};
    for (size_t i = 0; i < areas->count; i++) {
        native_area area = areas->items[i];
        area.bytes = bytes_beside(&area, &of_malloc, area_meter);
        if (area.owner == OWNER_REST && area.bytes >= NATIVE_LARGE_MAPPING)
            area.owner = OWNER_LARGE_MAPPINGS;
        summary->bytes[area.owner] += area.bytes;
        if (!area.bytes || (area.owner != OWNER_LARGE_MAPPINGS && area.owner != OWNER_SHARED))
            continue;
        native_area_list *list = area.owner == OWNER_SHARED ? &summary->shared : &summary->mappings;
        area.name = must_strdup(area.name ? area.name : "");
        *(native_area *)ARRAY_PUSH(list) = area;
    }
    join_namesakes(&summary->shared);
    keep_largest(&summary->shared);
    keep_largest(&summary->mappings);
    free(of_malloc.items);
}
