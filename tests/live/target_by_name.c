#include "support/live.h"

#include <ctype.h>

static const char *recased(const char *name, int (*convert)(int)) {
    char *copy = format("%s", name);
    for (char *at = copy; *at; at++)
        *at = (char)convert((unsigned char)*at);
    return copy;
}

LIVE_TEST(target_by_name, matches_in_any_case_with_or_without_dll) {
    const char *name = unique_name("Shop");
    app wanted = app_start((app_options){.alias = name});
    app_start((app_options){.alias = format("%sTwo", name)});
    app_do(&wanted, "hold 50");

    const char *const *spellings = WORDS(name, recased(name, tolower), format("%s.dll", name),
                                         format("%s.DLL", recased(name, toupper)));
    for (size_t i = 0; spellings[i]; i++) {
        child *collector = CLRWATCH("collect", "-n", spellings[i], "-o", "-", QUICKLY);
        CHECK(await_samples(collector, collector->stdout_path, HEAP, 1).last > 50e6);
        EXPECT_CLEAN_STOP(collector);
    }
}

LIVE_TEST(target_by_name, several_matches_are_an_error_that_lists_them) {
    const char *name = unique_name("Shop");
    app first = app_start((app_options){.alias = name});
    app second = app_start((app_options){.alias = name});

    child *run = EXPECT_EXIT(CLRWATCH("collect", "--name", name), UNREACHABLE);
    CHECK(contains(child_stderr(run), first.pid));
    CHECK(contains(child_stderr(run), second.pid));
    CHECK(count_files("*") == 0);
}

LIVE_TEST(target_by_name, part_of_a_name_is_no_match) {
    const char *name = unique_name("Shop");
    app_start((app_options){.alias = format("%sTwo", name)});
    EXPECT_EXIT_SAYING(CLRWATCH("collect", "-n", name), UNREACHABLE, name);
}
