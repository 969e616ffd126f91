/* The files and lines of frames. */
#include "stacks/stuck.h"

#include <unistd.h>

/* Of the app's frames, each followed by a space; "-" stands for none. */
static const char *sources_of(const json_t *item) {
    const json_t *frames = json_object_get(item, "frames");
    const char *all = "";
    for (size_t i = 0; i < json_array_size(frames); i++) {
        const json_t *frame = json_array_get(frames, i);
        const json_t *source = json_object_get(frame, "source");
        if (json_is_true(json_object_get(frame, "app")))
            all = format("%s%s ", all, json_is_null(source) ? "-" : json_string_value(source));
        else
            CHECK(json_is_null(source));
    }
    return all;
}

static void check_planted(child *run) {
    const json_t *report = stacks_report(run);
    const char *waiting = sources_of(group_of_thread(report, thread_named(report, "waiter")));
    const char *thrown = sources_of(json_array_get(json_object_get(report, "exceptions"), 0));
    CHECK_MSG(equal(waiting, "/src/Lines/Program.cs:3000 /src/Lines/Program.cs:4000 "
                             "/src/Lines/Program.cs:2000 - /src/Lines/Other.cs:70000 "
                             "/src/Lines/Program.cs:1000 "),
              "the thread is at %s", waiting);
    CHECK_MSG(equal(thrown, "/src/Lines/Program.cs:4000 /src/Lines/Program.cs:2000 "),
              "the exception has passed %s", thrown);
}

static void check_lines(int runtime, bool is_optimized, const char *dump_type) {
    app lines = app_start((app_options){
        .name = "Lines",
        .runtime = runtime,
        .environment = WORDS(format("DOTNET_TieredCompilation=%d", !is_optimized), SMALL_STACKS)});
    app_do(&lines, "wait");
    check_planted(RUN_STACKS("-p", lines.pid, "--source", "memory"));
    if (dump_type) {
        const char *dump = dump_process(lines.pid, dump_type);
        check_planted(RUN_STACKS(dump));
        unlink(dump);
    }
}

LIVE_TEST(stack_lines, are_those_planted_in_each_encoding_of_the_runtimes_map) {
    check_lines(8, true, NULL);
    check_lines(10, false, NULL);
    check_lines(11, false, NULL);
}

#define MATRIX_TEST(runtime)                                                                       \
    LIVE_TEST(full_stack_lines, are_those_planted_on_dotnet_##runtime) {                           \
        check_lines(runtime, false, "heap");                                                       \
        check_lines(runtime, true, "heap");                                                        \
    }
MATRIX_TEST(8)
MATRIX_TEST(9)
MATRIX_TEST(10)
MATRIX_TEST(11)

static const char *source_of_transfer(const app *stuck) {
    const json_t *report = stacks_report(RUN_STACKS("-p", stuck->pid, "--source", "memory"));
    return sources_of(group_of_thread(report, thread_named(report, "debit")));
}

LIVE_TEST(stack_lines, come_from_a_pdb_beside_the_assembly_only_if_it_is_a_file_of_that_build) {
    app stuck = app_start((app_options){
        .name = "Stuck", .alias = unique_name("Stuck"), .environment = WORDS(SMALL_STACKS)});
    const char *beside = scratch_path("apps/Stuck.pdb");
    app_do(&stuck, "deadlock");
    CHECK(mkfifo(beside, 0600) == 0);
    CHECK(matches(source_of_transfer(&stuck), "^(- )+$"));
    unlink(beside);
    copy_tree(dependency("apps/Busy/Busy.pdb"), beside);
    CHECK(matches(source_of_transfer(&stuck), "^(- )+$"));
    unlink(beside);
    copy_tree(dependency("apps/Stuck/Stuck.pdb"), beside);
    CHECK(matches(source_of_transfer(&stuck), "^/.*/Stuck/Locks.cs:[0-9]+ "));
}
