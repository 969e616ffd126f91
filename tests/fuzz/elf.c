/* Bytes as a library: its segments, its functions and its unwind tables. */
#include "checks.h"
#include "memory/image/eh_frame.h"
#include "targets.h"

enum {
    MOST_FUNCTIONS = 16,
    MOST_ADDRESSES = 48
};

static bool lies_in(span input, const void *start, size_t size) {
    const uint8_t *bytes = start;
    return bytes >= input.data && size <= input.size &&
           (size_t)(bytes - input.data) <= input.size - size;
}

static void look_at(const elf_file *file, uint64_t address) {
    span bytes = elf_file_at(file, address);
    const elf_function *function = elf_file_function_at(file, address);
    require(!bytes.size || lies_in(file->bytes, bytes.data, bytes.size));
    require(!function || (address - function->start < function->size &&
                          lies_in(file->bytes, function->name, strlen(function->name) + 1)));
    eh_frame_row row = eh_frame_find(file, address);
    require(row.function <= address && row.rule.kind <= UNWIND_OUTERMOST);
}

void fuzz_elf(span input) {
    elf_file file;
    require(elf_file_open(&file, input) || !file.functions.count);
    elf_file_add_symbols(&file, input);
    elf_file_export(&file, "malloc");
    for (size_t i = 0; i < file.functions.count && i < 2 * (size_t)MOST_FUNCTIONS; i += 2)
        for (uint64_t at = 0; at < MOST_ADDRESSES; at += 3)
            look_at(&file, file.functions.items[i].start + at);
    for (uint64_t at = 0; at < MOST_ADDRESSES; at++)
        look_at(&file, elf_file_address_of(&file, input.size * at / MOST_ADDRESSES));
    elf_file_close(&file);
}
