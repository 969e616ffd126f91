#include "memory/clr/gc_heap.h"

#include "base/format.h"
#include "base/memory.h"
#include "base/sorted.h"
#include "memory/clr/threads.h"

#include <stdlib.h>

enum {
    MAX_HEAPS = 1024,
    MAX_REGIONS = 1 << 21,
    /* In GcDacVars. */
    GC_GENERATION_SIZE = 8,
    GC_GENERATIONS = 48,
    GC_EPHEMERAL = 80,
    GC_ALLOCATED = 120,
    GC_FINALIZER_QUEUE = 144,
    GC_HEAP_COUNT = 176,
    GC_HEAPS = 184,
    GC_HEAP_OFFSETS = 240,
    /* In a generation. Its two counts of free bytes follow each other, this far from its end. */
    FIRST_REGION = 56,
    FREE_BYTES_FROM_END = 56,
    IS_FROZEN = 1, /* in a region's flags */
};

#define MAX_REGION_BYTES (UINT64_C(1) << 41)

/* The addresses of one heap's variables. */
typedef struct {
    uint64_t allocated, ephemeral, finalizer_queue, generations;
} gc_heap;

typedef struct {
    uint64_t allocated, committed, reserved, used, start, flags, next;
} heap_segment;

static uint32_t count_heaps(clr_runtime *clr) {
    uint32_t count =
        clr->is_server_gc
            ? image_u32(clr->space, image_u64(clr->space, clr->gc_variables + GC_HEAP_COUNT))
            : 1;
    return count <= MAX_HEAPS ? count : 0;
}

static gc_heap find_heap(clr_runtime *clr, uint64_t index) {
    image *space = clr->space;
    uint64_t gc = clr->gc_variables;
    if (!clr->is_server_gc)
        return (gc_heap){image_u64(space, gc + GC_ALLOCATED), image_u64(space, gc + GC_EPHEMERAL),
                         image_u64(space, gc + GC_FINALIZER_QUEUE),
                         image_u64(space, gc + GC_GENERATIONS)};
    uint64_t heap = image_u64(space, image_u64(space, image_u64(space, gc + GC_HEAPS)) + 8 * index);
    uint32_t offsets[19];
    image_read(space, image_u64(space, gc + GC_HEAP_OFFSETS), offsets, sizeof offsets);
    return (gc_heap){heap + offsets[0], heap + offsets[1], heap + offsets[2], heap + offsets[18]};
}

static uint64_t generation_bytes(clr_runtime *clr) {
    return image_u64(clr->space, clr->gc_variables + GC_GENERATION_SIZE);
}

static void list_generation(clr_runtime *clr, const gc_heap *heap, uint64_t generation,
                            bool with_frozen, clr_region_list *regions) {
    uint64_t size = generation_bytes(clr);
    uint64_t ephemeral = image_u64(clr->space, heap->ephemeral);
    heap_segment segment = {
        .next = image_u64(clr->space, heap->generations + generation * size + FIRST_REGION)};
    cycle_guard guard = {0};
    /* Every generation has at least one. */
    do {
        uint64_t address = segment.next;
        if (regions->count == MAX_REGIONS || !cycle_guard_passes(&guard, address) ||
            !image_read(clr->space, address, &segment, sizeof segment)) {
            regions->is_whole = false;
            return;
        }
        uint64_t end =
            address == ephemeral ? image_u64(clr->space, heap->allocated) : segment.allocated;
        if (end < segment.start || end - segment.start > MAX_REGION_BYTES || end > INT64_MAX ||
            segment.start & 7 || (address == ephemeral && end > segment.reserved))
            regions->is_whole = false;
        else if (end > segment.start && (with_frozen || !(segment.flags & IS_FROZEN)))
            *(clr_region *)ARRAY_PUSH(regions) = (clr_region){segment.start, end};
    } while (segment.next);
}

clr_region_list clr_regions(clr_runtime *clr) {
    uint32_t heap_count = count_heaps(clr);
    clr_region_list regions = {.is_whole = heap_count > 0};
    for (uint32_t i = 0; i < heap_count; i++) {
        gc_heap heap = find_heap(clr, i);
        /* With segments, generations 0 and 1 lie in the last of generation 2's. */
        for (uint64_t generation = clr->has_regions ? 0 : 2; generation < CLR_GENERATION_COUNT;
             generation++)
            list_generation(clr, &heap, generation, true, &regions);
    }
    SORTED_SORT(&regions);
    size_t kept = 0;
    for (size_t i = 0; i < regions.count; i++)
        if (!kept || regions.items[i].start >= regions.items[kept - 1].end)
            regions.items[kept++] = regions.items[i];
    regions.is_whole &= kept == regions.count;
    regions.count = kept;
    return regions;
}

/* No descriptor gives those counts, so a generation must have the size that was measured. */
bool clr_can_measure_heap(clr_runtime *clr) {
    return clr->major >= CLR_FIRST_MEASURED_MAJOR && clr->has_regions &&
           generation_bytes(clr) == (clr->major == 8 ? 264 : 256);
}

bool clr_measure_heap(clr_runtime *clr, clr_heap_sizes *sizes) {
    uint32_t heap_count = count_heaps(clr);
    clr_region_list regions = {.is_whole = heap_count > 0};
    uint64_t free_bytes = 0;
    *sizes = (clr_heap_sizes){0};
    for (uint32_t i = 0; i < heap_count && regions.is_whole; i++) {
        gc_heap heap = find_heap(clr, i);
        for (uint64_t generation = 0; generation < CLR_GENERATION_COUNT; generation++) {
            uint64_t counts[2];
            regions.is_whole &= image_read(
                clr->space,
                heap.generations + (generation + 1) * generation_bytes(clr) - FREE_BYTES_FROM_END,
                counts, sizeof counts);
            free_bytes += counts[0] + counts[1];
            list_generation(clr, &heap, generation, false, &regions);
            for (; regions.count; regions.count--)
                sizes->of_generation[generation] +=
                    regions.items[regions.count - 1].end - regions.items[regions.count - 1].start;
        }
    }
    free(regions.items);
    uint64_t total = 0;
    for (size_t generation = 0; generation < CLR_GENERATION_COUNT; generation++)
        total += sizes->of_generation[generation];
    sizes->in_use = total - free_bytes;
    return regions.is_whole && free_bytes <= total;
}

void clr_each_finalizable(clr_runtime *clr, void (*visit)(void *context, uint64_t object),
                          void *context) {
    uint64_t budget = image_get_facts(clr->space)->size / 8;
    for (uint32_t i = 0, count = count_heaps(clr); i < count; i++) {
        /* The queue's parts end at these: one for each generation, then two that are due. */
        uint64_t ends[CLR_GENERATION_COUNT + 2];
        image_read(clr->space, image_u64(clr->space, find_heap(clr, i).finalizer_queue), ends,
                   sizeof ends);
        uint64_t object = 0;
        for (uint64_t at = ends[CLR_GENERATION_COUNT - 1];
             at < ends[CLR_GENERATION_COUNT + 1] && budget &&
             image_read(clr->space, at, &object, sizeof object);
             at += 8, budget--)
            visit(context, object);
    }
}

/* What threads have been given to allocate in, and have not filled. */
static clr_region_list list_unfilled(clr_runtime *clr) {
    clr_region_list gaps = {0};
    clr_thread_list threads = clr_threads(clr);
    uint32_t heap_count = count_heaps(clr);
    for (size_t i = 0; i < threads.count + heap_count; i++) {
        clr_region gap;
        if (i < threads.count)
            gap = (clr_region){threads.items[i].next_object, threads.items[i].limit};
        else
            image_read(clr->space, find_heap(clr, i - threads.count).generations, &gap, sizeof gap);
        if (gap.start && gap.end >= gap.start && gap.end < INT64_MAX)
            *(clr_region *)ARRAY_PUSH(&gaps) =
                (clr_region){gap.start, (gap.end + CLR_LEAST_OBJECT_BYTES) & ~7ULL};
    }
    free(threads.items);
    SORTED_SORT(&gaps);
    return gaps;
}

typedef struct {
    clr_runtime *clr;
    clr_object_visitor visit;
    void *context;
    clr_region_list gaps;
    clr_walk_result result;
    bool has_stopped;
} heap_walker;

static uint64_t aligned(uint64_t size) {
    return (size + 7) & ~7ULL;
}

static const clr_type *read_header(clr_runtime *clr, uint64_t address, uint64_t end,
                                   uint64_t *size) {
    uint32_t length = image_u32(clr->space, address + 8);
    const clr_type *type = clr_type_at(clr, image_u64(clr->space, address) & ~7ULL);
    *size = type ? aligned(clr_size_of(type, length)) : 0;
    return type && type->base_size >= 22 && *size <= end - address ? type : NULL;
}

/* Runs for each object of the heap. Returns the address at which it met something else. */
static uint64_t walk_objects(heap_walker *walker, uint64_t address, uint64_t stop, uint64_t end) {
    span bytes = {0};
    uint64_t start = address;
    const clr_type *type = NULL;
    while (address < stop) {
        if (address - start + 16 > bytes.size) {
            bytes = image_at(walker->clr->space, start = address);
            if (bytes.size < 16 && (bytes = image_view(walker->clr->space, start, 16)).size < 16)
                break;
        }
        uint64_t header[2];
        memcpy(header, bytes.data + (address - start), sizeof header);
        if ((!type || type->handle != (header[0] & ~7ULL)) &&
            (!(type = clr_type_at(walker->clr, header[0] & ~7ULL)) || type->base_size < 22))
            break;
        uint64_t size = clr_size_of(type, (uint32_t)header[1]);
        if (aligned(size) > end - address)
            break;
        if ((walker->has_stopped =
                 !walker->visit(walker->context, (clr_object){address, type}, size)))
            break;
        address += aligned(size);
    }
    return address;
}

/* One word that passes for a type may be a field, so the next object must pass too. */
static uint64_t find_next_object(clr_runtime *clr, uint64_t address, uint64_t stop, uint64_t end) {
    span bytes = image_next_present(clr->space, address) == address ? image_at(clr->space, address)
                                                                    : (span){0};
    uint64_t last_word = 0;
    for (cursor in = cursor_over(bytes); in.left >= 8 && address < stop; address += 8) {
        uint64_t word = cursor_u64(&in);
        uint64_t size = 0;
        /* Most of what is skipped is zeros, or one value over and over. */
        if (word != last_word && read_header(clr, address, end, &size) &&
            (address + size >= stop || read_header(clr, address + size, end, &(uint64_t){0})))
            break;
        last_word = word;
    }
    return address < stop ? address : stop;
}

/* Whether it is an object that a thread has made room for, and has not yet given its type. */
static bool is_being_allocated(clr_runtime *clr, uint64_t address, uint64_t next, uint64_t stop,
                               uint64_t end) {
    return !image_u64(clr->space, address) && next == stop && stop < end;
}

static void walk_region(heap_walker *walker, clr_region region) {
    clr_runtime *clr = walker->clr;
    const clr_region_list *gaps = &walker->gaps;
    for (uint64_t address = region.start; address < region.end && !walker->has_stopped;) {
        size_t gap = SORTED_COUNT_UP_TO(gaps, address);
        if (gap && address < gaps->items[gap - 1].end && address == gaps->items[gap - 1].start) {
            address = gaps->items[gap - 1].end;
            continue;
        }
        uint64_t stop = gap < gaps->count && gaps->items[gap].start < region.end
                            ? gaps->items[gap].start
                            : region.end;
        address = walk_objects(walker, address, stop, region.end);
        if (address >= stop || walker->has_stopped)
            continue;
        uint64_t next = image_next_present(clr->space, address);
        if (next > address) {
            next = next < stop ? aligned(next) : stop;
            walker->result.missing_bytes += next - address;
        } else {
            next = find_next_object(clr, address + 8, stop, region.end);
            if (!is_being_allocated(clr, address, next, stop, region.end))
                walker->result.broken_bytes += next - address;
        }
        address = next;
    }
}

clr_walk_result clr_walk_heap(clr_runtime *clr, clr_object_visitor visit, void *context) {
    clr_region_list regions = clr_regions(clr);
    heap_walker walker = {
        clr, visit, context, list_unfilled(clr), {.lacks_regions = !regions.is_whole}, false};
    for (size_t i = 0; i < regions.count; i++) {
        walker.result.bytes += regions.items[i].end - regions.items[i].start;
        walk_region(&walker, regions.items[i]);
    }
    free(regions.items);
    free(walker.gaps.items);
    return walker.result;
}

bool clr_add_walk_shortfall(buffer *out, const clr_runtime *clr, const clr_walk_result *walk) {
    const image_facts *facts = image_get_facts(clr->space);
    size_t before = out->size;
    short_text all = format_size((double)walk->bytes);
    if (facts->missing_bytes)
        buffer_printf(out, "the dump is cut short by %s",
                      format_size((double)facts->missing_bytes).text);
    else if (clr->is_in_gc)
        buffer_add_text(out, "the dump was taken during a GC, while objects were being moved");
    else if (walk->missing_bytes || (walk->lacks_regions && !walk->bytes))
        buffer_add_text(out, "the dump leaves the heap out, as a mini or triage dump does");
    else if (walk->broken_bytes || walk->lacks_regions)
        buffer_add_text(out, "the heap is damaged");
    if (walk->missing_bytes + walk->broken_bytes)
        buffer_printf(out, "; %s of %s%s could not be read",
                      format_size((double)(walk->missing_bytes + walk->broken_bytes)).text,
                      walk->lacks_regions ? "at least " : "", all.text);
    else if (walk->lacks_regions)
        buffer_add_text(out, "; some of the GC's regions could not be found");
    return out->size > before;
}
