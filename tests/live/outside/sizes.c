/* The heap's sizes, read from memory. */
#include "headroom/cramped.h"
#include "memory/clr/runtime.h"
#include "memory/image/process.h"
#include "serve/serving.h"

#include <stdlib.h>
#include <unistd.h>

#define COLLECT(target, ...) CLRWATCH("collect", "-p", (target).pid, "-o", "out.csv", __VA_ARGS__)

static app churn_start(int runtime, const char *setting) {
    return app_start(
        (app_options){.name = "Churn", .runtime = runtime, .environment = WORDS(setting)});
}

static double count_threads(const app *target) {
    return (double)count_files(format("/proc/%s/task/*", target->pid));
}

// Threads are given memory in pieces of 8 kB, so an answer may take another between two figures.
static void check_heap_equals_the_runtimes(int runtime, bool is_server) {
    app churn = churn_start(runtime, format("DOTNET_gcServer=%d", is_server));
    app_do(&churn, "hold 30");
    app_do(&churn, "litter 10");
    app_do(&churn, "litter 20");
    double threads = count_threads(&churn);
    child *collector = COLLECT(churn, "--source", "memory", QUICKLY);
    WAIT_FOR(collector,
             app_number(&churn, "heap") == await_samples(collector, "out.csv", HEAP, 2).last);
    CHECK(samples_in("out.csv", "clrwatch", "loh (B)").last >= 20e6);
    CHECK(samples_in("out.csv", "clrwatch", "gen2 (B)").last >= 25e6);
    CHECK(count_threads(&churn) <= threads && !samples_in("out.csv", GC_HEAP_SIZE).count);
    EXPECT_CLEAN_STOP(collector);
}

static void check_workstation(int runtime) {
    check_heap_equals_the_runtimes(runtime, false);
}

static void check_server(int runtime) {
    check_heap_equals_the_runtimes(runtime, true);
}

ON(sizes, workstation, 8)
ON(full_sizes, workstation, 9)
ON(full_sizes, workstation, 10)
ON(full_sizes, workstation, 11)
ON(full_sizes, server, 8)
ON(full_sizes, server, 9)
ON(sizes, server, 10)
ON(full_sizes, server, 11)

// With ticks an hour apart, only polls can see it.
LIVE_TEST(sizes, a_rule_is_polled_and_opens_no_session) {
    app churn = churn_start(10, "DOTNET_gcServer=0");
    double threads = count_threads(&churn);
    child *watcher = WATCH(churn, "--refresh-interval", "3600", "--fail-when", "heap > 20MB");
    await_event(watcher, "armed", 0);
    CHECK(count_threads(&churn) <= threads);
    app_do(&churn, "hold 25");
    EXPECT_EXIT(watcher, GATE_FIRED);
    CHECK(!said(watcher, "counters"));
}

// The run is shorter than the rest that follows the first tick's read.
LIVE_TEST(sizes, a_rule_has_a_value_as_soon_as_it_is_armed) {
    app churn = churn_start(10, "DOTNET_gcServer=0");
    app_do(&churn, "hold 200");
    app_do(&churn, "collect 2");
    EXPECT_EXIT(WATCH(churn, "--refresh-interval", "0.05", "--duration", "0.001", "--fail-when",
                      "heap > 20MB"),
                GATE_FIRED);
}

LIVE_TEST(sizes, a_launched_runtime_is_read_once_it_has_a_gc) {
    child *watcher =
        CLRWATCH("watch", "--refresh-interval", "3600", "--fail-when", "heap > 20MB", "--",
                 dependency("runtimes/10/dotnet"), dependency("apps/Shop/Shop.dll"), "leak");
    EXPECT_EXIT(watcher, GATE_FIRED);
}

// A read that mixed the lists from before and after a GC would be far off.
LIVE_TEST(sizes, no_sample_is_from_inside_a_gc) {
    app churn = churn_start(8, "DOTNET_gcServer=0");
    app_do(&churn, "hold 20");
    app_do(&churn, "collect 2");
    double heap = app_number(&churn, "heap");
    child *watcher =
        WATCH(churn, "--source", "memory", "--fail-when", format("heap < %.0fB", heap - 5e5),
              "--fail-when", format("heap > %.0fB", heap + 5e5));
    await_event(watcher, "armed", 1);
    for (int i = 0; i < 300; i++)
        app_do(&churn, format("collect %d", i % 20 ? i % 2 : 2));
    EXPECT_CLEAN_STOP(watcher);
}

LIVE_TEST(sizes, rules_go_by_the_runtime_where_the_gc_is_not_known) {
    app old = churn_start(6, "DOTNET_gcServer=0");
    app with_segments = churn_start(10, "DOTNET_GCName=libclrgc.so");
    const app *targets[] = {&old, &with_segments};
    for (size_t i = 0; i < 2; i++) {
        app_do(targets[i], "hold 5");
        EXPECT_EXIT_SAYING(WATCH(*targets[i], "--fail-when", "heap > 3MB"), GATE_FIRED,
                           "go by the runtime's counters");
        EXPECT_EXIT_SAYING(WATCH(*targets[i], "--fail-when", "heap > 3MB", "--source", "memory"),
                           UNREACHABLE, format("(.NET %s)", targets[i]->version));
    }
}

static bool freeze_in_gc(const app *target) {
    process opened;
    clr_runtime clr;
    error failure;
    child_signal(target->process, SIGCONT);
    app_number(target, "rounds");
    usleep((useconds_t)(random() % 5000));
    app_freeze(target);
    CHECK(process_open(&opened, target->process->pid, &failure));
    image *space = process_image_open(&opened, &failure);
    CHECK(space && clr_find_gc(&clr, space, &failure));
    image_free(space);
    process_close(&opened);
    return clr.is_in_gc;
}

LIVE_TEST(sizes, rules_go_by_the_runtime_of_a_target_that_is_always_in_a_gc) {
    app cramped = cramped_start(10, NULL);
    app_do(&cramped, "hold 20000");
    child *watcher = WATCH(cramped, "--fail-when", "heap < 10MB");
    await_event(watcher, "armed", 0);
    app_do(&cramped, "storm");
    WAIT_UNTIL(freeze_in_gc(&cramped));
    WAIT_FOR(watcher, said(watcher, "nearly always in a GC"));
    child_signal(cramped.process, SIGCONT);
    app_do(&cramped, "calm");
    app_do(&cramped, "release");
    EXPECT_EXIT(watcher, GATE_FIRED);
}

LIVE_TEST(sizes, the_runtime_alone_is_used_when_it_is_named) {
    app churn = churn_start(10, "DOTNET_EnableDiagnostics=0");
    EXPECT_EXIT_SAYING(COLLECT(churn, "--source", "runtime"), UNREACHABLE, "switched off");
}

LIVE_TEST(sizes, memory_stands_in_for_a_missing_socket) {
    app churn = churn_start(10, "DOTNET_EnableDiagnostics=0");
    app_do(&churn, "hold 5");
    child *collector = COLLECT(churn, QUICKLY);
    CHECK(await_samples(collector, "out.csv", HEAP, 2).last > 5e6);
    CHECK(samples_in("out.csv", RSS).count && said(collector, "switched off"));
    EXPECT_CLEAN_STOP(collector);
    EXPECT_EXIT_SAYING(WATCH(churn, "--dump-when", "alloc > 1GB"), NO_CAPTURE,
                       "only the runtime gives that");
}

LIVE_TEST(sizes, memory_stands_in_for_a_runtime_that_sends_no_counters) {
    app cramped = cramped_start_configured(
        10, "\"System.Diagnostics.Tracing.EventSource.IsSupported\": false", NULL);
    app_do(&cramped, "hold 5000");
    child *collector = COLLECT(cramped, QUICKLY, "--counters", "clrwatch");
    CHECK(await_samples(collector, "out.csv", HEAP, 2).last > 5e6);
    CHECK(said(collector, "read from its memory"));
    EXPECT_CLEAN_STOP(collector);
    app_exit(&cramped);
}

LIVE_TEST(sizes, memory_stands_in_while_there_is_no_room_for_counters) {
    app cramped = cramped_start(8, WORDS(GEN0_20_MIB));
    app_do(&cramped, "hold 5000");
    leave_descriptors(&cramped, 2);
    // A rule on gen0 must not fire on the garbage that memory shows.
    child *collector = COLLECT(cramped, QUICKLY, "--fail-when", "gen0 > 3MB");
    CHECK(await_samples(collector, "out.csv", HEAP, 2).last > 5e6);
    CHECK(said(collector, "read from its memory") && !samples_in("out.csv", GC_HEAP_SIZE).count);
    leave_descriptors(&cramped, 500);
    await_samples(collector, "out.csv", GC_HEAP_SIZE, 1);
    // The runtime has no gen0 before its first GC.
    child_signal(collector, SIGTERM);
    EXPECT_EXIT_SAYING(collector, FAILED, "'gen0 > 3MB' never had a value");
}

LIVE_TEST(sizes, serve_can_leave_the_runtime_alone) {
    app churn = churn_start(8, "DOTNET_gcServer=0");
    app_do(&churn, "hold 5");
    service server = SERVE("-p", churn.pid, "--source", "memory");
    WAIT_FOR(server.process, value_of(server, "clrwatch_heap_bytes", &churn) > 5e6);
    CHECK(value_of(server, "clrwatch_runtime_up", &churn) == 0);
    check_with_promtool(scrape(server));
    EXPECT_CLEAN_STOP(server.process);
}

LIVE_TEST(sizes, what_only_the_runtime_gives_is_refused) {
    EXPECT_EXIT_SAYING(
        CLRWATCH("collect", "-n", unique_name("none"), "--source", "memory", "--counters", "Shop"),
        UNREACHABLE, "other than vitals");
    EXPECT_EXIT_SAYING(CLRWATCH("watch", "-n", unique_name("none"), "--source", "memory",
                                "--trace-when", "cpu > 9"),
                       UNREACHABLE, "--trace-when");
}
