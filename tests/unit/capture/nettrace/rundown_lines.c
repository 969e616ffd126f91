#include "capture/nettrace/rundown_lines.h"

#include "support/expect.h"

enum {
    METHOD = 0x77,
    MODULE = 0x500,
    NAME = 3
};

// The line tells the IL offset.
static source_line find(void *context, const il_place *place) {
    (void)context;
    expect_text(place->assembly_path, "a");
    expect_text(place->pdb_path, "p");
    cr_expect(place->method_token == 0x06000002 && place->pdb_guid[15] == 'g');
    return (source_line){"a.cs", 100 + place->il_offset};
}

static void add_module(rundown_lines *lines) {
    buffer out = {0};
    buffer_add_u64(&out, MODULE);
    buffer_add_repeated(&out, 0, 16);
    buffer_add(&out, "a\0\0\0\0\0\0\0", 8);
    buffer_add_repeated(&out, 'g', 16);
    buffer_add(&out, "\1\0\0\0p\0\0\0", 8);
    rundown_lines_add_module(lines, buffer_span(&out));
    buffer_free(&out);
}

// In the order of the IL: a prologue at 0, `first` at 20, and the next offset at 10.
static void add_map(rundown_lines *lines, uint64_t method, uint32_t first) {
    const uint32_t entries[] = {(uint32_t)-2, first, first + 1, 0, 20, 10};
    buffer out = {0};
    buffer_add_u64(&out, method);
    buffer_add_repeated(&out, 0, 9);
    buffer_add_u16(&out, 3);
    buffer_add(&out, entries, sizeof entries);
    rundown_lines_add_map(lines, buffer_span(&out));
    buffer_free(&out);
}

static void add_code(rundown_lines *lines, uint64_t start) {
    const uint64_t payload[] = {METHOD, MODULE, start, 0x06000002ULL << 32 | 30};
    rundown_lines_add_method(lines, (span){(const uint8_t *)payload, sizeof payload}, NAME);
}

Test(rundown_lines, gives_each_tier_of_a_method_only_the_map_that_came_just_before_it) {
    rundown_lines *lines = rundown_lines_new((line_finder){NULL, find});
    add_map(lines, METHOD, 0);
    add_code(lines, 2000);
    add_code(lines, 3000);
    add_map(lines, METHOD, 50);
    add_code(lines, 1000);
    add_map(lines, METHOD + 1, 70);
    add_code(lines, 4000);
    add_module(lines);
    static const uint32_t cases[][2] = {{2009, 0}, {2010, 101}, {2019, 101}, {2020, 100},
                                        {2030, 0}, {1015, 151}, {1029, 150}, {3015, 0},
                                        {4015, 0}, {2010, 101}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        cr_expect_eq(rundown_lines_find(lines, cases[i][0], NAME).line, cases[i][1], "case %zu", i);
    cr_expect_eq(rundown_lines_find(lines, 2010, NAME + 1).line, 0);
    rundown_lines_free(lines);
}
