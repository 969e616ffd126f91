#include "support/live.h"

#include <string.h>

// The path that `dump` printed, which must be all of its stdout.
static const char *take_dump(const app *target, const char *const *arguments) {
    child *run = clrwatch_start(concat_words(WORDS("dump", "-p", target->pid), arguments),
                                (child_options){0});
    const char *printed = child_stdout(EXPECT_EXIT(run, DONE));
    CHECK(count_of(printed, "\n") == 1);
    const char *path = format("%.*s", (int)strcspn(printed, "\n"), printed);
    check_whole_dump(path);
    return path;
}

static void check_default_dump(int runtime) {
    app shop = app_start((app_options){.runtime = runtime});
    app_do(&shop, "hold 20");

    const char *path = take_dump(&shop, NULL);
    CHECK(matches(path, format("(^|/)Shop-%s-[^/]+\\.dmp$", shop.pid)));
    CHECK(file_status(path).st_size > 20e6);
    check_dumps_in(".", 1);
    app_exit(&shop);
}

// 3.1 knows only the first of the three dump commands, 6 the first two, and 8 all of them.
LIVE_TEST(dump, works_on_dotnet_3_1) {
    check_default_dump(3);
}

LIVE_TEST(dump, works_on_dotnet_6) {
    check_default_dump(6);
}

LIVE_TEST(dump, works_on_dotnet_8) {
    check_default_dump(8);
}

LIVE_TEST(dump, works_on_dotnet_10) {
    check_default_dump(10);
}

LIVE_TEST(dump, works_on_dotnet_11) {
    check_default_dump(11);
}

static void check_type(const char *type, const char *name_in_createdump, bool holds_the_heap) {
    app shop = app_start((app_options){0});
    app_do(&shop, "hold 50");

    const char *path = take_dump(&shop, WORDS("--type", type));
    CHECK((file_status(path).st_size > 50e6) == holds_the_heap);
    CHECK(contains(child_stdout(shop.process), format("Writing %s to file", name_in_createdump)));
    check_dumps_in(".", 1);
}

LIVE_TEST(dump, type_full) {
    check_type("full", "full dump", true);
}

LIVE_TEST(dump, type_heap) {
    check_type("heap", "minidump with heap", true);
}

LIVE_TEST(dump, type_mini) {
    check_type("mini", "minidump", false);
}

LIVE_TEST(dump, type_triage) {
    check_type("triage", "triage minidump", false);
}

// The runtime expands %p and the like in the paths that it is sent.
LIVE_TEST(dump, goes_to_exactly_the_path_given) {
    app shop = app_start((app_options){0});
    make_folder("100% späť", 0755);
    take_dump(&shop, WORDS("--type", "mini", "-o", "100% späť/shop %p.dmp"));
    check_whole_dump("100% späť/shop %p.dmp");
    check_dumps_in("100% späť", 1);
}

LIVE_TEST(dump, replaces_a_file_only_with_overwrite) {
    app shop = app_start((app_options){0});
    write_file("shop.dmp", "precious");

    child *refused = CLRWATCH("dump", "-p", shop.pid, "--type", "mini", "-o", "shop.dmp");
    EXPECT_EXIT_SAYING(refused, FAILED, "already exists");
    CHECK(equal(read_file("shop.dmp"), "precious"));
    CHECK(equal(child_stdout(refused), ""));
    CHECK(count_files("*") == 1);

    take_dump(&shop, WORDS("--type", "mini", "-o", "shop.dmp", "--overwrite"));
    check_dumps_in(".", 1);
}
