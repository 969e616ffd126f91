#include "inspect/values.h"

#include <stdio.h>

LIVE_TEST(inspect_uses, lead_from_a_cache_to_who_set_its_size) {
    const char *dump = dump_values(8);
    check_lines(INSPECT(dump, "Driver.OpenPools"),
                WORDS("    Statements = Dictionary<string, Statement>, 3,210 items at ADDRESS"));
    const char *text = INSPECT(dump, "PoolSettings.StatementCacheSize", "--uses");
    CHECK(
        matches(text, "^int SqlDriver.PoolSettings.StatementCacheSize, in /.*/Values/Driver.dll$"));
    CHECK(matches(text, "^  \\[Values\\] /.*/Values/Values.dll$"));
    check_lines(text, WORDS("Written by:\n"
                            "  SqlDriver.PoolSettings.set_StatementCacheSize(int)  [Driver]\n"
                            "    called by SqlDriver.PoolSettings.Parse(string)  [Driver]\n"
                            "    called by Values.Startup.ConnectToDatabase()  [Values]\n"
                            "  SqlDriver.PoolSettings..ctor()  [Driver]\n\n"
                            "Read by:\n"
                            "  SqlDriver.PoolSettings.get_StatementCacheSize()  [Driver]\n"
                            "    called by SqlDriver.Pool.Prepare(string)  [Driver]\n"));

    // Only one overload of the setter writes the field.
    text = INSPECT(dump, "PoolSettings.Timeout", "--uses");
    CHECK(contains(text, "called by Values.Startup.Hurry(PoolSettings)") &&
          !contains(text, "Dawdle"));
    check_lines(INSPECT(dump, "Slot.Held", "--uses"),
                WORDS("Written by:\n  Values.Startup.Fill(Slot<string>)  [Values]\n"));
    check_lines(
        INSPECT(dump, "Pool.Prepare", "--uses"),
        WORDS(
            "Called, or put in a delegate, by:\n  Values.Startup.ConnectToDatabase()  [Values]\n"));

    const json_t *uses = json_object_get(
        json_parse(INSPECT(dump, "Driver.Opened", "--uses", "--format", "json")), "uses");
    CHECK(json_array_size(uses) == 2);
    CHECK(json_is_true(json_object_get(json_array_get(json_where(uses, "assembly", "Driver"), 0),
                                       "takes_address")));
    CHECK(json_is_true(
        json_object_get(json_array_get(json_where(uses, "method", "CountPools()"), 0), "reads")));

    EXPECT_EXIT_SAYING(RUN_INSPECT(dump, "Plain.Limit", "--uses"), FAILED, "constant");
    EXPECT_EXIT_SAYING(RUN_INSPECT(dump, "Plain", "--uses"), BAD_USAGE,
                       "a class and one of its own fields");
}

// The app calls the setter by way of a facade. A heap dump leaves the IL of precompiled assemblies
// out.
LIVE_TEST(inspect_uses, say_where_il_is_missing) {
    const char *root = copy_runtime(8);
    const char *dump =
        dump_process(app_start((app_options){.name = "Values", .dotnet_root = root}).pid, "heap");
    child *run = EXPECT_EXIT_SAYING(RUN_INSPECT(dump, "Thread.IsBackground", "--uses"), DONE,
                                    "IL, so it came from");
    CHECK(count_of(child_stdout(run), "Values.PerThread.Plant()") == 1);
    CHECK(rename(root, format("%s.gone", root)) == 0);
    run = EXPECT_EXIT_SAYING(RUN_INSPECT(dump, "Thread.IsBackground", "--uses"), NO_CAPTURE,
                             "may be more uses");
    CHECK(matches(child_stdout(run), "^  [0-9,]+ methods of System.Private.CoreLib$"));
    CHECK(contains(child_stdout(run), "Values.PerThread.Plant()"));
}
