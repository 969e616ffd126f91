/* How the target ended, as each command says it. */
#include "rules/watching.h"

#define NEVER "--dump-when", "rss > 100GB"

static child *watch_until_armed(const app *target) {
    child *watcher = WATCH(*target, NEVER, "--record", "run.clrw");
    await_event(watcher, "armed", 0);
    return watcher;
}

static void check_cause(child *watcher, const char *cause, const char *key, int number) {
    json_t *exited = await_event(watcher, "exited", 0);
    CHECK(equal(text_member(exited, "cause"), cause));
    CHECK(number_member(exited, key) == number);
    CHECK(!json_object_get(exited, equal(key, "code") ? "signal" : "code"));
}

// The test reaps the app only at its end, so any kernel has the zombie's status.
LIVE_TEST(causes, an_exit_code_is_in_the_event_and_is_not_ours) {
    for (int code = 0; code <= 7; code += 7) {
        app shop = app_start((app_options){0});
        child *watcher = watch_until_armed(&shop);
        app_do(&shop, format("exit %d", code));
        EXPECT_EXIT_SAYING(watcher, DONE,
                           format("Shop .pid %s. exited with code %d$", shop.pid, code));
        check_cause(watcher, "exit", "code", code);
        run_tool(WORDS("rm", "run.clrw"));
    }
}

LIVE_TEST(causes, a_plain_sigkill_is_not_an_oom_kill) {
    app shop = app_start((app_options){0});
    child *watcher = watch_until_armed(&shop);
    child_signal(shop.process, SIGKILL);
    EXPECT_EXIT_SAYING(watcher, DONE, "exited on signal 9 .SIGKILL.$");
    check_cause(watcher, "signal", "signal", SIGKILL);
}

LIVE_TEST(causes, a_launched_command_that_aborts_keeps_its_exit_code) {
    child *watcher =
        CLRWATCH("watch", "--format", "jsonl", NEVER, "--", dependency("runtimes/8/dotnet"),
                 dependency("apps/Busy/Busy.dll"), "sleep 500", "sleep never");
    EXPECT_EXIT_SAYING(watcher, 128 + SIGABRT, "exited on signal 6 .SIGABRT.$");
    check_cause(watcher, "signal", "signal", SIGABRT);
}

LIVE_TEST(causes, trace_says_how_its_target_ended) {
    app busy = app_start((app_options){.name = "Busy"});
    child *tracer = CLRWATCH("trace", "-p", busy.pid, "--duration", "60", "-o", "t.nettrace");
    WAIT_FOR(tracer, said(tracer, "tracing"));
    app_do(&busy, "sleep 500");
    app_do(&busy, "exit 9");
    EXPECT_EXIT_SAYING(tracer, DONE, format("Busy .pid %s. exited with code 9$", busy.pid));
}

LIVE_TEST(causes, dump_says_how_its_target_ended) {
    const char *root = runtime_with_createdump("kill -KILL $PPID");
    app shop = app_start((app_options){.dotnet_root = root});
    EXPECT_EXIT_SAYING(CLRWATCH("dump", "-p", shop.pid), NO_CAPTURE,
                       "exited on signal 9 .SIGKILL.$");
}
