#include "memory/image/symbols.h"

#include <elf.h>

enum {
    MAX_SEGMENTS = 64,
    MAX_DYNAMIC_ENTRIES = 256,
    MAX_CHAIN = 1024,
    MAX_NAME = 64,
};

typedef struct {
    uint64_t hash, symbols, names;
} symbol_tables;

static uint64_t find_dynamic_section(image *space, uint64_t base) {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    image_read(space, base, &header, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    for (size_t i = 0; i < header.e_phnum && i < MAX_SEGMENTS; i++)
        if (image_read(space, base + header.e_phoff + i * sizeof segment, &segment,
                       sizeof segment) &&
            segment.p_type == PT_DYNAMIC)
            return base + segment.p_vaddr;
    return 0;
}

static symbol_tables find_tables(image *space, uint64_t base) {
    symbol_tables tables = {0};
    uint64_t at = find_dynamic_section(space, base);
    Elf64_Dyn entry;
    for (size_t i = 0;
         at && i < MAX_DYNAMIC_ENTRIES &&
         image_read(space, at + i * sizeof entry, &entry, sizeof entry) && entry.d_tag;
         i++) {
        /* glibc adds the base to these in place, and musl does not. */
        uint64_t address = entry.d_un.d_ptr + (entry.d_un.d_ptr < base ? base : 0);
        if (entry.d_tag == DT_GNU_HASH)
            tables.hash = address;
        else if (entry.d_tag == DT_SYMTAB)
            tables.symbols = address;
        else if (entry.d_tag == DT_STRTAB)
            tables.names = address;
    }
    return tables;
}

static bool is_named(image *space, uint64_t address, const char *name) {
    char found[MAX_NAME];
    size_t size = strlen(name) + 1;
    return size <= sizeof found && image_read(space, address, found, size) &&
           memcmp(found, name, size) == 0;
}

image_symbol image_find_symbol(image *space, uint64_t base, const char *name) {
    symbol_tables tables = find_tables(space, base);
    struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    } head;
    if (!tables.hash || !image_read(space, tables.hash, &head, sizeof head) || !head.bucket_count)
        return (image_symbol){0};
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    uint64_t buckets = tables.hash + sizeof head + 8ULL * head.filter_words;
    uint64_t chains = buckets + 4ULL * head.bucket_count;
    uint64_t index = image_u32(space, buckets + 4ULL * (hash % head.bucket_count));
    for (int steps = 0; index && steps < MAX_CHAIN; steps++, index++) {
        Elf64_Sym symbol;
        if (image_read(space, tables.symbols + index * sizeof symbol, &symbol, sizeof symbol) &&
            is_named(space, tables.names + symbol.st_name, name))
            return (image_symbol){base + symbol.st_value, symbol.st_size};
        if (image_u32(space, chains + 4 * (index - head.first_symbol)) & 1)
            break;
    }
    return (image_symbol){0};
}
