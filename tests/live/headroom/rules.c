#include "headroom/cramped.h"

#define RECOMMENDED "--dump-when", "memory > 85%"

static void check_leak_is_caught(int runtime, const char *const *environment, const char *leak) {
    app target = cramped_start(runtime, environment);
    child *watcher = CLRWATCH("watch", "-p", target.pid, "--format", "jsonl", RECOMMENDED, MINI);
    await_event(watcher, "armed", 0);
    app_do(&target, leak);
    await_event(watcher, "captured", 0);
    EXPECT_EXIT(watcher, DONE);
    // The leak goes on, so the target may be dead by now. It must have lived to answer.
    CHECK(!said(watcher, "died during its dump"));
    check_dumps_in(".", 1);
    CHECK(!said(watcher, "may never fire") && !said(watcher, "may miss"));
}

static void check_managed_leak(int runtime) {
    check_leak_is_caught(runtime, WORDS(LIMIT_300_MIB), "leak 20 0");
}

static void check_large_leak_on_server_gc(int runtime) {
    check_leak_is_caught(runtime, WORDS(LIMIT_300_MIB, "COMPlus_gcServer=1"), "leak 20 1");
}

static void check_leak_in_one_heap(int runtime) {
    check_leak_is_caught(runtime,
                         WORDS("DOTNET_GCHeapHardLimitSOH=20000000",
                               "DOTNET_GCHeapHardLimitLOH=C800000",
                               "DOTNET_GCHeapHardLimitPOH=1000000"),
                         "leak 10 1");
}

static void check_silence_on(int runtime, const char *sawtooth) {
    app target = cramped_start(runtime, WORDS(LIMIT_300_MIB));
    child *run = CLRWATCH("collect", "-p", target.pid, "-o", "out.csv", RECOMMENDED, MINI);
    await_samples(run, "out.csv", HEAP, 1);
    app_do(&target, sawtooth);
    await_samples(run, "out.csv", HEAP, 20);
    EXPECT_CLEAN_STOP(run);
    check_dumps_in(".", 0);
}

static void check_sawtooth(int runtime) {
    check_silence_on(runtime, "sawtooth 80 130 0");
}

// Its first tooth is a leak to all eyes, until a gen 2 GC has freed some of it.
static void check_sawtooth_of_large_objects(int runtime) {
    check_silence_on(runtime, "sawtooth 80 130 1");
}

ON(memory_rule, managed_leak, 10)
ON(full_memory_rule, managed_leak, 3)
ON(full_memory_rule, managed_leak, 6)
ON(full_memory_rule, managed_leak, 8)
ON(full_memory_rule, large_leak_on_server_gc, 6)
ON(full_memory_rule, large_leak_on_server_gc, 10)
ON(full_memory_rule, leak_in_one_heap, 10)
ON(full_memory_rule, sawtooth, 6)
ON(full_memory_rule, sawtooth, 10)
ON(full_memory_rule, sawtooth_of_large_objects, 6)
ON(full_memory_rule, sawtooth_of_large_objects, 10)
ON(full_memory_rule, sawtooth_of_large_objects, 11)

LIVE_TEST(memory_rule, a_threshold_out_of_reach_is_said_when_arming) {
    app target = cramped_start(10, WORDS(LIMIT_100_MIB));
    leave_descriptors(&target, 200);
    child *watcher = CLRWATCH("watch", "-p", target.pid, QUICKLY, "--dump-when", "heap > 200MB",
                              "--dump-when", "rss > 1GB", "--dump-when", "memory > 120%",
                              "--dump-when", "fds > 5000", "--dump-when", "heap > 90MB");
    WAIT_FOR(watcher, said(watcher, "'heap > 200MB' can never fire: the GC gives up at 105 MB"));
    WAIT_FOR(watcher, said(watcher, "'memory > 120%' may never fire"));
    EXPECT_CLEAN_STOP(watcher);
    CHECK(said(watcher, "'rss > 1GB' may miss a managed leak"));
    CHECK(said(watcher, "'fds > 5000' may never fire"));
    CHECK(!said(watcher, "'heap > 90MB' (may|can)"));
}

LIVE_TEST(memory_rule, a_rule_that_nothing_can_feed_ends_the_run_with_4) {
    app target = cramped_start(3, NULL);
    EXPECT_EXIT_SAYING(CLRWATCH("watch", "-p", target.pid, QUICKLY, "--dump-when", "poh > 1MB"),
                       NO_CAPTURE, "can get no data: there is no pinned object heap before .NET 5");
}

LIVE_TEST(memory_rule, a_target_that_is_not_dumpable_is_said_when_arming) {
    app target = cramped_start_unprivileged(10);
    app_do(&target, "undumpable");
    child *watcher = CLRWATCH("watch", "-p", target.pid, QUICKLY, RECOMMENDED, BY_RUNTIME);
    WAIT_FOR(watcher, said(watcher, "would be skipped.*not dumpable"));
    EXPECT_CLEAN_STOP(watcher);
    EXPECT_EXIT_SAYING(CLRWATCH("dump", "-p", target.pid, BY_RUNTIME), NO_CAPTURE, "not dumpable");
    EXPECT_EXIT_SAYING(CLRWATCH("dump", "-p", target.pid), DONE, "source memory: .*not dumpable");
    app_exit(&target);
}

LIVE_TEST(full_memory_rule, a_runtime_without_counters_ends_a_heap_rule_with_4) {
    app target = cramped_start_configured(
        10, "\"System.Diagnostics.Tracing.EventSource.IsSupported\": false",
        WORDS(LIMIT_100_MIB, GEN0_20_MIB));
    EXPECT_EXIT_SAYING(
        CLRWATCH("watch", "-p", target.pid, QUICKLY, "--dump-when", "heap > 50MB", BY_RUNTIME),
        NO_CAPTURE, "can get no data: this runtime sends no counters");
    app_do(&target, "hold 88000");
    EXPECT_EXIT(CLRWATCH("watch", "-p", target.pid, QUICKLY, RECOMMENDED, MINI), DONE);
    check_dumps_in(".", 1);
}

// The GC keeps some of what the small objects had, and large ones cannot use it.
LIVE_TEST(full_memory_rule, a_leak_that_follows_a_spike_is_caught_under_a_low_limit) {
    app target = cramped_start(10, WORDS(LIMIT_100_MIB));
    child *watcher = WATCH(target, "--fail-when", "memory > 85%");
    await_event(watcher, "armed", 0);
    app_do(&target, "hold 30000");
    app_do(&target, "release");
    app_do(&target, "leak 5 1");
    EXPECT_EXIT(watcher, GATE_FIRED);
}
