/* What was planted leads its profile, in about its share. */
#include "trace/busy.h"

#include <string.h>

enum {
    ENOUGH_SAMPLES = 600,
    MOST_TRACES = 30
};

/* A loaded machine gives fewer samples in a second, so traces are added until there are enough. */
static weights sample_enough(const app *busy) {
    const char *stacks = "";
    // The first session has the runtime set its event sources up, which is work too.
    TRACE("-p", busy->pid, "--duration", "0.2");
    for (int i = 0; i < MOST_TRACES && weigh_folded(stacks).sum < ENOUGH_SAMPLES; i++)
        stacks =
            format("%s%s", stacks, TRACE("-p", busy->pid, "--duration", "1", "--format", "folded"));
    CHECK(weigh_folded(stacks).sum >= ENOUGH_SAMPLES);
    CHECK(!contains(stacks, "PollGC"));
    return weigh_folded(stacks);
}

static void check_hot_methods(int runtime) {
    app busy = busy_start(runtime, WORDS("wait", "spin"));
    weights cpu = sample_enough(&busy);
    check_rank(cpu, 0, HEAVY, 0.5, 0.85);
    check_rank(cpu, 1, LIGHT, 0.12, 0.35);
    double ratio = cpu.frames[0].self / cpu.frames[1].self;
    CHECK_MSG(ratio > 2 && ratio < 5, "the ratio is %.2f, and should be about 3", ratio);
    CHECK(frame_named(cpu, "Busy.Hot.Round").total >= cpu.frames[0].self + cpu.frames[1].self);
    // A thread may be caught on its way into a wait.
    for (size_t i = 0; i < cpu.count; i++)
        CHECK_MSG(!matches(cpu.frames[i].name, "^Busy.(Waits|Program)") ||
                      cpu.frames[i].total < 0.03 * cpu.sum,
                  "%s only waits, and has %.0f samples", cpu.frames[i].name, cpu.frames[i].total);
    app_exit(&busy);
}

ON(trace_profiles, hot_methods, 6)
ON(trace_profiles, hot_methods, 8)
ON(trace_profiles, hot_methods, 10)
ON(trace_profiles, hot_methods, 11)
ON(full_trace_profiles, hot_methods, 3)
ON(full_trace_profiles, hot_methods, 5)
ON(full_trace_profiles, hot_methods, 7)
ON(full_trace_profiles, hot_methods, 9)

/* A web server's threads mostly wait, for work and for sockets. */
static void check_waits_of_a_server(int runtime) {
    app web = app_start((app_options){.name = "Web", .runtime = runtime});
    child *run = RUN_TRACE("-p", web.pid, "--duration", "0", "--format", "folded");
    WAIT_FOR(run, said(run, "tracing"));
    app_do(&web, "get 5000");
    child_signal(run, SIGINT);
    weights cpu = weigh_folded(child_stdout(EXPECT_EXIT(run, DONE)));
    for (size_t i = 0; i < cpu.count; i++)
        CHECK_MSG(!matches(cpu.frames[i].name, "Semaphore.Wait|Enter_Slowpath|WaitForSocket") ||
                      cpu.frames[i].self < 0.05 * cpu.sum,
                  "%s has %.0f of %.0f", cpu.frames[i].name, cpu.frames[i].self, cpu.sum);
    CHECK(cpu.sum > 0);
}

ON(full_trace_profiles, waits_of_a_server, 8)
ON(full_trace_profiles, waits_of_a_server, 10)
ON(full_trace_profiles, waits_of_a_server, 11)

/* The file, read again in each format, tells what the live summary told. */
static weights check_leader(const child *run, const char *path, const char *leader,
                            const char *second) {
    CHECK(comes_before(child_stdout(run), leader, second));
    CHECK(comes_before(TRACE(path), leader, second));
    weights folded = FOLDED(path);
    weights drawn = weigh_speedscope(TRACE(path, "--format", "speedscope"));
    CHECK(drawn.sum == folded.sum && drawn.frames[0].self == folded.frames[0].self);
    return folded;
}

static void check_allocator(int runtime) {
    app busy = busy_start(runtime, WORDS("wait", "pace 1", "allocate"));
    child *run = trace_some(&busy, "alloc.nettrace", "alloc", 200);
    weights bytes = check_leader(run, "alloc.nettrace", "Crate", "Envelope");
    check_rank(bytes, 0, "Busy.Crate", 0.7, 0.9);
    check_rank(bytes, 1, "Busy.Envelope", 0.1, 0.3);
    CHECK(frame_named(bytes, "Busy.Allocations.MakeCrates").total >= 0.95 * bytes.frames[0].self);
    // A round allocates 1.14 MB, and the trace cannot have seen more rounds than there were.
    CHECK(bytes.sum > 10e6 && bytes.sum < 1.3e6 * (app_number(&busy, "done") + 1));
    CHECK(contains(TRACE("alloc.nettrace", "--format", "events"), "\t303\t") == (runtime >= 10));
    weights narrowed = FOLDED("alloc.nettrace", "--type", "Envelope");
    CHECK(narrowed.sum == bytes.frames[1].self && !frame_named(narrowed, "Busy.Crate").total);
    app_exit(&busy);
}

ON(trace_profiles, allocator, 6)
ON(trace_profiles, allocator, 8)
ON(trace_profiles, allocator, 10)
ON(full_trace_profiles, allocator, 11)
ON(full_trace_profiles, allocator, 3)
ON(full_trace_profiles, allocator, 5)
ON(full_trace_profiles, allocator, 7)
ON(full_trace_profiles, allocator, 9)

static void check_thrower(int runtime) {
    app busy = busy_start(runtime, WORDS("wait", "pace 1", "throw"));
    child *run = trace_some(&busy, "thrown.nettrace", "exceptions", 200);
    weights thrown = check_leader(run, "thrown.nettrace", "the belt is stuck", "Größe");
    check_rank(thrown, 0, "Busy.JamException: the belt is stuck", 0.75, 0.85);
    CHECK(frame_named(thrown, "Busy.Failures.Jam").total == thrown.frames[0].self);
    CHECK(matches(thrown.frames[1].name, "^System.TimeoutException: late.*Größe.*again$"));
    CHECK(!strchr(child_stdout(run), '\x1b'));
    app_exit(&busy);
}

ON(trace_profiles, thrower, 6)
ON(trace_profiles, thrower, 8)
ON(trace_profiles, thrower, 10)
ON(full_trace_profiles, thrower, 11)
ON(full_trace_profiles, thrower, 3)
ON(full_trace_profiles, thrower, 5)
ON(full_trace_profiles, thrower, 7)
ON(full_trace_profiles, thrower, 9)

static void check_collections(int runtime) {
    app busy = busy_start(runtime, NULL);
    child *run =
        RUN_TRACE("-p", busy.pid, "--profile", "gc", "--providers", "Test-Busy", "--duration", "0");
    await_listener(run, &busy);
    app_do(&busy, "collect 7");
    child_signal(run, SIGINT);
    const char *summary = child_stdout(EXPECT_EXIT(run, DONE));
    CHECK(contains(summary, ": 7 GCs in ") && matches(summary, "^ +2 +7 "));
    CHECK(contains(summary, "p99") && count_of(summary, " induced ") == 7);
    app_exit(&busy);
}

ON(trace_profiles, collections, 8)
ON(full_trace_profiles, collections, 3)
ON(full_trace_profiles, collections, 6)
ON(full_trace_profiles, collections, 9)
ON(full_trace_profiles, collections, 10)
ON(full_trace_profiles, collections, 11)
