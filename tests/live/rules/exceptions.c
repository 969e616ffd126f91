#include "rules/watching.h"

#define JAM "stuck; \"Größe\" <b>&\n\033[31m"

static app start_faulty(int runtime) {
    return app_start((app_options){.name = "Faulty",
                                   .runtime = runtime,
                                   .environment = WORDS("COMPlus_GCHeapHardLimit=0x10000000")});
}

/* Each session for counters or exceptions is one socket of the target's. */
static size_t count_sockets(const app *target) {
    return count_of(run_tool(WORDS("sh", "-c", format("ls -l /proc/%s/fd; true", target->pid))),
                    "socket:");
}

static void check_named(const app *faulty, const char *command, const char *type,
                        const char *method) {
    child *gate = WATCH(*faulty, "--fail-when", format("exception %s", type));
    await_event(gate, "armed", 0);
    app_do(faulty, "stall");
    app_do(faulty, command);
    EXPECT_EXIT(gate, GATE_FIRED);
    json_t *fired = await_event(gate, "fired", 0);
    CHECK(contains(text_member(fired, "exception"), type));
    CHECK(contains(text_member(fired, "method"), method));
}

static void check_methods(int runtime) {
    app faulty = start_faulty(runtime);
    check_named(&faulty, "jam", "JamException", "Faulty.Belt.Jam");
    check_named(&faulty, "null", "System.NullReferenceException", "Faulty.Belt.Measure");
    check_named(&faulty, "find", "KeyNotFoundException", ".get_Item");
    check_named(&faulty, "fill", "OutOfMemoryException", "Faulty.Belt.Fill");
    app_exit(&faulty);
}

#define METHODS_ON(suite, runtime)                                                                 \
    LIVE_TEST(suite, the_throwing_method_is_named_on_net##runtime) {                               \
        check_methods(runtime);                                                                    \
    }
METHODS_ON(exception_rules, 8)
METHODS_ON(exception_rules, 10)
METHODS_ON(full_exception_rules, 3)
METHODS_ON(full_exception_rules, 5)
METHODS_ON(full_exception_rules, 6)
METHODS_ON(full_exception_rules, 7)
METHODS_ON(full_exception_rules, 9)

LIVE_TEST(exception_rules, each_throw_dumps_within_the_budget) {
    app faulty = start_faulty(8);
    child *watcher = WATCH(faulty, MINI, "--dump-when", "exception Belt.JamException",
                           "--max-dumps", "2", "--cooldown", "0", "--record", "run.clrw");
    await_event(watcher, "armed", 0);
    app_do(&faulty, "jam");
    json_t *notes = notes_of(await_event(watcher, "captured", 0));
    CHECK(equal(text_member(notes, "message"), JAM));
    CHECK(equal(text_member(notes, "method"), "Faulty.Belt.Jam"));
    app_do(&faulty, "jam");
    EXPECT_EXIT(watcher, DONE);
    CHECK(equal(event_kinds(watcher), "attached armed fired captured fired captured"));
    CHECK(equal(text_member(await_event(watcher, "fired", 1), "message"), JAM));
    check_dumps_in(".", 2);
    app_exit(&faulty);

    tmux_start_clrwatch(160, 30, WORDS("replay", "run.clrw"));
    WAIT_UNTIL(on_screen("^exception Belt.JamException") && !on_screen("no value yet"));
    tmux_press("4");
    WAIT_UNTIL(on_screen("JamException in Faulty.Belt.Jam: stuck"));
}

LIVE_TEST(exception_rules, the_message_stays_text_and_a_spent_rule_keeps_no_session) {
    app faulty = start_faulty(8);
    child *collector = CLRWATCH("collect", "-p", faulty.pid, "--counters", "clrwatch[rss]", QUICKLY,
                                MINI, "--dump-when", "exception jamexception");
    WAIT_FOR(collector, said(collector, "armed"));
    size_t listening = count_sockets(&faulty);
    app_do(&faulty, "jam");
    WAIT_FOR(collector, said(collector, "captured") && count_sockets(&faulty) == listening - 1);
    EXPECT_CLEAN_STOP(collector);
    CHECK(said(collector, "in Faulty.Belt.Jam: stuck") &&
          !contains(child_stderr(collector), "\033"));
    app_exit(&faulty);
}

LIVE_TEST(exception_rules, no_session_outlives_a_killed_run) {
    app faulty = start_faulty(8);
    size_t before = count_sockets(&faulty);
    child *watcher = WATCH(faulty, "--fail-when", "exception JamException");
    await_event(watcher, "armed", 0);
    child_signal(watcher, SIGKILL);
    EXPECT_EXIT(watcher, -SIGKILL);
    WAIT_UNTIL(count_sockets(&faulty) == before);
    app_exit(&faulty);
}

LIVE_TEST(exception_rules, an_unhandled_one_points_to_crash_dumps) {
    app faulty = start_faulty(8);
    child *watcher = WATCH(faulty, MINI, "--dump-when", "exception JamException");
    await_event(watcher, "armed", 0);
    app_do(&faulty, "crash");
    int code = child_wait(watcher);
    // Whether the runtime sends the event before it aborts is a race.
    CHECK(code ==
          (count_events(watcher, "fired") > count_events(watcher, "captured") ? NO_CAPTURE : DONE));
    CHECK(said(watcher, "SIGABRT") && said(watcher, "it aborted.*--dump-on-crash"));
}

LIVE_TEST(full_exception_rules, a_storm_is_heard_part_of_the_time_and_still_fires) {
    app faulty = start_faulty(10);
    child *gate = WATCH(faulty, "--fail-when", "exception JamException");
    await_event(gate, "armed", 0);
    app_do(&faulty, "storm");
    WAIT_FOR(gate, said(gate, "only part of the time"));
    WAIT_FOR(gate, (app_do(&faulty, "jam"), count_events(gate, "fired") > 0));
    EXPECT_EXIT(gate, GATE_FIRED);
    app_exit(&faulty);
}
