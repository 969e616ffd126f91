#include "memory/clr/modules.h"

#include "base/memory.h"

#include <stdlib.h>
#include <uthash.h>

enum {
    MAX_SECTIONS = 96,
    MAX_MAP_CHUNKS = 64,
    MAX_METADATA_BYTES = 256 << 20,
    CLI_HEADER_BYTES = 72,
    CLI_DIRECTORY = 14,
    IMPORTER_ROW_COUNTS = 48,
};

typedef struct {
    clr_module module;
    metadata *tables;
    UT_hash_handle hh;
} known_module;

struct clr_module_cache {
    known_module *known;
    clr_module_list listed;
};

/* A chunk of the chain that maps rows to the runtime's structures. */
typedef struct {
    uint64_t next, items;
    uint32_t count, padding;
} map_chunk;

static struct clr_module_cache *cache_of(clr_runtime *clr) {
    return clr->modules ? clr->modules : (clr->modules = must_alloc(sizeof *clr->modules));
}

static uint64_t follow(image *space, uint64_t address, const uint32_t *offsets, size_t count) {
    for (size_t i = 0; i < count && address; i++)
        address = image_u64(space, address + offsets[i]);
    return address;
}

static uint64_t pe_header_of(image *space, uint64_t base) {
    return base + image_u32(space, base + 0x3c);
}

uint64_t clr_module_address(clr_runtime *clr, const clr_module *module, uint32_t rva) {
    if (!module->base || !module->is_flat)
        return module->base && rva ? module->base + rva : 0;
    uint64_t header = pe_header_of(clr->space, module->base);
    uint64_t sections = header + 24 + image_u16(clr->space, header + 20);
    uint32_t count = image_u16(clr->space, header + 6);
    for (uint32_t i = 0; i < count && i < MAX_SECTIONS; i++) {
        struct {
            uint32_t rva, size, offset;
        } section;
        image_read(clr->space, sections + 40 * i + 12, &section, sizeof section);
        if (rva >= section.rva && rva - section.rva < section.size)
            return module->base + section.offset + (rva - section.rva);
    }
    return 0;
}

static span find_metadata(clr_runtime *clr, const clr_module *module, bool *is_in_dump) {
    image *space = clr->space;
    uint64_t optional = pe_header_of(space, module->base) + 24;
    uint64_t directories = optional + (image_u16(space, optional) == 0x20b ? 112 : 96);
    uint64_t cli =
        clr_module_address(clr, module, image_u32(space, directories + 8 * CLI_DIRECTORY));
    uint64_t start = clr_module_address(clr, module, image_u32(space, cli + 8));
    uint32_t size = image_u32(space, cli + 12);
    *is_in_dump = image_next_present(space, start) == start;
    return image_u32(space, cli) == CLI_HEADER_BYTES && size <= MAX_METADATA_BYTES
               ? image_view(space, start, size)
               : (span){0};
}

/* The runtime keeps a copy of what has been emitted, for debuggers. */
static span find_emitted_metadata(clr_runtime *clr, uint64_t module) {
    uint64_t copy = clr->layout.emitted_metadata
                        ? image_u64(clr->space, module + clr->layout.emitted_metadata)
                        : 0;
    uint32_t size = image_u32(clr->space, copy);
    uint64_t start = clr->major >= 9 ? copy + 4 : image_u64(clr->space, copy + 16);
    return size <= MAX_METADATA_BYTES ? image_view(clr->space, start, size) : (span){0};
}

/* The runtime keeps the number of rows of each table, by which a file of this machine can be told
 * from most other builds of it. */
static bool has_runtimes_row_counts(clr_runtime *clr, const clr_module *module,
                                    const metadata *tables) {
    uint32_t counts[TABLE_COUNT];
    uint64_t assembly =
        image_u64(clr->space, module->address + clr->layout.to_base[0] - (clr->major >= 9 ? 8 : 0));
    uint64_t importer = image_u64(clr->space, assembly + (clr->major == 6 ? 32 : 24));
    image_read(clr->space, importer + IMPORTER_ROW_COUNTS, counts, sizeof counts);
    for (metadata_table table = 0; table < TABLE_COUNT; table++)
        if (counts[table] != metadata_row_count(tables, table))
            return false;
    return true;
}

/* Nothing says which way an image is laid out, and one process has both. */
static metadata *open_metadata(clr_runtime *clr, clr_module *module) {
    if (!module->base)
        return metadata_open(find_emitted_metadata(clr, module->address));
    bool is_in_dump = false;
    metadata *tables = metadata_open(find_metadata(clr, module, &is_in_dump));
    if (!tables) {
        module->is_flat = true;
        tables = metadata_open(find_metadata(clr, module, &is_in_dump));
        module->is_flat = tables != NULL;
    }
    bool has_compared_header = image_next_present(clr->space, module->base) == module->base;
    if (!tables || is_in_dump || has_compared_header ||
        has_runtimes_row_counts(clr, module, tables)) {
        clr->has_used_files |= tables && !is_in_dump;
        return tables;
    }
    metadata_free(tables);
    return NULL;
}

const clr_module *clr_module_at(clr_runtime *clr, uint64_t address) {
    struct clr_module_cache *cache = cache_of(clr);
    known_module *found = NULL;
    HASH_FIND(hh, cache->known, &address, sizeof address, found);
    if (found || !address || HASH_COUNT(cache->known) >= CLR_MAX_MODULES)
        return found ? &found->module : NULL;
    found = must_alloc(sizeof *found);
    clr_module *module = &found->module;
    module->address = address;
    module->base = follow(clr->space, address, clr->layout.to_base, clr->layout.steps_to_base);
    const image_mapping *mapping = image_mapping_at(clr->space, module->base);
    module->path = mapping ? mapping->path : NULL;
    module->tables = found->tables = open_metadata(clr, module);
    HASH_ADD(hh, cache->known, module.address, sizeof address, found);
    return module;
}

const clr_module_list *clr_modules(clr_runtime *clr) {
    clr_module_list *listed = &cache_of(clr)->listed;
    const clr_layout *layout = &clr->layout;
    uint64_t list = clr->app_domain + layout->assemblies;
    uint32_t left = listed->count ? 0 : image_u32(clr->space, list);
    left = left < CLR_MAX_MODULES ? left : CLR_MAX_MODULES;
    uint32_t size = 1;
    for (uint64_t block = list + 8; block && left && size; block = image_u64(clr->space, block)) {
        size = image_u32(clr->space, block + 8);
        for (uint64_t i = 0; i < size && left; i++, left--) {
            uint64_t item = image_u64(clr->space, block + 16 + 8 * i);
            const clr_module *module = clr_module_at(
                clr, follow(clr->space, item, layout->to_module, layout->steps_to_module));
            listed->items = array_reserve(listed->items, &listed->capacity, listed->count + 1,
                                          sizeof(clr_module *));
            if (module)
                listed->items[listed->count++] = module;
        }
    }
    return listed;
}

uint64_t clr_module_type(clr_runtime *clr, const clr_module *module, uint32_t row) {
    map_chunk chunk = {.next = module->address + clr->layout.types};
    for (int i = 0; i < MAX_MAP_CHUNKS && image_read(clr->space, chunk.next, &chunk, sizeof chunk);
         i++) {
        if (row < chunk.count)
            return image_u64(clr->space, chunk.items + 8ULL * row) & ~7ULL;
        row -= chunk.count;
    }
    return 0;
}

static bool spend(uint64_t *budget) {
    return *budget && (*budget)--;
}

void clr_module_each_type(clr_runtime *clr, const clr_module *module,
                          void (*visit)(void *context, uint64_t handle), void *context,
                          uint64_t *budget) {
    image *space = clr->space;
    map_chunk chunk = {.next = module->address + clr->layout.types};
    for (int i = 0; i < MAX_MAP_CHUNKS && image_read(space, chunk.next, &chunk, sizeof chunk);
         i++) {
        uint64_t handle = 0;
        for (uint64_t row = 0; row < chunk.count && spend(budget) &&
                               image_read(space, chunk.items + 8 * row, &handle, sizeof handle);
             row++)
            visit(context, handle & ~7ULL);
    }
    if (!clr->layout.instantiations)
        return;
    uint64_t buckets =
        image_u64(space, image_u64(space, module->address + clr->layout.instantiations) + 16);
    uint64_t count = image_u64(space, buckets);
    uint64_t entry = 0;
    for (uint64_t i = 0;
         i < count && spend(budget) &&
         image_read(space, buckets + 8 * (clr->layout.first_bucket + i), &entry, sizeof entry);
         i++)
        for (cycle_guard guard = {0};
             entry && !(entry & 1) && spend(budget) && cycle_guard_passes(&guard, entry);
             entry = image_u64(space, entry + 8))
            visit(context, image_u64(space, entry) & ~1ULL);
}

void clr_modules_free(clr_runtime *clr) {
    if (!clr->modules)
        return;
    known_module *next = clr->modules->known;
    HASH_CLEAR(hh, clr->modules->known);
    for (known_module *each = next; each; each = next) {
        next = each->hh.next;
        metadata_free(each->tables);
        free(each);
    }
    free(clr->modules->listed.items);
    free(clr->modules);
}
