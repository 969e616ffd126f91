/* The files and lines of a profile's methods. */
#include "native/unmanaged.h"

/* Tiered compilation gives Work a second body, with a map of its own. */
static void check_allocations(int runtime) {
    app lines = app_start((app_options){.name = "Lines", .runtime = runtime});
    app_do(&lines, "work");
    const char *text =
        child_stdout(EXPECT_EXIT(CLRWATCH("trace", "-p", lines.pid, "--profile", "alloc",
                                          "--duration", "1s", "-o", "a.nettrace"),
                                 DONE));
    CHECK(matches(text, "%.*  Lines.Program.Allocate at Program.cs:6000$"));
    CHECK(matches(text, " at Lines.Program.Work at Program.cs:5000$"));
    const json_t *json = json_parse(
        child_stdout(EXPECT_EXIT(CLRWATCH("trace", "a.nettrace", "--format", "speedscope"), DONE)));
    const json_t *frames = json_object_get(json_object_get(json, "shared"), "frames");
    const json_t *work = json_array_get(json_where(frames, "name", "Lines.Program.Work"), 0);
    CHECK(equal(text_member(work, "file"), "/src/Lines/Program.cs"));
    CHECK(number_member(work, "line") == 5000);
    CHECK(contains(
        child_stdout(EXPECT_EXIT(CLRWATCH("trace", "a.nettrace", "--format", "folded"), DONE)),
        "Lines.Program.Work;Lines.Program.Allocate;"));
}

LIVE_TEST(trace_lines, are_those_planted_live_and_from_a_file) {
    check_allocations(10);
}

#define MATRIX_TEST(runtime)                                                                       \
    LIVE_TEST(full_trace_lines, are_those_planted_on_dotnet_##runtime) {                           \
        check_allocations(runtime);                                                                \
    }
MATRIX_TEST(3)
MATRIX_TEST(5)
MATRIX_TEST(6)
MATRIX_TEST(7)
MATRIX_TEST(8)
MATRIX_TEST(9)
MATRIX_TEST(11)

static int line_that_leaks(void) {
    const char *source = read_file(CLRWATCH_SOURCE_DIR "/tests/apps/Unmanaged/Leaks.cs");
    const char *method = strstr(source, "void LeakHGlobal()");
    CHECK(method);
    return 1 + (int)count_of(format("%.*s", (int)(method - source), source), "\n");
}

LIVE_TEST(trace_lines, of_a_native_profile_come_from_memory_and_are_stored) {
    app target = unmanaged_start(8);
    const char *wanted =
        format("  Unmanaged.Leaks.LeakHGlobal at Leaks.cs:%d\n", line_that_leaks());
    child *run = await_sampling(CLRWATCH("trace", "-p", target.pid, "--profile", "native-alloc",
                                         "--duration", "0", "-o", "n.nettrace"));
    app_do(&target, "leak hglobal 10");
    child_signal(run, SIGINT);
    const char *live = child_stdout(EXPECT_EXIT(run, DONE));
    const char *stored = child_stdout(EXPECT_EXIT(CLRWATCH("trace", "n.nettrace"), DONE));
    CHECK(contains(live, wanted) && contains(stored, wanted));
    CHECK(count_of(live, ".cs:") == count_of(stored, ".cs:"));
}
