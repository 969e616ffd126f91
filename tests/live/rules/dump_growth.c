/* A rule's dump: its event says how to read it, and what grew since the baseline's. */
#include "rules/mounts.h"
#include "rules/watching.h"

LIVE_TEST(rule_dump_growth, the_event_names_what_grew_before_the_hook_takes_the_file_away) {
    app shop = app_start((app_options){0});
    app_do(&shop, "hold 5");
    child *watcher = WATCH(shop, "--baseline", "--dump-when", "rss.anon > 200MB", "--dump-type",
                           "heap", "--exec", "rm \"$CLRWATCH_PATH\"");
    CHECK(!json_object_get(await_event(watcher, "captured", 0), "growth"));
    app_do(&shop, "hold 20");
    app_do(&shop, "native 200");
    json_t *later = await_event(watcher, "captured", 1);
    json_t *orders =
        json_array_get(json_where(json_object_get(later, "growth"), "name", "Order"), 0);
    CHECK(orders && number_member(orders, "count_delta") == 20000);
    CHECK(contains(text_member(later, "remedy"),
                   format("'clrwatch heap %s'", text_member(later, "path"))));
    EXPECT_EXIT(watcher, DONE);
    CHECK(count_files("*.dmp") == 0);
    app_exit(&shop);
}

LIVE_TEST(rule_dump_growth, a_dump_of_a_runtime_that_cannot_be_read_has_no_advice) {
    app shop = app_start((app_options){.runtime = 3});
    child *watcher = WATCH(shop, "--dump-when", "rss > 1MB", "--dump-type", "heap");
    CHECK(!json_object_get(await_event(watcher, "captured", 0), "remedy"));
    EXPECT_EXIT(watcher, DONE);
}

LIVE_TEST(rule_dump_growth, is_not_worked_out_near_a_limit_that_the_target_shares) {
    pretend_cgroup(1e9, 0.9e9);
    app shop = app_start((app_options){0});
    child *watcher = WATCH(shop, "--baseline", "--dump-when", "rss.anon > 200MB", "--dump-type",
                           "heap", "--no-safety-checks");
    await_event(watcher, "captured", 0);
    WAIT_FOR(watcher, said(watcher, "under the limit that we share with the target"));
    EXPECT_CLEAN_STOP(watcher);
}
