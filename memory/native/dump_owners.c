#include "memory/native/dump_owners.h"

#include "base/memory.h"
#include "base/sorted.h"
#include "base/text.h"
#include "memory/clr/gc_heap.h"
#include "memory/native/owners.h"

#include <stdlib.h>

enum {
    PAGE = 4096,
    /* A dump does not say where a stack ends, and few are deeper than this. */
    DEEPEST_STACK = 1 << 20,
    LARGE_REGION = 32 << 20,
};

/* The next bytes in a range that the dump itself holds. Moves `*at` to their start. */
static span next_piece(image *space, uint64_t *at, uint64_t end) {
    *at = image_next_present(space, *at);
    span piece = *at < end ? image_at(space, *at) : (span){0};
    piece.size = piece.size < end - *at ? piece.size : end - *at;
    return piece;
}

static uint64_t present_bytes(void *space, uint64_t start, uint64_t end) {
    uint64_t bytes = 0;
    for (span piece; (piece = next_piece(space, &start, end)).size; start += piece.size)
        bytes += piece.size;
    return bytes;
}

/* A page that was never touched is in a dump as zeros. */
static uint64_t written_bytes(void *space, uint64_t start, uint64_t end) {
    static const uint8_t zeros[PAGE];
    uint64_t bytes = 0;
    for (span piece; (piece = next_piece(space, &start, end)).size; start += piece.size) {
        piece.size = piece.size < PAGE ? piece.size : PAGE;
        bytes += memcmp(piece.data, zeros, piece.size) != 0 ? piece.size : 0;
    }
    return bytes;
}

static size_t files_up_to(const image_facts *facts, uint64_t address) {
    return sorted_count_up_to(facts->mappings, facts->mapping_count, sizeof(image_mapping),
                              address);
}

/* Regions that are free or partly filled lie between those in use, in one reserved range. */
static extent_list find_gc_heap(clr_runtime *clr) {
    const image_facts *facts = image_get_facts(clr->space);
    clr_region_list regions = clr_regions(clr);
    extent_list heap = {0};
    for (size_t i = 0; i < regions.count; i++) {
        extent next = {regions.items[i].start / PAGE * PAGE,
                       (regions.items[i].end + PAGE - 1) / PAGE * PAGE};
        extent *last = heap.count ? &heap.items[heap.count - 1] : NULL;
        if (last && (next.start <= last->end ||
                     (clr->has_regions && next.start - last->end <= 8 * (uint64_t)LARGE_REGION &&
                      files_up_to(facts, last->end) == files_up_to(facts, next.start))))
            last->end = next.end;
        else
            *(extent *)ARRAY_PUSH(&heap) = next;
    }
    free(regions.items);
    return heap;
}

static extent_list find_stacks(const image_facts *facts) {
    extent_list stacks = {0};
    for (size_t i = 0; i < facts->thread_count; i++) {
        uint64_t start = facts->threads[i].sp / PAGE * PAGE;
        *(extent *)ARRAY_PUSH(&stacks) = (extent){start, start + DEEPEST_STACK};
    }
    SORTED_SORT(&stacks);
    return stacks;
}

/* Whether the area starts inside an item, each of which begins with an extent. Cuts the area short
 * where that answer changes. */
static bool starts_in(const void *items, size_t count, size_t item_size, native_area *area) {
    size_t below = sorted_count_up_to(items, count, item_size, area->start);
    extent item = {0};
    if (below)
        memcpy(&item, (const char *)items + (below - 1) * item_size, sizeof item);
    bool is_inside = area->start < item.end;
    uint64_t edge = is_inside ? item.end : UINT64_MAX;
    if (!is_inside && below < count)
        memcpy(&edge, (const char *)items + below * item_size, sizeof edge);
    area->end = edge < area->end ? edge : area->end;
    return is_inside;
}

static native_owner owner_of_file(const char *path) {
    if (text_starts_with(path, "/memfd:doublemapper"))
        return OWNER_CODE;
    return native_is_shared_memory(path) ? OWNER_SHARED : OWNER_FILES;
}

native_summary native_from_dump(image *space, clr_runtime *clr) {
    const image_facts *facts = image_get_facts(space);
    native_summary summary = {.is_of_dump = true};
    native_area_list areas = {0};
    extent_list heap = clr ? find_gc_heap(clr) : (extent_list){0};
    extent_list stacks = find_stacks(facts);
    uint64_t at = 0;
    for (span piece; (piece = next_piece(space, &at, UINT64_MAX)).size;) {
        native_area area = {.start = at, .end = at + piece.size, .owner = OWNER_REST};
        bool is_heap = starts_in(heap.items, heap.count, sizeof(extent), &area);
        if (!is_heap &&
            starts_in(facts->mappings, facts->mapping_count, sizeof(image_mapping), &area)) {
            const char *path = image_mapping_at(space, at)->path;
            area.owner = owner_of_file(path);
            area.name = area.owner == OWNER_SHARED ? must_strndup(path, NATIVE_MAX_NAME) : NULL;
        } else if (!is_heap && starts_in(stacks.items, stacks.count, sizeof(extent), &area)) {
            area.owner = OWNER_STACKS;
        }
        area.bytes = written_bytes(space, area.start, area.end);
        if (is_heap)
            summary.gc_heap += area.bytes;
        else
            *(native_area *)ARRAY_PUSH(&areas) = area;
        at = area.end;
    }
    if (!heap.count)
        native_note_missing(&summary, "The GC heap was not found, and counts as other mappings.");
    if (facts->missing_bytes)
        native_note_missing(&summary, "The dump is cut short, so any figure may be too low.");
    native_share_out(&areas, (page_meter){written_bytes, space},
                     &(malloc_reader){.space = space, .meter = {present_bytes, space}}, &summary);
    if (!summary.bytes[OWNER_CODE])
        native_note_missing(&summary,
                            "The dump does not name the JIT's and the loader's heaps, nor perhaps "
                            "all shared memory: those count as other mappings and the rest.");
    native_areas_cut(&areas, 0);
    free(heap.items);
    free(stacks.items);
    return summary;
}
