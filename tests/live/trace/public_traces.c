/* Traces from other platforms, in the folder that CLRWATCH_TEST_TRACES names. */
#include "trace/busy.h"

#include <stdlib.h>
#include <string.h>

static const char SAMPLED[] = "eventpipe-dotnetcore3.0-win-x64-objver4.nettrace";

static const char *public_file(const char *name) {
    const char *folder = getenv("CLRWATCH_TEST_TRACES");
    if (!folder)
        skip("CLRWATCH_TEST_TRACES is not set");
    return format("%s/%s", folder, name);
}

/* The lines of event-counts.tsv for one file, without the column that names it. */
static const char *listed_counts(const char *name) {
    const char *counts = "";
    char *rest = format("%s", read_file(public_file("event-counts.tsv")));
    for (char *line = strsep(&rest, "\n"); line; line = strsep(&rest, "\n"))
        if (equal(strsep(&line, "\t"), name))
            counts = format("%s%s\n", counts, line);
    CHECK(*counts);
    return counts;
}

LIVE_TEST(public_traces, events_are_counted_as_listed) {
    const char *const *names =
        WORDS(SAMPLED, "eventpipe-dotnetcore5.0-win-x64-arraytypes.nettrace",
              "eventpipe-dotnetcore6.0-win-x64-executioncheckpoints.nettrace");
    for (size_t i = 0; names[i]; i++) {
        child *run = EXPECT_EXIT(RUN_TRACE(public_file(names[i]), "--format", "events"), DONE);
        CHECK_MSG(equal(child_stdout(run), listed_counts(names[i])), "%s should give\n%s", names[i],
                  listed_counts(names[i]));
    }
}

LIVE_TEST(public_traces, a_trace_from_windows_has_named_stacks) {
    const char *path = public_file(SAMPLED);
    weights cpu = FOLDED(path, "--all-threads");
    // It has no rundown, so this name comes from the event of the method's load.
    CHECK(cpu.sum == 35161 && frame_named(cpu, "EventGenerator.Program.Main").total > 4000);
    CHECK(weigh_speedscope(TRACE(path, "--all-threads", "--format", "speedscope")).sum > 0);
    CHECK(FOLDED(path, "--profile", "alloc").sum > 35458 * 90e3);
    CHECK(contains(TRACE(path, "--profile", "gc"), " 478 GCs "));
}
