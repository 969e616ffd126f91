/* Dumps by other writers and of other kinds of app, and the ways of asking for one. */
#include "dumps/oddities.h"
#include "targets/commands.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

static const char *root_of(const char *dump, const char *type) {
    const json_t *paths = json_object_get(HEAP_JSON(dump, "--why", type), "paths");
    return text_member(json_array_get(paths, 0), "root");
}

LIVE_TEST(dump_kinds, each_root_has_its_name) {
    const char *dump = dump_process(oddities_start(10, NULL).pid, "heap");
    const char *const expected[][2] = {
        {"ByStatic", "static field Plain"},
        {"ByGenericStatic", "static field Shared"},
        {"ByStructStatic", "static field Pair"},
        {"ByThreadStatic", "static field PerThread"},
        {"ByGenericThreadStatic", "static field Own"},
        {"ByHandle", "GC handle"},
        {"ByStack", "thread stack"},
        {"AwaitsFinalizer", "finalizer queue"},
        // What keeps an unloaded assembly is the instance, and not that assembly's own statics.
        {"ByPluginStatic", "static field Kept"}};
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++) {
        const char *root = root_of(dump, expected[i][0]);
        CHECK_MSG(equal(root, expected[i][1]), "%s is held by %s", expected[i][0], root);
    }
}

LIVE_TEST(dump_kinds, of_net6_gives_counts_and_paths) {
    const char *dump = dump_process(oddities_start(6, NULL).pid, "heap");
    check_oddities(HEAP_JSON(dump));
    CHECK(equal(root_of(dump, "ByStatic"), "static field Plain"));
}

LIVE_TEST(dump_kinds, a_heap_dump_needs_no_file_of_the_app_or_the_runtime) {
    app target = app_start((app_options){
        .name = "Oddities", .runtime = 10, .alias = "Moved", .dotnet_root = copy_runtime(10)});
    const char *dump = dump_process(target.pid, "heap");
    children_forget();
    run_tool(WORDS("rm", "-r", scratch_path("dotnet"), scratch_path("apps")));
    child *reader = RUN_HEAP(dump, "--format", "json");
    check_oddities(complete_report(reader));
    CHECK(!said(reader, "on this machine"));
}

LIVE_TEST(dump_kinds, another_build_at_the_same_path_is_not_used) {
    app target = app_start((app_options){.name = "Oddities", .runtime = 6, .alias = "Rebuilt"});
    const char *dump = dump_process(target.pid, "heap");
    const char *assembly = scratch_path("apps/Rebuilt.dll");
    children_forget();
    CHECK(utimes(assembly, NULL) == 0);
    check_oddities(HEAP_JSON(dump));
    // The timestamp in its header, which is a hash of the build.
    int fd = open(assembly, O_WRONLY | O_CLOEXEC);
    CHECK(pwrite(fd, "else", 4, 0x88) == 4 && close(fd) == 0);
    CHECK(utimes(dump, NULL) == 0);
    incomplete_report(RUN_HEAP(dump, "--format", "json"), "lacks the assemblies");
}

LIVE_TEST(dump_kinds, a_crash_dump_is_read) {
    app target = oddities_start(
        10, WORDS("DOTNET_DbgEnableMiniDump=1",
                  format("DOTNET_DbgMiniDumpName=%s", scratch_path("work/crashed"))));
    CHECK(write(target.command_fd, "crash\n", 6) == 6);
    CHECK(child_wait(target.process) != 0);
    check_oddities(HEAP_JSON("crashed"));
}

static void check_single_file(const char *path) {
    app solo = command_start(WORDS(dependency(path)), (child_options){0});
    await_ready(&solo);
    app_do(&solo, "hold 5");
    CHECK(equal(root_of(dump_process(solo.pid, "full"), "Order"), "static field Orders"));
}

LIVE_TEST(dump_kinds, a_single_file_app_is_read) {
    check_single_file("apps/Solo/Solo");
}

LIVE_TEST(full_dump_kinds, a_single_file_app_of_net8_is_read) {
    check_single_file("apps/Solo8/Solo8");
}

// Takes a row from the last table of the metadata, which leaves all the others readable.
static void change_row_count(const char *assembly) {
    size_t size = (size_t)file_status(assembly).st_size;
    int fd = open(assembly, O_RDWR | O_CLOEXEC);
    char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    char *root = memmem(bytes, size, "BSJB", 4);
    const char *name = memmem(root, size - (size_t)(root - bytes), "#~", 3);
    uint32_t offset;
    uint64_t present;
    memcpy(&offset, name - 8, sizeof offset);
    memcpy(&present, root + offset + 8, sizeof present);
    root[offset + 24 + 4 * (__builtin_popcountll(present) - 1)]--;
    munmap(bytes, size);
    close(fd);
}

static void check_gcore(int runtime) {
    if (!find_program("gcore"))
        skip("needs gcore: run scripts/setup --full");
    app target =
        app_start((app_options){.name = "Oddities", .runtime = runtime, .alias = "Copied"});
    run_tool(WORDS(find_program("gcore"), "-o", "core", target.pid));
    const char *core = format("core.%s", target.pid);
    child *reader = RUN_HEAP(core, "--format", "json");
    check_oddities(complete_report(reader));
    CHECK(said(reader, "names came from the files at their paths on this machine"));

    // An assembly that was deployed after the core must not lend it wrong names.
    struct timeval later = {.tv_sec = file_status(core).st_mtime + 60};
    CHECK(utimes(scratch_path("apps/Copied.dll"), (struct timeval[]){later, later}) == 0);
    incomplete_report(RUN_HEAP(core, "--format", "json"), "lacks the assemblies");
    // Nor must an older one of another build.
    const char *assembly = scratch_path("apps/Copied.dll");
    children_forget();
    change_row_count(assembly);
    CHECK(utimes(assembly, (struct timeval[2]){{.tv_sec = 1}, {.tv_sec = 1}}) == 0);
    incomplete_report(RUN_HEAP(core, "--format", "json"), "lacks the assemblies");
}

ON(full_dump_kinds, gcore, 8)
ON(full_dump_kinds, gcore, 11)

LIVE_TEST(dump_kinds, dumps_and_snapshots_are_compared_with_each_other) {
    app hoard = hoard_start(10, WORDS("cache 100"));
    const char *snapshot = save_snapshot(&hoard, "older.nettrace");
    const char *older = dump_process(hoard.pid, "full");
    app_do(&hoard, "cache 700");
    const char *newer = dump_process(hoard.pid, "heap");
    json_t *reports[] = {HEAP_JSON(newer, "--diff", older), HEAP_JSON(newer, "--diff", snapshot),
                         HEAP_JSON(newer, "--all", "--diff", older),
                         HEAP_JSON("-p", hoard.pid, "--diff", older)};
    for (size_t i = 0; i < sizeof reports / sizeof(json_t *); i++)
        CHECK(number_member(type_named(reports[i], "Statement"), "count_delta") == 700);
    EXPECT_EXIT_SAYING(RUN_HEAP(newer, "--all", "--diff", snapshot), BAD_USAGE, "needs a dump");
    EXPECT_EXIT_SAYING(RUN_HEAP(snapshot, "--all"), BAD_USAGE, "needs a dump");
    EXPECT_EXIT_SAYING(RUN_HEAP(newer, "--all", "--why", "Statement"), BAD_USAGE, "only counts");
    EXPECT_EXIT_SAYING(RUN_HEAP(newer, "-o", "copy.nettrace"), BAD_USAGE, "cannot be written as");
}

LIVE_TEST(dump_kinds, all_of_a_process_takes_a_dump_and_keeps_none) {
    app target = oddities_start(8, NULL);
    child *reader = RUN_HEAP("-p", target.pid, "--all", "--format", "json");
    CHECK(count_named(complete_report(reader), "Garbage") == 100);
    CHECK(said(reader, "copying the memory"));
    reader = RUN_HEAP("-p", target.pid, "--all", "--format", "json", BY_RUNTIME);
    CHECK(count_named(complete_report(reader), "Garbage") == 100);
    CHECK(said(reader, "needs a dump"));
    CHECK(count_files(scratch_path("tmp/*clrwatch*")) == 0 && count_files("*") == 0);
}

static void check_dead_locals_hold_nothing(int runtime) {
    app target = oddities_start(runtime, WORDS("DOTNET_TieredCompilation=0"));
    const char *dump = dump_process(target.pid, "heap");
    json_t *report = HEAP_JSON(dump, "--why", "ByStack");
    CHECK(json_is_false(
        json_object_get(json_array_get(json_object_get(report, "paths"), 0), "root_may_be_stale")));
    CHECK(count_named(HEAP_JSON(dump, "--all"), "ByDeadLocal") == 100);
    CHECK(!json_array_size(json_where(json_object_get(report, "types"), "name", "ByDeadLocal")));
}

ON(dump_kinds, dead_locals_hold_nothing, 10)
ON(full_dump_kinds, dead_locals_hold_nothing, 11)
