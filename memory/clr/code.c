#include "memory/clr/code.h"

#include "base/memory.h"
#include "base/sorted.h"

#include <stdlib.h>

enum {
    /* The range map: five levels of 256 pointers, which end in lists of fragments. */
    TOP_LEVEL_SHIFT = 49,
    LAST_LEVEL_SHIFT = 17,
    MOST_FRAGMENTS = 64,
    SECTION_MODULE = 32,
    SECTION_HEAP = 40,

    /* A code heap has a nibble for each 32 bytes, which says where a method starts in them. */
    HEAP_BASE = 32,
    HEAP_NIBBLES = 40,
    BYTES_OF_NIBBLE = 32,
    LAST_START_NIBBLE = 8,
    MOST_METHOD_BYTES = 4 << 20,
    LAST_STUB_KIND = 15,
    HEADER_DEBUG_INFO = 0,
    HEADER_GC_INFO = 16,
    HEADER_METHOD = 24,
    HEADER_FUNCTION_COUNT = 32,
    HEADER_FUNCTIONS = 36,

    INFO_COMPOSITE = 40,
    INFO_FUNCTIONS = 80,
    INFO_FUNCTION_COUNT = 88,
    MAP_BUCKETS = 16,
    MOST_BUCKETS = 1 << 21, /* of all modules together */
    MOST_MODULES = 4096,
    MOST_FUNCLETS = 4096,

    PE_HEADER_OFFSET = 60,
    PE_PREFERRED_BASE = 48,

    INTERNAL_CALL_BUCKETS = 127,
    MOST_COLLISIONS = 32,
    RECENT_COUNT = 4096,
};

typedef struct {
    uint32_t start, end, unwind_record; /* from the start of the range */
} runtime_function;

typedef struct {
    uint64_t entry, method_desc;
} entry_point;

/* The methods of a ReadyToRun image that the runtime has prepared. */
typedef struct {
    uint64_t info;
    entry_point *items;
    size_t count, capacity;
} entry_points;

struct clr_code_map {
    clr_runtime *clr;
    const clr_stack_layout *layout;
    struct {
        entry_points *items;
        size_t count, capacity;
    } images;
    uint64_t buckets_read;
    struct {
        uint64_t address;
        clr_code code;
    } recent[RECENT_COUNT];
};

clr_code_map *clr_code_map_new(clr_runtime *clr, const clr_stack_layout *layout) {
    clr_code_map *map = must_alloc(sizeof *map);
    map->clr = clr;
    map->layout = layout;
    return map;
}

void clr_code_map_free(clr_code_map *map) {
    for (size_t i = 0; i < map->images.count; i++)
        free(map->images.items[i].items);
    free(map->images.items);
    free(map);
}

static uint64_t find_section(const clr_runtime *clr, uint64_t address) {
    uint64_t at = address >> (TOP_LEVEL_SHIFT + 8) ? 0 : clr->code_range_map;
    for (int shift = TOP_LEVEL_SHIFT; at && shift >= LAST_LEVEL_SHIFT; shift -= 8)
        at = image_u64(clr->space, at + 8 * (address >> shift & 255)) & ~1ULL;
    for (int i = 0; at && i < MOST_FRAGMENTS; i++) {
        struct {
            uint64_t next, start, end, section;
        } fragment;
        image_read(clr->space, at, &fragment, sizeof fragment);
        if (address >= fragment.start && address < fragment.end)
            return fragment.section;
        at = fragment.next & ~1ULL;
    }
    return 0;
}

static runtime_function function_at(image *space, uint64_t table, uint32_t index) {
    runtime_function function;
    image_read(space, table + index * sizeof function, &function, sizeof function);
    return function;
}

/* Sets `index` to the function's place in the table. */
static clr_code find_function(image *space, uint64_t base, uint64_t table, uint32_t count,
                              uint64_t address, uint32_t *index) {
    for (*index = 0; count > 1; count -= count / 2)
        if (base + function_at(space, table, *index + count / 2).start <= address)
            *index += count / 2;
    runtime_function found = function_at(space, table, *index);
    if (!count || address < base + found.start || address >= base + found.end)
        return (clr_code){0};
    return (clr_code){.start = base + found.start,
                      .end = base + found.end,
                      .unwind_record = base + found.unwind_record};
}

/* From .NET 10 a word that lies wholly inside a method holds that method's start. */
static uint64_t find_jitted_start(image *space, uint64_t heap, uint64_t address) {
    uint64_t base = image_u64(space, heap + HEAP_BASE);
    uint64_t nibbles = image_u64(space, heap + HEAP_NIBBLES);
    uint64_t last = (address - base) / BYTES_OF_NIBBLE;
    for (uint64_t back = 0; back <= last / 8 && back < MOST_METHOD_BYTES / 256; back++) {
        uint64_t index = last / 8 - back;
        uint32_t word = 0;
        if (!image_read(space, nibbles + 4 * index, &word, sizeof word))
            return 0;
        if ((word & 15) > LAST_START_NIBBLE)
            return base + (word & ~15U) + 4ULL * ((word & 15) - LAST_START_NIBBLE - 1);
        for (uint64_t place = 8; word && place-- > 0; word >>= 4) {
            uint64_t start = base + (8 * index + place) * BYTES_OF_NIBBLE + 4ULL * (word & 15) - 4;
            if (word & 15 && start <= address)
                return start;
        }
    }
    return 0;
}

static clr_code find_jitted(image *space, uint64_t base, uint64_t heap, uint64_t address) {
    uint64_t start = find_jitted_start(space, heap, address);
    uint64_t header = start ? image_u64(space, start - 8) : 0;
    if (header <= LAST_STUB_KIND)
        return (clr_code){0};
    uint32_t index = 0;
    clr_code code =
        find_function(space, base, header + HEADER_FUNCTIONS,
                      image_u32(space, header + HEADER_FUNCTION_COUNT), address, &index);
    code.method_desc = code.start ? image_u64(space, header + HEADER_METHOD) : 0;
    code.method_start = start;
    code.gc_info = image_u64(space, header + HEADER_GC_INFO);
    code.debug_info = image_u64(space, header + HEADER_DEBUG_INFO);
    return code;
}

/* The runtime's hash map is read whole, so that its hash function need not be known. */
static void read_entry_points(clr_code_map *map, entry_points *points) {
    image *space = map->clr->space;
    struct {
        uint64_t keys[4], values[4];
    } bucket;
    uint64_t at = image_u64(space, image_u64(space, points->info + INFO_COMPOSITE) +
                                       map->layout->methods_by_address + MAP_BUCKETS);
    for (uint64_t left = image_u64(space, at); left && map->buckets_read < MOST_BUCKETS; left--) {
        map->buckets_read++;
        image_read(space, at += sizeof bucket, &bucket, sizeof bucket);
        for (size_t i = 0; i < ARRAY_LEN(bucket.keys); i++)
            if (bucket.keys[i] > 1)
                *(entry_point *)ARRAY_PUSH(points) =
                    (entry_point){bucket.keys[i], bucket.values[i] << 1};
    }
    SORTED_SORT(points);
}

static const entry_points *entry_points_of(clr_code_map *map, uint64_t info) {
    for (size_t i = 0; i < map->images.count; i++)
        if (map->images.items[i].info == info)
            return &map->images.items[i];
    if (map->images.count >= MOST_MODULES)
        return NULL;
    entry_points *points = ARRAY_PUSH(&map->images);
    points->info = info;
    read_entry_points(map, points);
    return points;
}

/* It follows the unwind record of the method's body, and the address of a personality routine. */
static uint64_t find_gc_info(image *space, uint64_t record) {
    return record + 4 + (2ULL * image_u8(space, record + 2) + 3) / 4 * 4 + 4;
}

/* A funclet follows its method, which is therefore the last entry point before it. */
static clr_code find_precompiled(clr_code_map *map, uint64_t base, uint64_t module,
                                 uint64_t address) {
    image *space = map->clr->space;
    uint64_t info = image_u64(space, module + map->layout->ready_to_run);
    uint64_t table = image_u64(space, info + INFO_FUNCTIONS);
    uint32_t index = 0;
    clr_code code = find_function(space, base, table, image_u32(space, info + INFO_FUNCTION_COUNT),
                                  address, &index);
    const entry_points *points = code.start ? entry_points_of(map, info) : NULL;
    size_t below = points ? SORTED_COUNT_UP_TO(points, code.start) : 0;
    uint32_t earliest = index > MOST_FUNCLETS ? index - MOST_FUNCLETS : 0;
    if (!below || points->items[below - 1].entry < base + function_at(space, table, earliest).start)
        return code;
    code.method_desc = points->items[below - 1].method_desc;
    code.method_start = points->items[below - 1].entry;
    clr_code body = find_function(space, base, table, index + 1, code.method_start, &index);
    code.gc_info = body.start ? find_gc_info(space, body.unwind_record) : 0;
    return code;
}

static clr_code find_code(clr_code_map *map, uint64_t address) {
    image *space = map->clr->space;
    uint64_t section = find_section(map->clr, address);
    if (!section)
        return (clr_code){0};
    uint64_t base = image_u64(space, section);
    uint64_t module = image_u64(space, section + SECTION_MODULE);
    uint64_t heap = image_u64(space, section + SECTION_HEAP);
    if (module)
        return find_precompiled(map, base, module, address);
    return heap ? find_jitted(space, base, heap, address) : (clr_code){0};
}

clr_code clr_code_at(clr_code_map *map, uint64_t address) {
    size_t slot = (address ^ address >> 12) % RECENT_COUNT;
    if (map->recent[slot].address != address) {
        map->recent[slot].address = address;
        map->recent[slot].code = find_code(map, address);
    }
    return map->recent[slot].code;
}

/* A page that the dump lacks comes from the assembly's file, where it is not relocated. */
clr_code clr_code_pointed_at(clr_code_map *map, uint64_t pointer) {
    image *space = map->clr->space;
    uint64_t address = image_u64(space, pointer);
    clr_code code = clr_code_at(map, address);
    uint64_t section = code.start ? 0 : find_section(map->clr, pointer);
    if (!section || !image_u64(space, section + SECTION_MODULE))
        return code;
    uint64_t base = image_u64(space, section);
    uint64_t header = base + image_u32(space, base + PE_HEADER_OFFSET);
    return clr_code_at(map, address - image_u64(space, header + PE_PREFERRED_BASE) + base);
}

/* If the variable is the runtime's hash table of such functions. */
static uint64_t look_up_internal_call(image *space, uint64_t variable, uint64_t entry) {
    struct {
        uint64_t next, entry, method_desc;
    } node = {.next = image_u64(space, variable + 8 * (entry % INTERNAL_CALL_BUCKETS))};
    for (int i = 0; node.next && node.entry != entry && i < MOST_COLLISIONS; i++)
        image_read(space, node.next, &node, sizeof node);
    return node.entry == entry ? node.method_desc : 0;
}

uint64_t clr_code_internal_call(clr_code_map *map, uint64_t entry) {
    return entry ? clr_search_variables(map->clr, look_up_internal_call, entry) : 0;
}
