#include "support/live.h"

static void check_custom_source(int runtime) {
    app beacon = app_start((app_options){.name = "Beacon", .runtime = runtime});
    child *collector = CLRWATCH("collect", "-p", beacon.pid, "--counters", "Test-Beacon", QUICKLY);
    await_samples(collector, "counter.csv", BEAT, 1);
    app_do(&beacon, "ship 40");
    await_samples(collector, "counter.csv", BEAT, 1);
    app_do(&beacon, "ship 2");
    double beats_so_far = app_number(&beacon, "beats");
    WAIT_FOR(collector, samples_in("counter.csv", BEAT).last > beats_so_far + 1);
    EXPECT_CLEAN_STOP(collector);

    samples depth = samples_in("counter.csv", "Test-Beacon", "Depth (m)");
    CHECK(depth.last == 1234.5 && equal(depth.type, "Metric"));
    samples parcels = samples_in("counter.csv", "Test-Beacon", "Parcels (Count / 0.2 sec)");
    CHECK(parcels.sum == 42 && equal(parcels.type, "Rate"));
    CHECK(samples_in("counter.csv", "Test-Beacon", "Größe, \"quoted\"").last == 7);

    samples beats = samples_in("counter.csv", BEAT);
    for (size_t i = 0; i < beats.count; i++)
        CHECK_MSG(beats.values[i] == (double)(i + 1), "beat %zu is lost or doubled", i + 1);
    CHECK(!contains(read_file("counter.csv"), "System.Runtime"));
}

LIVE_TEST(event_counters, a_custom_source_gives_its_exact_values_on_dotnet_8) {
    check_custom_source(8);
}

LIVE_TEST(event_counters, a_custom_source_gives_its_exact_values_on_dotnet_10) {
    check_custom_source(10);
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
