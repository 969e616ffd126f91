/* --source memory: what it gives, and whom it refuses. */
#include "cli/dump_input.h"
#include "dumps/oddities.h"
#include "stacks/stuck.h"
#include "targets/commands.h"
#include "targets/namespaces.h"

#define OUTSIDE(pid) "-p", pid, "--source", "memory"

static const char *dump_from_outside(const char *pid) {
    EXPECT_EXIT_SAYING(CLRWATCH("dump", OUTSIDE(pid), "-o", "own", "--overwrite"), DONE,
                       "paused for");
    check_whole_dump("own");
    return "own";
}

static void check_dump(int runtime) {
    app oddities = oddities_start(
        runtime, WORDS(format("DOTNET_gcServer=%d", runtime % 2), "DOTNET_EnableDiagnostics=0"));
    const char *dump = dump_from_outside(oddities.pid);
    check_oddities(HEAP_JSON(dump));
    CHECK(count_objects_in_dump(dump, "Oddities.ByStatic") == 100);
    CHECK(check_against_sos(stacks_report(RUN_STACKS(dump)), dump) >= 3);
    app_do(&oddities, "ping");
}

ON(full_outside, dump, 8)
ON(full_outside, dump, 9)
ON(outside, dump, 10)
ON(full_outside, dump, 11)

LIVE_TEST(full_outside, gdb_reads_the_dump) {
    if (!find_program("gdb"))
        skip("needs gdb: run scripts/setup --full");
    const char *dump = dump_from_outside(oddities_start(10, NULL).pid);
    CHECK(contains(run_tool(WORDS(find_program("gdb"), "-batch", "-nx", "-ex", "bt",
                                  dependency("runtimes/10/dotnet"), dump)),
                   "SystemNative_Read"));
}

LIVE_TEST(outside, heap_gives_the_runtimes_counts_with_no_gc) {
    app hoard = hoard_start(8, WORDS("plant", "cache 300", "static-event 200"));
    double collections = app_number(&hoard, "gen2");
    json_t *report = HEAP_JSON(OUTSIDE(hoard.pid));
    CHECK(app_number(&hoard, "gen2") == collections);
    CHECK(count_files(scratch_path("tmp/*clrwatch*")) == 0);
    json_t *snapshot = HEAP_JSON("-p", hoard.pid);
    for (const char *const *type = WORDS("Order", "Statement", "Listener", "Cell[,]"); *type;
         type++)
        CHECK(count_named(report, *type) == count_named(snapshot, *type));
    CHECK(contains(PEEK("inspect", OUTSIDE(hoard.pid), "Leaks.SettingsChanged"), "200 "));
    app_exit(&hoard);
}

LIVE_TEST(outside, stacks_finds_a_deadlock) {
    app stuck = stuck_start(11, false, WORDS("deadlock"));
    json_t *report = stacks_report(RUN_STACKS(OUTSIDE(stuck.pid)));
    CHECK(json_array_size(json_object_get(report, "deadlocks")) == 1);
    CHECK(equal(text_member(report, "subject"), format("Stuck (pid %s)", stuck.pid)));
}

LIVE_TEST(outside, a_container_needs_no_folder_and_keeps_its_thread_ids) {
    app shop = container_start((container_options){.runtime = 10});
    const char *files = container_files(&shop);
    app_do(&shop, "hold 5");
    const char *dump = dump_from_outside(shop.pid);
    CHECK(count_named(HEAP_JSON(dump), "Order") > 1000);
    dump_input input;
    CHECK(dump_input_open_file(&input, dump, &(error){0}));
    const image_facts *facts = image_get_facts(input.space);
    CHECK(facts->pid == 1 && facts->threads[0].id == 1);
    dump_input_close(&input);
    CHECK(equal(container_files(&shop), files));
    app_exit(&shop);
}

LIVE_TEST(full_outside, a_single_file_app_is_read) {
    app solo = command_start(WORDS(dependency("apps/Solo/Solo")), (child_options){0});
    await_ready(&solo);
    app_do(&solo, "hold 5");
    CHECK(count_named(HEAP_JSON(OUTSIDE(solo.pid)), "Order") > 1000);
    app_exit(&solo);
}

// Such an app is in a GC most of the time.
LIVE_TEST(outside, waits_for_the_end_of_a_gc) {
    app oddities = oddities_start(10, NULL);
    app_do(&oddities, "churn");
    for (int i = 0; i < 3; i++)
        CHECK(count_named(HEAP_JSON(OUTSIDE(oddities.pid)), "ByStatic") == 100);
}

LIVE_TEST(outside, what_cannot_be_read_is_exit_3_with_the_cause) {
    child *sleeper = child_start(WORDS("/bin/sleep", "100"), (child_options){0});
    app old = hoard_start(3, WORDS("plant"));
    EXPECT_EXIT_SAYING(CLRWATCH("dump", OUTSIDE(format("%d", sleeper->pid))), UNREACHABLE,
                       "no .NET runtime");
    EXPECT_EXIT_SAYING(RUN_HEAP(OUTSIDE(old.pid)), UNREACHABLE, "layout of .NET 3$");
    EXPECT_EXIT_SAYING(CLRWATCH("dump", OUTSIDE(old.pid), "--type", "mini"), BAD_USAGE,
                       "hold the heap");
    EXPECT_EXIT_SAYING(RUN_HEAP(STORED_SNAPSHOT, "--source", "memory"), BAD_USAGE,
                       "needs a target");
    CHECK(count_files("*") == 0);
    EXPECT_EXIT_SAYING(clrwatch_start_unprivileged(WORDS("stacks", OUTSIDE(old.pid))), UNREACHABLE,
                       "CAP_SYS_PTRACE");
}
