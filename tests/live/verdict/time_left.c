/* The time left to the GC's limit, against the app's own OutOfMemoryException. */
#include "rules/watching.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define WANTED_LIMIT 400e6
#define LARGEST_LIMIT 1.5e9
#define SECONDS_TO_FILL 30
#define DUE "out of memory due_ms="

/* One way to set the limit, and a leak that reaches it. */
typedef struct {
    const char *heap; /* SOH, LOH or POH; empty for a limit on them all */
    bool is_percent, is_in_file;
    int runtime;
} way;

typedef struct {
    const char *const *environment;
    const char *properties; /* of runtimeconfig.json */
} settings;

/* What a percent is of: the cgroup's limit, else physical memory. */
static double total_memory(void) {
    app idle = app_start((app_options){0});
    child *collector = CLRWATCH("collect", "-p", idle.pid, "-o", "-", "--format", "jsonl",
                                "--counters", "clrwatch[limit]", QUICKLY);
    WAIT_FOR(collector, contains(child_stdout(collector), "\n"));
    EXPECT_CLEAN_STOP(collector);
    app_exit(&idle);
    return number_member(json_parse_first(child_stdout(collector)), "value");
}

static void add_setting(settings *all, way how, const char *heap, double amount) {
    const char *name = format("HeapHardLimit%s%s", heap, how.is_percent ? "Percent" : "");
    if (how.is_in_file)
        all->properties = format("%s, \"System.GC.%s\": %.0f", all->properties, name, amount);
    else
        all->environment =
            concat_words(all->environment, WORDS(format("DOTNET_GC%s=%lX", name, (long)amount)));
}

static app start_leak(way how) {
    double unit = how.is_percent ? total_memory() / 100 : 1;
    double amount = ceil(WANTED_LIMIT / unit);
    if (amount * unit > LARGEST_LIMIT || (how.is_percent && amount > 19))
        skip("needs between 2 and 150 GB of memory");
    settings all = {.properties = "\"System.Globalization.Invariant\": true"};
    add_setting(&all, how, how.heap, amount);
    /* The runtime wants a limit for every heap, once one has one. */
    for (const char *const *other = WORDS("SOH", "LOH", "POH"); how.heap[0] && *other; other++)
        if (!equal(*other, how.heap))
            add_setting(&all, how, *other, 2 * amount);

    copy_tree(dependency("apps/Leaky/Leaky.dll"), scratch_path("apps/Limited.dll"));
    write_file(scratch_path("apps/Limited.runtimeconfig.json"),
               format("{\"runtimeOptions\": {\"framework\": {\"name\": \"Microsoft.NETCore.App\", "
                      "\"version\": \"%d.0.0\"}, \"configProperties\": {%s}}}",
                      how.runtime, all.properties));
    const char *habit = equal(how.heap, "LOH")   ? "large-cache"
                        : equal(how.heap, "POH") ? "pinned-cache"
                                                 : "cache";
    return app_start((app_options){
        .name = "Leaky",
        .alias = "Limited",
        .runtime = how.runtime,
        .arguments =
            WORDS(format("%s:%.1f", habit, amount * unit / SECONDS_TO_FILL / 1e6), "collect:3"),
        .environment = all.environment});
}

/* The leak is paced by the clock, and the app says when its failed allocation was due. So the truth
 * does not move with the machine's load. */
static void check_time_left(way how) {
    app leaky = start_leak(how);
    json_t *report = json_parse(child_stdout(EXPECT_EXIT(
        CLRWATCH("report", "-p", leaky.pid, "--duration", "14s", "--format", "json"), DONE)));
    json_t *leak =
        json_array_get(json_where(json_object_get(report, "findings"), "kind", "managed-leak"), 0);
    CHECK(leak && contains(text_member(leak, "limit"), "the GC's limit"));

    WAIT_FOR(leaky.process, contains(whole_lines(child_stdout(leaky.process)), DUE));
    double due_s = strtod(strstr(child_stdout(leaky.process), DUE) + strlen(DUE), NULL) / 1000;
    json_t *end = json_pack("{s:s}", "time", text_member(leak, "to"));
    double truth_s = due_s - unix_seconds(end);
    json_decref(end);
    double said_s = number_member(leak, "seconds_left");
    cr_log_info("%s%s%s on %d: %.1f s said, %.1f s true", how.heap,
                how.is_percent ? " percent" : "", how.is_in_file ? " in the file" : "", how.runtime,
                said_s, truth_s);
    CHECK_MSG(fabs(said_s - truth_s) <= truth_s / 4, "%.1f s were left, not %.1f s", truth_s,
              said_s);
}

#define WAY(suite, name, ...)                                                                      \
    LIVE_TEST(suite, name) {                                                                       \
        check_time_left((way){__VA_ARGS__});                                                       \
    }

WAY(time_left, bytes_in_the_file, "", false, true, 8)
WAY(time_left, loh_percent_in_the_environment, "LOH", true, false, 10)

WAY(full_time_left, bytes_in_the_environment, "", false, false, 10)
WAY(full_time_left, percent_in_the_environment, "", true, false, 8)
WAY(full_time_left, percent_in_the_file, "", true, true, 10)
WAY(full_time_left, soh_bytes_in_the_environment, "SOH", false, false, 8)
WAY(full_time_left, soh_bytes_in_the_file, "SOH", false, true, 10)
WAY(full_time_left, soh_percent_in_the_environment, "SOH", true, false, 10)
WAY(full_time_left, soh_percent_in_the_file, "SOH", true, true, 8)
WAY(full_time_left, loh_bytes_in_the_environment, "LOH", false, false, 8)
WAY(full_time_left, loh_bytes_in_the_file, "LOH", false, true, 10)
WAY(full_time_left, loh_percent_in_the_file, "LOH", true, true, 8)
WAY(full_time_left, poh_bytes_in_the_environment, "POH", false, false, 10)
WAY(full_time_left, poh_bytes_in_the_file, "POH", false, true, 8)
WAY(full_time_left, poh_percent_in_the_environment, "POH", true, false, 8)
WAY(full_time_left, poh_percent_in_the_file, "POH", true, true, 10)

LIVE_TEST(report, opens_with_an_abort_at_the_gcs_limit) {
    child *reporter = clrwatch_start(
        WORDS("report", QUICKLY, "-o", "leak.txt", "--", dependency("runtimes/8/dotnet"),
              dependency("apps/Leaky/Leaky.dll"), "cache:10"),
        (child_options){.environment = WORDS("DOTNET_GCHeapHardLimit=8000000")});
    EXPECT_EXIT(reporter, 128 + SIGABRT);
    const char *start = "Out of memory\nThe process aborted with its heap at";
    CHECK_MSG(strncmp(read_file("leak.txt"), start, strlen(start)) == 0, "%s",
              read_file("leak.txt"));
}
