// What --counters chooses.
#include "counters/gauges.h"

// Waits for each of `wanted`, a part of a row, and checks that no row is without one of them.
static void check_choice(int runtime, const char *counters, const char *const *wanted) {
    app gauges = start_gauges(runtime);
    child *collector = CLRWATCH("collect", "-p", gauges.pid, "--counters", counters, QUICKLY);
    for (size_t i = 0; wanted[i]; i++)
        WAIT_FOR(collector, count_of(read_file(OUTPUT), wanted[i]) >= 3);
    EXPECT_CLEAN_STOP(collector);

    const char *text = read_file(OUTPUT);
    size_t chosen = 0;
    for (size_t i = 0; wanted[i]; i++)
        chosen += count_of(text, wanted[i]);
    CHECK_MSG(csv_parse(text).rows == chosen + 1, "more was written:\n%.2000s", text);
}

LIVE_TEST(counters_option, brackets_choose_instruments_counters_and_vitals) {
    check_choice(8, "Test.Shop[beat, stock], Test-Shop[depth],clrwatch[heap,rss]",
                 WORDS(",beat,", ",stock,", ",Depth (m)", ",heap (B),", ",rss (B),"));
}

LIVE_TEST(counters_option, brackets_choose_instruments_on_dotnet_6) {
    check_choice(6, "Test.Shop[beat,temperature]", WORDS(",beat,", ",temperature (Cel),"));
}

LIVE_TEST(counters_option, system_runtime_is_the_meter_on_dotnet_10) {
    check_choice(10, "System.Runtime", WORDS(",System.Runtime,dotnet."));
}

LIVE_TEST(full_counters_option, system_runtime_is_the_meter_on_dotnet_11) {
    check_choice(11, "System.Runtime", WORDS(",System.Runtime,dotnet."));
}

LIVE_TEST(counters_option, an_event_counter_named_outright_works_beside_an_instrument) {
    check_choice(10, "System.Runtime[gc-heap-size,dotnet.process.cpu.count]",
                 WORDS(",GC Heap Size (MB),", ",dotnet.process.cpu.count ({cpu}),"));
}

LIVE_TEST(counters_option, the_prefix_forces_the_event_source) {
    check_choice(10, "EventCounters\\Test-Awkward",
                 WORDS(",Metric,11\n", ",Metric,12\n", ",Metric,-13\n"));
}

LIVE_TEST(counters_option, a_meter_wins_over_the_event_source_of_its_name) {
    check_choice(10, "Test-Awkward", WORDS(",Metric,1\n", ",Metric,2\n", ",Metric,3\n"));
}

LIVE_TEST(counters_option, a_star_chooses_meters_by_prefix) {
    check_choice(10, "Test.*", WORDS(",Test.Shop,", ",Test.Tagged,"));
}

LIVE_TEST(counters_option, dotnet_3_1_has_no_meters_and_gives_its_event_counters) {
    app beacon = app_start((app_options){.name = "Beacon", .runtime = 3});
    child *collector = CLRWATCH("collect", "-p", beacon.pid, "--counters", "Test-Beacon", QUICKLY);
    await_samples(collector, OUTPUT, BEAT, 2);
    EXPECT_CLEAN_STOP(collector);
    CHECK(last_value("Test-Beacon", "Depth (m)") == 1234.5);
}
