#include "memory/inspect/what.h"

#include "base/memory.h"
#include "support/expect.h"
#include "support/seeded.h"

/* Its steps with a space between them, or "refused". */
static void expect_steps(const char *text, const char *wanted) {
    what_path path;
    buffer steps = {0};
    if (!what_parse(text, &path, &(error){0})) {
        buffer_add_text(&steps, "refused");
        what_free(&path);
    }
    for (size_t i = 0; i < path.count; i++) {
        const what_step *step = &path.steps[i];
        buffer_printf(&steps, step->is_index ? "%s[%s]" : "%s%s", i ? " " : "", step->name);
        if (step->arguments)
            buffer_printf(&steps, "(%s)", step->arguments);
    }
    expect_text(buffer_text(&steps), wanted);
    buffer_free(&steps);
    what_free(&path);
}

Test(what, splits_names_arguments_and_items) {
    expect_steps("Shop.Cache<int, List<Shop.Order>>.Items[3].Name",
                 "Shop Cache(int, List<Shop.Order>) Items [3] Name");
    expect_steps("Cache`2+Entry.next", "Cache Entry next");
    expect_steps("Cache<>.Items[\"a.b]\"][0]", "Cache() Items [\"a.b]\"] [0]");
    expect_steps("Program.<>c.<>9__0_0", "Program <>c <>9__0_0");
    expect_steps("Program.<<Main>$>d__0<int>.CS$<>8__locals1",
                 "Program <<Main>$>d__0(int) CS$<>8__locals1");
    const char *const wrong[] = {"", "a..b", "a.", ".a", "a[", "a[]", "a<b", "a>b", "a[1]b"};
    for (size_t i = 0; i < ARRAY_LEN(wrong); i++)
        expect_steps(wrong[i], "refused");
}

Test(what, tells_an_address_from_a_name) {
    const struct {
        const char *text;
        uint64_t address;
    } cases[] = {{"0x7f12.Name", 0x7f12},
                 {"00007f3a5c012f48", 0x7f3a5c012f48},
                 {"deadbeefcafe", 0},
                 {"12", 0},
                 {"0xg", 0}};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        what_path path;
        cr_expect(what_parse(cases[i].text, &path, &(error){0}));
        cr_expect_eq(path.has_address ? path.address : 0, cases[i].address, "%s", cases[i].text);
        what_free(&path);
    }
}

Test(what, gives_named_steps_or_refuses) {
    static const char *const pieces[] = {"a", "Bc", ".",   ".",  "+",  "<", ">",   "<>",
                                         "[", "]",  "[1]", "\"", "`2", " ", "0x1", NULL};
    seeded random = {16};
    size_t parsed = 0, faults = 0;
    for (int round = 0; round < 30000; round++) {
        buffer text = {0};
        what_path path;
        error err = {0};
        seeded_join(&random, &text, pieces, round % 100 ? 8 : 400);
        bool ok = what_parse(buffer_text(&text), &path, &err);
        for (size_t i = 0; ok && i < path.count; i++)
            faults += !*path.steps[i].name || !strstr(text.data, path.steps[i].name);
        faults += ok == (err.code == ERROR_USAGE);
        parsed += ok;
        what_free(&path);
        buffer_free(&text);
    }
    cr_expect_eq(faults, 0);
    cr_expect_gt(parsed, 1000);
}
