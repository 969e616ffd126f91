#include "support/live.h"

static json_t *entry_of(const json_t *listing, pid_t pid) {
    for (size_t i = 0; i < json_array_size(listing); i++) {
        if (number_member(json_array_get(listing, i), "pid") == pid)
            return json_array_get(listing, i);
    }
    return NULL;
}

static json_t *list_as_json(void) {
    json_t *listing =
        json_parse(child_stdout(EXPECT_EXIT(CLRWATCH("ps", "--format", "json"), DONE)));
    CHECK(json_is_array(listing));
    return listing;
}

LIVE_TEST(ps, table_has_a_row_for_each_process) {
    app shop = app_start((app_options){.runtime = 8});
    app beacon = app_start((app_options){.name = "Beacon", .runtime = 10});

    const char *table = child_stdout(EXPECT_EXIT(CLRWATCH("ps"), DONE));
    CHECK(matches(table, format("^ *%s +Shop .*%s", shop.pid, shop.version)));
    CHECK(matches(table, format("^ *%s +Beacon .*%s", beacon.pid, beacon.version)));
    CHECK(!contains(table, "\033"));
}

LIVE_TEST(ps, json_describes_the_process) {
    app shop = app_start((app_options){.arguments = WORDS("healthy")});
    app_do(&shop, "native 100");

    json_t *entry = entry_of(list_as_json(), shop.process->pid);
    CHECK(entry);
    CHECK(equal(text_member(entry, "name"), "Shop"));
    CHECK(equal(text_member(entry, "runtime"), shop.version));
    CHECK(equal(format("%s\n", text_member(entry, "user")), run_tool(WORDS("id", "-un"))));
    CHECK(number_member(entry, "rss") > 100e6 && number_member(entry, "rss") < 1e9);
    CHECK(json_object_get(entry, "container"));
    CHECK(contains(text_member(entry, "command"), "Shop.dll healthy"));
}

LIVE_TEST(ps, leaves_out_the_dead_and_what_is_not_dotnet) {
    child *sleeper = child_start(WORDS("sleep", "600"), (child_options){0});
    app alive = app_start((app_options){0});
    app killed = app_start((app_options){0});
    child_signal(killed.process, SIGKILL);
    child_wait(killed.process);

    json_t *listing = list_as_json();
    CHECK(entry_of(listing, alive.process->pid));
    CHECK(!entry_of(listing, killed.process->pid));
    CHECK(!entry_of(listing, sleeper->pid));
}

LIVE_TEST(ps, lists_a_stopped_process_without_hanging) {
    app shop = app_start((app_options){0});
    app_freeze(&shop);
    CHECK(entry_of(list_as_json(), shop.process->pid));
}
