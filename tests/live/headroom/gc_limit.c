#include "headroom/cramped.h"
#include "rules/mounts.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

static void check_limit_of(app target) {
    double limit = read_vital(&target, "heap.limit", "heap.limit (B)");
    double own = app_number(&target, "limit");
    CHECK_MSG(fabs(limit - own) <= own / 100, "we say %.0f, and its GC %.0f", limit, own);
    app_exit(&target);
}

static void check_environment(int runtime) {
    check_limit_of(cramped_start(runtime, WORDS(LIMIT_100_MIB)));
    check_limit_of(cramped_start(runtime, WORDS("COMPlus_GCHeapHardLimitPercent=0x5")));
    if (runtime < 6)
        return;
    check_limit_of(
        cramped_start(runtime, WORDS("DOTNET_GCHeapHardLimit=0xC800000", LIMIT_100_MIB)));
    check_limit_of(cramped_start(runtime, WORDS("DOTNET_GCTotalPhysicalMemory=20000000")));
    check_limit_of(cramped_start(runtime, WORDS("DOTNET_GCHeapHardLimitSOH=6400000",
                                                "DOTNET_GCHeapHardLimitLOH=4000000",
                                                "DOTNET_GCHeapHardLimitPOH=1000000")));
    check_limit_of(cramped_start(runtime, WORDS("DOTNET_GCHeapHardLimitSOHPercent=3",
                                                "DOTNET_GCHeapHardLimitLOHPercent=2",
                                                "DOTNET_GCHeapHardLimitPOHPercent=1")));
}

// With a byte order mark, a comment and CRLF, as an editor may leave it.
static app start_configured(int runtime, const char *property, const char *const *environment) {
    copy_tree(dependency("apps/Cramped/Cramped.dll"), scratch_path("apps/Tuned.dll"));
    write_file(
        scratch_path("apps/Tuned.runtimeconfig.json"),
        format("\xEF\xBB\xBF{\"runtimeOptions\": {\r\n// tuned\r\n"
               "\"framework\": {\"name\": \"Microsoft.NETCore.App\", \"version\": \"3.1.0\"},"
               "\"configProperties\": {\"System.Globalization.Invariant\": true, %s}}}\r\n",
               property));
    return app_start((app_options){
        .name = "Cramped", .alias = "Tuned", .runtime = runtime, .environment = environment});
}

static void check_runtimeconfig(int runtime) {
    static const char bytes[] = "\"System.GC.HeapHardLimit\": 209715200";
    check_limit_of(start_configured(runtime, bytes, NULL));
    check_limit_of(start_configured(runtime, bytes, WORDS(LIMIT_100_MIB)));
    check_limit_of(start_configured(runtime, "\"System.GC.HeapHardLimitPercent\": 10", NULL));
    check_limit_of(start_configured(runtime, "\"System.GC.HeapHardLimit\": \"0xA000000\"", NULL));
}

// The runtime's own view is of this machine, so its range contradicts the cgroup that we see.
LIVE_TEST(gc_limit, a_cgroup_limit_that_came_after_the_start_is_not_the_gcs) {
    app target = cramped_start(10, NULL);
    double before = read_vital(&target, "heap.limit", "heap.limit (B)");
    CHECK(remove(first_file("heap.limit.*")) == 0);
    pretend_cgroup(400 * MIB, 100 * MIB);
    double after = read_vital(&target, "heap.limit", "heap.limit (B)");
    CHECK_MSG(isnan(before) ? isnan(after) : fabs(after - before) < before / 10, "it is %.0f",
              after);
    CHECK(fabs(read_vital(&target, "memory", "memory (%)") - 25) < 0.01);
}

LIVE_TEST(gc_limit, is_absent_without_one) {
    app target = cramped_start(10, NULL);
    if (app_number(&target, "limit") < 0.9 * (double)sysconf(_SC_PHYS_PAGES) * getpagesize())
        skip("needs a machine whose cgroup has no memory limit");
    CHECK(isnan(read_vital(&target, "heap.limit", "heap.limit (B)")));
    double mappings = read_vital(&target, "mappings", "mappings");
    double lines =
        (double)count_of(run_tool(WORDS("cat", format("/proc/%s/maps", target.pid))), "\n");
    CHECK_MSG(fabs(mappings - lines) < 20, "%.0f, and there are %.0f", mappings, lines);
}

ON(gc_limit, environment, 10)
ON(full_gc_limit, environment, 3)
ON(full_gc_limit, environment, 6)
ON(full_gc_limit, environment, 8)
ON(gc_limit, runtimeconfig, 10)
ON(full_gc_limit, runtimeconfig, 3)
ON(full_gc_limit, runtimeconfig, 6)
ON(full_gc_limit, runtimeconfig, 8)
