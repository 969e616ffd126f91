#include "memory/image/eh_frame.h"

#include "base/file.h"
#include "support/seeded.h"

#include <criterion/criterion.h>
#include <fcntl.h>

static buffer bytes;
static elf_file file;

static void open_library(void) {
    cr_assert(file_read_at(AT_FDCWD, CLRWATCH_SOURCE_DIR "/tests/fuzz/corpus/elf/small-library",
                           1 << 20, &bytes));
    cr_assert(elf_file_open(&file, buffer_span(&bytes)));
}

static void close_library(void) {
    elf_file_close(&file);
    buffer_free(&bytes);
}

TestSuite(eh_frame, .init = open_library, .fini = close_library);

Test(eh_frame, every_function_begins_with_its_return_address_on_top) {
    const char *const names[] = {"leaf", "early", "grows", "aligned", "cleans", "malloc"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const elf_function *function = elf_file_export(&file, names[i]);
        cr_assert(function);
        eh_frame_row row = eh_frame_find(&file, function->start);
        cr_expect(row.function == function->start && row.rule.kind == UNWIND_FROM_SP &&
                  row.rule.offset == 8 && !row.rule.saved_fp);
        cr_expect_str_eq(elf_file_function_at(&file, function->start + function->size - 1)->name,
                         names[i]);
    }
    cr_expect(!elf_file_export(&file, "use") && !eh_frame_find(&file, 1).function);
}

// It begins with `push rbp`, and makes an array whose size is not constant.
Test(eh_frame, a_frame_that_grows_rests_on_rbp) {
    const elf_function *grows = elf_file_export(&file, "grows");
    unwind_rule pushed = eh_frame_find(&file, grows->start + 1).rule;
    unwind_rule inside = eh_frame_find(&file, grows->start + grows->size - 3).rule;
    cr_expect(pushed.kind == UNWIND_FROM_SP && pushed.offset == 16 && pushed.saved_fp == -16);
    cr_expect(inside.kind == UNWIND_FROM_FP && inside.offset == 16 && inside.saved_fp == -16);
}

Test(eh_frame, symbols_of_another_build_are_not_taken) {
    size_t count = file.functions.count;
    buffer other = {0};
    buffer_add(&other, bytes.data, bytes.size);
    other.data[file.build_id.data - file.bytes.data] ^= 1;
    elf_file_add_symbols(&file, buffer_span(&other));
    cr_expect_eq(file.functions.count, count);
    elf_file_add_symbols(&file, buffer_span(&bytes));
    cr_expect_eq(file.functions.count, 2 * count);
    buffer_free(&other);
}

Test(eh_frame, damage_gives_no_function_that_starts_after_the_address) {
    seeded random = {18};
    uint64_t start = elf_file_export(&file, "leaf")->start;
    for (int round = 0; round < 2000; round++) {
        buffer damaged = {0};
        elf_file opened;
        buffer_add(&damaged, bytes.data, bytes.size);
        seeded_damage(&random, &damaged);
        elf_file_open(&opened, buffer_span(&damaged));
        for (uint64_t address = start; address < start + 400; address += 13)
            cr_assert(eh_frame_find(&opened, address).function <= address);
        elf_file_close(&opened);
        buffer_free(&damaged);
    }
}
