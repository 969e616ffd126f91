#include "memory/image/core.h"
#include "base/file.h"
#include "memory/clr/runtime.h"
#include "memory/image/symbols.h"
#include "support/seeded.h"

#include <criterion/criterion.h>
#include <elf.h>
#include <fcntl.h>

#define LIBRARY 0x10000

/* One thread, and a library of 1 KiB that exports g_dacTable. */
static buffer small_core(void) {
    buffer core = {0};
    cr_assert(file_read_at(AT_FDCWD, CLRWATCH_SOURCE_DIR "/tests/fuzz/corpus/core/runtime", 1 << 20,
                           &core));
    return core;
}

static Elf64_Phdr *load_segment(const buffer *core) {
    return (Elf64_Phdr *)(core->data + sizeof(Elf64_Ehdr)) + 1;
}

Test(core, gives_threads_mappings_and_symbols) {
    buffer core = small_core();
    error failure;
    image *space = core_parse(buffer_span(&core), &failure);
    const image_facts *facts = image_get_facts(space);
    cr_expect(facts->thread_count == 1 && facts->mapping_count == 1 && !facts->missing_bytes);
    cr_expect_eq(image_find_symbol(space, LIBRARY, "g_dacTable").address, LIBRARY + 0x200);
    cr_expect_eq(image_find_symbol(space, LIBRARY, "g_dacTabl").address, 0);
    image_free(space);
    buffer_free(&core);
}

Test(core, a_layout_that_does_not_fit_is_refused) {
    buffer core = small_core();
    error failure;
    image *space = core_parse(buffer_span(&core), &failure);
    cr_expect_null(clr_open(space, &failure));
    cr_expect_not_null(strstr(failure.cause, "not where .NET 8 has them"));
    image_free(space);
    buffer_free(&core);
}

Test(core, segments_that_share_their_bytes_are_refused) {
    buffer core = small_core();
    error failure;
    *load_segment(&core) = (Elf64_Phdr){.p_type = PT_LOAD, .p_filesz = core.size};
    cr_expect_null(core_parse(buffer_span(&core), &failure));
    cr_expect_not_null(strstr(failure.cause, "overlap"));
    buffer_free(&core);
}

Test(core, every_cut_is_noticed) {
    buffer core = small_core();
    for (size_t size = 0; size < core.size; size++) {
        error failure;
        image *space = core_parse((span){(uint8_t *)core.data, size}, &failure);
        cr_assert(space ? image_get_facts(space)->missing_bytes == core.size - size
                        : failure.code == ERROR_BAD_INPUT);
        image_free(space);
    }
    buffer_free(&core);
}

Test(core, damage_gives_an_error_with_a_cause) {
    seeded random = {7};
    for (int round = 0; round < 2000; round++) {
        buffer core = small_core();
        error failure = {0};
        seeded_damage(&random, &core);
        image *space = core_parse(buffer_span(&core), &failure);
        cr_assert(!space || !clr_open(space, &failure));
        cr_assert(failure.code && failure.cause[0]);
        image_free(space);
        buffer_free(&core);
    }
}
