#include "capture/native_memory.h"

#include "base/memory.h"
#include "memory/image/resident.h"
#include "memory/native/owners.h"

#include <errno.h>
#include <stdlib.h>

typedef struct {
    map_tally tally;
    native_area_list areas;
} area_listing;

static void add_area(void *context, const mapping *found) {
    static const native_owner owners[MAP_PART_COUNT] = {[MAP_CODE] = OWNER_CODE,
                                                        [MAP_STACKS] = OWNER_STACKS,
                                                        [MAP_NATIVE] = OWNER_REST,
                                                        [MAP_FILES] = OWNER_FILES};
    area_listing *listing = context;
    map_tally *tally = &listing->tally;
    address_range heap = tally->layout->range;
    uint64_t heap_before = tally->bytes[MAP_GC_HEAP];
    map_tally_add(tally, found);
    /* The tally knows one of the GC's tables only by the reserve that follows it. */
    uint64_t of_gc = tally->bytes[MAP_GC_HEAP] - heap_before;
    uint64_t earlier = of_gc > found->bytes ? of_gc - found->bytes : 0;
    for (size_t i = listing->areas.count; earlier && i--;) {
        uint64_t *bytes = &listing->areas.items[i].bytes;
        uint64_t taken = earlier < *bytes ? earlier : *bytes;
        *bytes -= taken;
        earlier -= taken;
    }
    if (of_gc >= found->bytes)
        return;
    native_area area = {found->start, found->end, found->bytes - of_gc,
                        owners[tally->previous_part], NULL};
    if (address_range_has(heap, area.start))
        area.start = heap.end < area.end ? heap.end : area.end;
    else if (address_range_has(heap, area.end - 1))
        area.end = heap.start;
    if (found->is_shared && area.owner != OWNER_CODE && native_is_shared_memory(found->name))
        area.owner = OWNER_SHARED;
    if (area.owner == OWNER_SHARED || area.owner == OWNER_REST)
        area.name = must_strndup(found->name, NATIVE_MAX_NAME);
    *(native_area *)ARRAY_PUSH(&listing->areas) = area;
}

static bool list_areas(const process *target, area_listing *listing, error *err) {
    smaps_parser parser = {.on_mapping = add_area, .context = listing};
    atomic_bool never = false;
    /* The first read finds the GC's range. */
    map_outcome outcome = map_read(target, listing->tally.layout, &never, &(memory_map){0});
    bool is_read = outcome != MAP_UNREADABLE && smaps_read(&parser, target->folder, "smaps");
    int cause = errno;
    if (!process_is_alive(target))
        return fail(err, ERROR_EXITED, "process %d has exited", target->pid);
    return is_read ||
           fail(err, ERROR_DENIED, "cannot read /proc/%d/smaps: %s", target->pid,
                strerror(cause)) ||
           with_remedy(err, "run clrwatch as its user, or with CAP_SYS_PTRACE");
}

bool native_memory_read(const process *target, unsigned runtime_major, bool reads_memory,
                        native_summary *summary, error *err) {
    gc_layout layout = {.has_segments = gc_has_segments(runtime_major)};
    area_listing listing = {.tally.layout = &layout};
    *summary = (native_summary){0};
    if (!list_areas(target, &listing, err)) {
        native_areas_cut(&listing.areas, 0);
        return false;
    }
    summary->gc_heap = listing.tally.bytes[MAP_GC_HEAP];
    if (!layout.range.end)
        native_note_missing(summary, "This runtime's layout does not show the GC's range, so the "
                                     "GC heap counts as other mappings.");
    error refusal = {.cause = "--source runtime reads no memory"};
    resident_pages *pages = NULL;
    image *space = reads_memory ? resident_image_open(target, &pages, &refusal) : NULL;
    malloc_reader reader = {.space = space, .meter = {resident_held_bytes, pages}};
    if (!space)
        native_note_missing(summary, "malloc's memory counts as other mappings and the rest: %s.%s",
                            refusal.cause, refusal.code ? " Telling it apart needs ptrace." : "");
    native_share_out(&listing.areas, reader.meter, space ? &reader : NULL, summary);
    if (space && !resident_is_whole(pages))
        native_note_missing(summary, "There are more pages than are looked up: malloc's figures "
                                     "are too low.");
    image_free(space);
    native_areas_cut(&listing.areas, 0);
    return process_is_alive(target) ||
           fail(err, ERROR_EXITED, "process %d has exited", target->pid);
}

malloc_usage native_memory_read_malloc(const process *target, const atomic_bool *is_cancelled) {
    resident_pages *pages = NULL;
    image *space = resident_image_open(target, &pages, &(error){0});
    if (!space)
        return (malloc_usage){0};
    malloc_arenas arenas = malloc_read_arenas(&(malloc_reader){
        space, {resident_held_bytes, pages}, MALLOC_USAGE_MAX_STEPS, is_cancelled});
    bool is_whole =
        arenas.outcome <= MALLOC_CHANGING && resident_is_whole(pages) && !arenas.other_allocator;
    image_free(space);
    free(arenas.heaps.items);
    if (!is_whole || arenas.kept > arenas.held)
        return (malloc_usage){0};
    return (malloc_usage){(double)arenas.arena_count, (double)(arenas.held - arenas.kept),
                          (double)arenas.kept};
}
