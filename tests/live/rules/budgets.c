#include "rules/watching.h"

// Not rss, which a dump raises by paging files in.
#define TOOTH_RULE "rss.anon > 100MB"

static child *start_saw_collector(const char *const *arguments) {
    return clrwatch_start(
        concat_words(WORDS("collect", "-o", "-", "--counters", "clrwatch[rss]", "--dump-when",
                           TOOTH_RULE, "--cooldown", "0.1s", MINI, "--refresh-interval", "0.1"),
                     arguments),
        (child_options){0});
}

// The collector's own samples show that it saw both ends of the tooth. Returns the dumps so far.
static size_t saw_once(child *collector, const app *spike) {
    app_do(spike, "native 0");
    await_samples(collector, collector->stdout_path, RSS, 3);
    app_do(spike, "native 120");
    await_samples(collector, collector->stdout_path, RSS, 3);
    return count_files("*.dmp");
}

static void saw_past_the_budget(child *collector, const app *spike, unsigned budget) {
    WAIT_FOR(collector, saw_once(collector, spike) >= budget);
    for (int tooth = 0; tooth < 3; tooth++)
        saw_once(collector, spike);
    EXPECT_CLEAN_STOP(collector);
    check_dumps_in(".", budget);
}

LIVE_TEST(rule_budgets, a_saw_tooth_keeps_to_the_budget) {
    app spike = app_start((app_options){.name = "Spike"});
    saw_past_the_budget(start_saw_collector(WORDS("-p", spike.pid, "--max-dumps", "2")), &spike, 2);
}

LIVE_TEST(rule_budgets, the_budget_outlasts_a_restart) {
    app_options options = {.name = "Spike", .alias = unique_name("Spike")};
    app first = app_start(options);
    child *collector =
        start_saw_collector(WORDS("-n", options.alias, "--follow", "--max-dumps", "2"));
    app_do(&first, "native 120");
    WAIT_FOR(collector, count_files("*.dmp") == 1);
    app_exit(&first);

    app second = app_start(options);
    saw_past_the_budget(collector, &second, 2);
    CHECK(count_files(format("*-%s-*-1.dmp", first.pid)) == 1);
    CHECK(count_files(format("*-%s-*-2.dmp", second.pid)) == 1);
}

LIVE_TEST(rule_budgets, a_condition_that_stays_true_fires_once) {
    app spike = app_start((app_options){.name = "Spike"});
    app_do(&spike, "native 120");
    child *collector = start_saw_collector(WORDS("-p", spike.pid, "--max-dumps", "2"));
    WAIT_FOR(collector, said(collector, "captured"));
    await_samples(collector, collector->stdout_path, RSS, 8);
    EXPECT_CLEAN_STOP(collector);
    check_dumps_in(".", 1);
}

static size_t fired_after_a_swing(const child *watcher, const app *spike, bool *high) {
    *high = !*high;
    app_do(spike, *high ? "native 120" : "native 0");
    return count_events(watcher, "fired");
}

LIVE_TEST(rule_budgets, the_next_dump_waits_for_the_cooldown) {
    app spike = app_start((app_options){.name = "Spike"});
    app_do(&spike, "native 120");
    child *watcher =
        WATCH(spike, "--dump-when", TOOTH_RULE, "--max-dumps", "2", "--cooldown", "3s", MINI);
    json_t *captured = await_event(watcher, "captured", 0);
    bool high = true;
    WAIT_FOR(watcher, fired_after_a_swing(watcher, &spike, &high) == 2);
    EXPECT_EXIT(watcher, DONE);
    CHECK(seconds_between(captured, await_event(watcher, "fired", 1)) > 2.9);
    check_dumps_in(".", 2);
}

LIVE_TEST(rule_budgets, a_ladder_of_three_gives_three_dumps) {
    app shop = app_start((app_options){0});
    child *watcher = WATCH(shop, "--dump-when", "rss.anon > 50MB then 110MB then 170MB", MINI);
    for (size_t rung = 0; rung < 3; rung++) {
        app_do(&shop, "native 60");
        json_t *notes = notes_of(await_event(watcher, "captured", rung));
        CHECK(number_member(notes, "threshold") == 50e6 + 60e6 * (double)rung);
        check_whole_dump(first_file(format("*-%zu.dmp", rung + 1)));
    }
    EXPECT_EXIT(watcher, DONE);
    check_dumps_in(".", 3);
}

LIVE_TEST(rule_budgets, rules_and_rungs_that_fire_together_share_a_dump) {
    app shop = app_start((app_options){0});
    child *watcher =
        WATCH(shop, "--dump-when", "rss > 1MB then 2MB", "--dump-when", "threads > 1", MINI);
    EXPECT_EXIT(watcher, DONE);
    CHECK(count_events(watcher, "fired") == 3);
    check_dumps_in(".", 1);
}

LIVE_TEST(rule_budgets, a_dump_larger_than_max_dump_bytes_is_skipped) {
    app shop = app_start((app_options){0});
    child *watcher = WATCH(shop, "--dump-when", "rss > 1MB", "--max-dump-bytes", "1MB");
    EXPECT_EXIT(watcher, NO_CAPTURE);
    CHECK(contains(text_member(await_event(watcher, "skipped", 0), "reason"), "--max-dump-bytes"));
    CHECK(count_files("*") == 0);
}

// A mini dump is reckoned at 32 MB, so the first leaves too little for a second.
LIVE_TEST(rule_budgets, max_dump_bytes_caps_the_total) {
    app shop = app_start((app_options){0});
    child *watcher =
        WATCH(shop, "--dump-when", "rss.anon > 1MB then 80MB", "--max-dump-bytes", "33MB", MINI);
    await_event(watcher, "captured", 0);
    app_do(&shop, "native 80");
    EXPECT_EXIT(watcher, NO_CAPTURE);
    CHECK(equal(event_kinds(watcher), "attached armed fired captured fired skipped"));
    check_dumps_in(".", 1);
}
