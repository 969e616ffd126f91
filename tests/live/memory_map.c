// Planted amounts of memory, against the parts of the memory map in a report.
#include "support/live.h"

#include <math.h>

#define MB 1e6

static const char *const SERVER[] = {"DOTNET_gcServer=1", NULL};

static json_t *map_of(const app *target) {
    const char *path = format("%s.clrw", target->pid);
    child *run =
        CLRWATCH("report", "-p", target->pid, "--record", path, "--format", "json", QUICKLY);
    // An estimate takes the runtime's first counters as well as a map.
    WAIT_FOR(run, matches(PEEK("report", path, "--format", "json"),
                          "\"basis\": *\"(measured|estimated)\""));
    child_signal(run, SIGTERM);
    return json_object_get(json_parse(child_stdout(EXPECT_EXIT(run, DONE))), "memory_map");
}

static void check_part(const json_t *map, const char *part, double least, double most) {
    double bytes = number_member(map, part);
    CHECK_MSG(bytes >= least && bytes <= most, "%s is %.0f", part, bytes);
}

static void check_planted(int runtime, const char *const *environment, const char *basis) {
    app shop = app_start((app_options){.runtime = runtime, .environment = environment});
    app_do(&shop, "native 20");
    app_do(&shop, "hold 100");
    app_do(&shop, "native 30");
    app_do(&shop, "collect");
    json_t *map = map_of(&shop);
    CHECK_MSG(equal(text_member(map, "basis"), basis), "%s", text_member(map, "basis"));
    // An estimate counts what the GC has committed and not touched.
    bool is_measured = equal(basis, "measured");
    check_part(map, "gc_heap", 100 * MB, INFINITY);
    check_part(map, "native", is_measured ? 50 * MB : 30 * MB, 70 * MB);
    check_part(map, "code", 0.5 * MB, 15 * MB);
    check_part(map, "stacks", 0.02 * MB, 20 * MB);
    double rest = app_resident_bytes(&shop);
    for (const char *const *part = WORDS("gc_heap", "code", "stacks", "native"); *part; part++)
        rest -= number_member(map, *part);
    check_part(map, "files", rest - 20 * MB, rest + 20 * MB);
}

LIVE_TEST(memory_map, is_measured_on_8) {
    check_planted(8, NULL, "measured");
}

LIVE_TEST(memory_map, is_measured_on_8_with_server_gc) {
    check_planted(8, SERVER, "measured");
}

LIVE_TEST(memory_map, is_measured_on_10) {
    check_planted(10, NULL, "measured");
}

LIVE_TEST(full_memory_map, is_measured_on_11) {
    check_planted(11, NULL, "measured");
}

LIVE_TEST(memory_map, is_measured_on_10_with_server_gc) {
    check_planted(10, SERVER, "measured");
}

LIVE_TEST(memory_map, is_estimated_on_6) {
    check_planted(6, NULL, "estimated");
}

LIVE_TEST(full_memory_map, is_measured_on_7_and_9) {
    check_planted(7, NULL, "measured");
    check_planted(9, SERVER, "measured");
}

LIVE_TEST(full_memory_map, is_measured_under_a_heap_limit) {
    check_planted(7, WORDS("DOTNET_GCHeapHardLimit=0x10000000"), "measured");
    check_planted(10, WORDS("DOTNET_GCHeapHardLimit=0x10000000"), "measured");
}

LIVE_TEST(full_memory_map, is_measured_without_write_xor_execute) {
    check_planted(8, WORDS("DOTNET_EnableWriteXorExecute=0"), "measured");
}

LIVE_TEST(full_memory_map, is_estimated_with_the_segments_gc) {
    app shop = app_start((app_options){.environment = WORDS("DOTNET_GCName=libclrgc.so")});
    app_do(&shop, "native 50");
    app_do(&shop, "hold 100");
    json_t *map = map_of(&shop);
    CHECK(equal(text_member(map, "basis"), "estimated"));
    // This GC can overstate its heap, so only the sum is sure.
    double sum = number_member(map, "gc_heap") + number_member(map, "native");
    CHECK_MSG(sum >= 150 * MB && sum <= 250 * MB, "the sum is %.0f", sum);
}

static double status_field(const app *target, const char *key) {
    const char *path = format("/proc/%s/status", target->pid);
    return strtod(strstr(run_tool(WORDS("cat", path)), key) + strlen(key), NULL);
}

LIVE_TEST(memory_map, holds_among_hundreds_of_threads_and_a_vast_reservation) {
    app leaky =
        app_start((app_options){.name = "Leaky",
                                .arguments = WORDS("threads:150", "reserve:10000", "fill:200:50"),
                                .environment = WORDS("DOTNET_GCHeapHardLimit=0x20000000")});
    WAIT_UNTIL(status_field(&leaky, "Threads:") > 300 && app_resident_bytes(&leaky) > 85 * MB);
    json_t *map = map_of(&leaky);
    CHECK(equal(text_member(map, "basis"), "measured"));
    check_part(map, "gc_heap", 40 * MB, 150 * MB);
    check_part(map, "stacks", 300 * 8192, INFINITY);
}
