#include "support/live.h"

#include <math.h>

#define PARCELS "Test-Beacon", "Parcels (Count / 0.2 sec)"

// Returns what the rows that came after it add up to.
static double ship(const app *beacon, child *collector, int parcels) {
    double before = samples_in("counter.csv", PARCELS).sum;
    app_do(beacon, format("ship %d", parcels));
    WAIT_FOR(collector, samples_in("counter.csv", PARCELS).sum > before);
    return samples_in("counter.csv", PARCELS).sum - before;
}

static void check_custom_source(int runtime) {
    app beacon = app_start((app_options){.name = "Beacon", .runtime = runtime});
    child *collector = CLRWATCH("collect", "-p", beacon.pid, "--counters", "Test-Beacon", QUICKLY);
    await_samples(collector, "counter.csv", BEAT, 1);
    // Tries again if the runtime's tick was late: that case has a test of its own.
    WAIT_FOR(collector, fabs(ship(&beacon, collector, 42) - 42) < 1e-6);
    await_samples(collector, "counter.csv", BEAT, 2);
    EXPECT_CLEAN_STOP(collector);

    samples depth = samples_in("counter.csv", "Test-Beacon", "Depth (m)");
    CHECK(depth.last == 1234.5 && equal(depth.type, "Metric"));
    samples parcels = samples_in("counter.csv", PARCELS);
    CHECK(parcels.last == 0 && equal(parcels.type, "Rate"));
    CHECK(samples_in("counter.csv", "Test-Beacon", "Größe, \"quoted\"").last == 7);

    // Gaps are fair: a tick that comes early, as the first one does, is merged with the next.
    samples beats = samples_in("counter.csv", BEAT);
    for (size_t i = 1; i < beats.count; i++)
        CHECK_MSG(beats.values[i] > beats.values[i - 1], "row %zu is doubled or out of order", i);
    CHECK(!contains(read_file("counter.csv"), "System.Runtime"));
}

LIVE_TEST(event_counters, a_custom_source_gives_its_exact_values_on_dotnet_8) {
    check_custom_source(8);
}

LIVE_TEST(event_counters, a_custom_source_gives_its_exact_values_on_dotnet_10) {
    check_custom_source(10);
}

LIVE_TEST(full_event_counters, a_custom_source_gives_its_exact_values_on_dotnet_11) {
    check_custom_source(11);
}

// Scripts add up this column, to count the collections or exceptions of a run.
LIVE_TEST(event_counters, increments_add_up_although_a_tick_is_late) {
    app beacon = app_start((app_options){.name = "Beacon"});
    child *collector =
        CLRWATCH("collect", "-p", beacon.pid, "--counters", "Test-Beacon,clrwatch[rss]", QUICKLY);
    await_samples(collector, "counter.csv", BEAT, 1);
    for (int i = 0; i < 2; i++) {
        app_do(&beacon, "ship 21");
        app_freeze(&beacon);
        await_samples(collector, "counter.csv", RSS, 3);
        child_signal(beacon.process, SIGCONT);
    }
    double beats = await_beats(&beacon, 2);
    WAIT_FOR(collector, samples_in("counter.csv", BEAT).last > beats);
    EXPECT_CLEAN_STOP(collector);

    double total = samples_in("counter.csv", PARCELS).sum;
    CHECK_MSG(total == 42, "42 parcels add up to %g", total);
}

LIVE_TEST(event_counters, only_the_counters_in_brackets_are_written) {
    app beacon = app_start((app_options){.name = "Beacon"});
    child *collector = CLRWATCH("collect", "-p", beacon.pid, "--counters",
                                "Test-Beacon[beat,depth],System.Runtime[gc-heap-size]", QUICKLY);
    await_samples(collector, "counter.csv", BEAT, 2);
    await_samples(collector, "counter.csv", GC_HEAP_SIZE, 1);
    EXPECT_CLEAN_STOP(collector);

    size_t depths = samples_in("counter.csv", "Test-Beacon", "Depth (m)").count;
    size_t chosen = depths + samples_in("counter.csv", BEAT).count +
                    samples_in("counter.csv", GC_HEAP_SIZE).count;
    CHECK(depths > 0);
    CHECK(csv_parse(read_file("counter.csv")).rows == 1 + chosen);
}
