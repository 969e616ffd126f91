#include "rules/watching.h"

#include <stdlib.h>

#define WATCH_WITH_HOOK(target, ...)                                                               \
    WATCH(target, "--dump-when", "rss > 1MB", MINI, "--exec", __VA_ARGS__)

// Deaf to SIGTERM, as is the child that it waits for.
static const char hanging_hook[] = "trap '' TERM; sleep 600 & echo $! >sleeper; wait";

static pid_t await_sleeper(child *watcher) {
    WAIT_FOR(watcher, contains(read_file("sleeper"), "\n"));
    pid_t sleeper = (pid_t)strtol(read_file("sleeper"), NULL, 10);
    if (process_state(sleeper))
        kill_at_teardown(sleeper);
    return sleeper;
}

static bool has_ended(pid_t pid) {
    char state = process_state(pid);
    return state == 0 || state == 'Z';
}

LIVE_TEST(rule_hooks, the_hook_is_told_of_the_dump_and_speaks_on_stderr) {
    app shop = app_start((app_options){0});
    const char *hook = "test -s \"$CLRWATCH_PATH\" && "
                       "echo \"$CLRWATCH_PATH|$CLRWATCH_PID|$CLRWATCH_RULE\"";
    child *watcher = WATCH_WITH_HOOK(shop, hook);
    EXPECT_EXIT(watcher, DONE);
    const char *path = text_member(await_event(watcher, "captured", 0), "path");
    CHECK(contains(child_stderr(watcher), format("\n%s|%s|rss > 1MB\n", path, shop.pid)));
    CHECK(equal(event_kinds(watcher), "attached armed fired captured"));
}

LIVE_TEST(rule_hooks, a_hook_that_fails_is_reported_and_the_dump_stays) {
    app shop = app_start((app_options){0});
    EXPECT_EXIT_SAYING(WATCH_WITH_HOOK(shop, "exit 9"), DONE, "failed with exit code 9");
    check_dumps_in(".", 1);
}

LIVE_TEST(rule_hooks, a_hook_that_hangs_is_ended_with_its_children) {
    app shop = app_start((app_options){0});
    child *watcher = WATCH_WITH_HOOK(shop, hanging_hook, "--exec-timeout", "3s");
    pid_t sleeper = await_sleeper(watcher);
    EXPECT_EXIT_SAYING(watcher, DONE, "its time is up");
    WAIT_UNTIL(has_ended(sleeper));
    check_dumps_in(".", 1);
    check_still_answers(&shop);
}

LIVE_TEST(rule_hooks, a_hook_that_hangs_holds_up_neither_the_next_dump_nor_a_stop) {
    app shop = app_start((app_options){0});
    child *watcher = WATCH(shop, "--dump-when", "rss.anon > 1MB then 80MB", MINI, "--exec",
                           format("test -e sleeper && exit; %s", hanging_hook));
    pid_t sleeper = await_sleeper(watcher);
    app_do(&shop, "native 80");
    await_event(watcher, "captured", 1);
    CHECK(!has_ended(sleeper));
    EXPECT_CLEAN_STOP(watcher);
    WAIT_UNTIL(has_ended(sleeper));
}
