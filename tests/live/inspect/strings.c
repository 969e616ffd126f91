#include "cli/dump_input.h"
#include "inspect/values.h"
#include "memory/strings_source.h"

#define STRINGS(...) child_stdout(EXPECT_EXIT(CLRWATCH("heap", __VA_ARGS__, "--strings"), DONE))

// The app has 2,000 copies of another text too, which are garbage.
static void check_planted(const json_t *report) {
    static const struct {
        const char *holder;
        double copies, held, size;
        char letter;
    } planted[] = {
        {"Texts.status", 900, 900, 222, 's'},    {"Texts.headers.Keys[*]", 800, 800, 222, 'k'},
        {"Texts.Linked[*]", 700, 700, 222, 'n'}, {"Texts.Nested[*]", 600, 600, 222, 'd'},
        {"Texts.Listed[*]", 500, 400, 222, 'l'}, {"Statement.Database", 3210, 3210, 34, 'O'}};
    for (size_t i = 0; i < sizeof planted / sizeof *planted; i++) {
        const json_t *item = json_array_get(json_object_get(report, "duplicates"), i);
        CHECK_MSG(equal(text_member(item, "holder"), planted[i].holder), "%s",
                  text_member(item, "holder"));
        CHECK(*text_member(item, "value") == planted[i].letter);
        CHECK(number_member(item, "copies") == planted[i].copies &&
              number_member(item, "held") == planted[i].held);
        CHECK(number_member(item, "wasted") == (planted[i].copies - 1) * planted[i].size);
    }
}

static void check_small_table_agrees(const char *dump, const json_t *report) {
    dump_input input;
    CHECK(dump_input_open_file(&input, dump, &(error){0}));
    duplicate_list list = strings_from_memory(input.clr, 1, 8, NULL);
    CHECK(!list.shortfall.size && list.count == 1 && list.items[0].copies == 900);
    CHECK(list.wasted == number_member(report, "wasted") &&
          list.duplicated == number_member(report, "duplicated"));
    duplicate_list_free(&list);
    dump_input_close(&input);
}

static void check_duplicates_and_holders(int runtime) {
    const char *dump = dump_values(runtime);
    const json_t *report = json_parse(STRINGS(dump, "--format", "json"));
    check_planted(report);
    check_small_table_agrees(dump, report);
    const char *text = STRINGS(dump, "--top", "5");
    CHECK(matches(text, "^ +111 kB +500  Texts.Listed\\[\\*\\] \\(80%\\) +\"l+\"\\.\\.\\. 100 "
                        "characters\nand [0-9]+ more"));
    CHECK(matches(STRINGS(dump, "--format", "csv"),
                  "^109106,3210,Statement.Database,3210,6,0x[0-9a-f]+,ORDERS$"));
}

ON(heap_strings, duplicates_and_holders, 10)
ON(full_heap_strings, duplicates_and_holders, 6)
ON(full_heap_strings, duplicates_and_holders, 7)
ON(full_heap_strings, duplicates_and_holders, 8)
ON(full_heap_strings, duplicates_and_holders, 9)
ON(full_heap_strings, duplicates_and_holders, 11)

LIVE_TEST(heap_strings, need_a_dump) {
    write_file("before.nettrace", "Nettrace");
    EXPECT_EXIT_SAYING(CLRWATCH("heap", "before.nettrace", "--strings"), BAD_USAGE, "needs a dump");
}
