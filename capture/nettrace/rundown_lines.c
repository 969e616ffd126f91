#include "capture/nettrace/rundown_lines.h"

#include "analysis/interned.h"
#include "base/memory.h"
#include "base/sorted.h"
#include "base/utf16.h"

#include <stdlib.h>

enum {
    CUT_MAP_ENTRIES = 7000, /* the runtime sends no more, so a map of this size may lack some */
    ENTRY_BYTES = 8,
    MOST_PATH_BYTES = 8192,
};

/* Those from here on stand for an epilogue, a prologue and no IL at all. */
#define FIRST_SPECIAL_OFFSET 0xfffffffdU
#define MOST_SEARCH_STEPS 500000000

typedef struct {
    uint64_t start, module;
    uint32_t size, token, name;
    uint32_t map, count; /* in `maps`: that many IL offsets, and then as many native ones */
} mapped_method;

typedef struct {
    uint64_t id;
    char *path, *pdb_path;
    uint8_t pdb_guid[PDB_GUID_BYTES];
} traced_module;

struct rundown_lines {
    line_finder finder;
    struct {
        mapped_method *items;
        size_t count, capacity;
    } methods;
    struct {
        traced_module *items;
        size_t count, capacity;
    } modules;
    buffer maps;
    size_t bytes;
    struct {
        uint64_t method;
        uint32_t map, count;
    } last_map;

    bool is_sorted;
    interned addresses; /* that have been looked up */
    source_line *found; /* by number there */
    size_t found_capacity;
    uint64_t steps;
};

rundown_lines *rundown_lines_new(line_finder finder) {
    rundown_lines *lines = must_alloc(sizeof *lines);
    lines->finder = finder;
    return lines;
}

void rundown_lines_free(rundown_lines *lines) {
    if (!lines)
        return;
    for (size_t i = 0; i < lines->modules.count; i++) {
        free(lines->modules.items[i].path);
        free(lines->modules.items[i].pdb_path);
    }
    free(lines->modules.items);
    free(lines->methods.items);
    buffer_free(&lines->maps);
    interned_free(&lines->addresses);
    free(lines->found);
    free(lines);
}

static bool take_room(rundown_lines *lines, size_t size) {
    lines->bytes += size;
    return lines->bytes <= RUNDOWN_LINES_MAX_BYTES;
}

static char *decode_path(span text) {
    buffer path = {0};
    utf16_decode(&path, text);
    return buffer_release(&path);
}

void rundown_lines_add_module(rundown_lines *lines, span payload) {
    cursor in = cursor_over(payload);
    traced_module module = {.id = cursor_u64(&in)};
    cursor_take(&in, 16); /* its assembly, flags */
    span path = cursor_utf16z(&in);
    cursor_utf16z(&in);  /* the path of a native image */
    cursor_take(&in, 2); /* the runtime */
    cursor_copy(&in, module.pdb_guid, sizeof module.pdb_guid);
    cursor_take(&in, 4); /* the PDB's age */
    span pdb_path = cursor_utf16z(&in);
    if (in.failed || !pdb_path.size || path.size + pdb_path.size > MOST_PATH_BYTES ||
        !take_room(lines, sizeof module + payload.size))
        return;
    module.path = decode_path(path);
    module.pdb_path = decode_path(pdb_path);
    *(traced_module *)ARRAY_PUSH(&lines->modules) = module;
}

void rundown_lines_add_map(rundown_lines *lines, span payload) {
    cursor in = cursor_over(payload);
    lines->last_map.method = cursor_u64(&in);
    lines->last_map.count = 0;
    cursor_take(&in, 9); /* the code's version and extent */
    uint16_t count = cursor_u16(&in);
    span entries = cursor_take(&in, (size_t)count * ENTRY_BYTES);
    if (!entries.size || count >= CUT_MAP_ENTRIES ||
        !take_room(lines, entries.size + sizeof(mapped_method)))
        return;
    lines->last_map.map = (uint32_t)lines->maps.size;
    lines->last_map.count = count;
    buffer_add(&lines->maps, entries.data, entries.size);
}

/* Each tier of a method has the same id, so only the order of events says whose a map is. */
void rundown_lines_add_method(rundown_lines *lines, span payload, uint32_t name) {
    cursor in = cursor_over(payload);
    uint64_t id = cursor_u64(&in);
    mapped_method method = {
        .name = name, .map = lines->last_map.map, .count = lines->last_map.count};
    method.module = cursor_u64(&in);
    method.start = cursor_u64(&in);
    method.size = cursor_u32(&in);
    method.token = cursor_u32(&in);
    if (!in.failed && method.count && id == lines->last_map.method)
        *(mapped_method *)ARRAY_PUSH(&lines->methods) = method;
    lines->last_map.count = 0;
}

/* The entries may be in the order of their IL. */
static uint32_t find_il_offset(rundown_lines *lines, const mapped_method *method, uint64_t native) {
    const uint8_t *map = buffer_span(&lines->maps).data + method->map;
    size_t half = method->count * sizeof(uint32_t);
    cursor il_offsets = cursor_over((span){map, half});
    cursor starts = cursor_over((span){map + half, half});
    uint32_t found = FIRST_SPECIAL_OFFSET;
    lines->steps += method->count;
    for (uint32_t nearest = 0; starts.left && lines->steps < MOST_SEARCH_STEPS;) {
        uint32_t il_offset = cursor_u32(&il_offsets);
        uint32_t start = cursor_u32(&starts);
        if (start <= native && start >= nearest) {
            nearest = start;
            found = il_offset;
        }
    }
    return found;
}

static source_line look_up(rundown_lines *lines, const mapped_method *method, uint64_t address) {
    size_t below = SORTED_COUNT_UP_TO(&lines->modules, method->module);
    const traced_module *module = below ? &lines->modules.items[below - 1] : NULL;
    uint32_t il_offset = find_il_offset(lines, method, address - method->start);
    if (!module || module->id != method->module || il_offset >= FIRST_SPECIAL_OFFSET)
        return (source_line){0};
    il_place place = {module->path, module->pdb_path, {0}, method->token, il_offset};
    memcpy(place.pdb_guid, module->pdb_guid, sizeof place.pdb_guid);
    return lines->finder.find(lines->finder.context, &place);
}

source_line rundown_lines_find(rundown_lines *lines, uint64_t address, uint32_t name) {
    if (!lines->is_sorted) {
        SORTED_SORT(&lines->methods);
        SORTED_SORT(&lines->modules);
        lines->is_sorted = true;
    }
    size_t below = SORTED_COUNT_UP_TO(&lines->methods, address);
    const mapped_method *method = below ? &lines->methods.items[below - 1] : NULL;
    if (!method || method->name != name || address - method->start >= method->size)
        return (source_line){0};
    size_t known = lines->addresses.count;
    uint32_t number =
        interned_add_up_to(&lines->addresses, (span){(const uint8_t *)&address, sizeof address},
                           RUNDOWN_LINES_MAX_ADDRESSES);
    if (number == NOT_INTERNED)
        return (source_line){0};
    if (number == known) {
        lines->found =
            array_reserve(lines->found, &lines->found_capacity, known + 1, sizeof(source_line));
        lines->found[number] = look_up(lines, method, address);
    }
    return lines->found[number];
}
