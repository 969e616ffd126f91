/* The runtime sends a type's name only once, so later snapshots are at risk of having none. */
#include "heap/hoard.h"

#define SAMPLE "\"gc.gen2\""

static void check_three_snapshots(const app *hoard) {
    for (int taken = 1; taken <= 3; taken++) {
        app_do(hoard, "sessions 10");
        json_t *report = HEAP_JSON("-p", hoard->pid);
        check_planted(report);
        CHECK(count_named(report, "Session") == 10 * taken);
    }
}

static void check_alone(int runtime) {
    app hoard = hoard_start(runtime, WORDS("plant"));
    check_three_snapshots(&hoard);
    app_exit(&hoard);
}

static child *start_monitor(const app *hoard) {
    child *collector = CLRWATCH("collect", "-p", hoard->pid, "-o", "-", "--format", "jsonl",
                                "--counters", "System.Runtime,clrwatch", QUICKLY);
    WAIT_FOR(collector, contains(child_stdout(collector), SAMPLE));
    return collector;
}

static void check_beside_a_monitor(int runtime) {
    app hoard = hoard_start(runtime, WORDS("plant"));
    child *collector = start_monitor(&hoard);
    check_three_snapshots(&hoard);

    size_t seen = count_of(child_stdout(collector), SAMPLE);
    WAIT_FOR(collector, count_of(child_stdout(collector), SAMPLE) > seen + 1);
    EXPECT_CLEAN_STOP(collector);
    app_exit(&hoard);
}

ON(heap_repeats, alone, 3)
ON(heap_repeats, alone, 8)
ON(heap_repeats, beside_a_monitor, 8)
ON(heap_repeats, beside_a_monitor, 10)
ON(full_heap_repeats, beside_a_monitor, 11)

ON(full_heap_repeats, alone, 6)
ON(full_heap_repeats, alone, 10)
ON(full_heap_repeats, alone, 11)
ON(full_heap_repeats, beside_a_monitor, 3)
ON(full_heap_repeats, beside_a_monitor, 5)
ON(full_heap_repeats, beside_a_monitor, 6)
ON(full_heap_repeats, beside_a_monitor, 7)
ON(full_heap_repeats, beside_a_monitor, 9)

// dotnet-trace does nothing to get the names again, which another open session keeps from it.
LIVE_TEST(heap_repeats, a_walk_without_type_names_is_incomplete) {
    app hoard = hoard_start(0, WORDS("plant"));
    start_monitor(&hoard);
    save_with_dotnet_trace(&hoard, "first.nettrace");
    save_with_dotnet_trace(&hoard, "second.nettrace");
    incomplete_report(RUN_HEAP("second.nettrace", "--format", "json"), "name");
}
