/* `trace TARGET`: what it asks for, and each way in which it ends. */
#include "targets/commands.h"
#include "trace/busy.h"

#include <stdlib.h>
#include <string.h>

enum {
    SOME_ROUNDS = 1500
};

static void check_is_whole(const char *path) {
    child *reader = EXPECT_EXIT(RUN_TRACE(path, "--format", "folded"), DONE);
    CHECK(contains(child_stdout(reader), HEAVY) && !said(reader, "warning"));
    CHECK(count_files("*") == 1);
}

LIVE_TEST(trace_command, a_run_that_writes_a_file_also_prints_the_summary) {
    app busy = busy_start(0, WORDS("spin"));
    const char *summary = TRACE("-p", busy.pid, "--duration", "1", "-o", "cpu.json");
    CHECK(contains(summary, "Heavy") && contains(summary, format("Busy (pid %s)", busy.pid)));
    CHECK(frame_named(weigh_speedscope(read_file("cpu.json")), HEAVY).self > 0);
    CHECK(count_files("*") == 1);
    app_exit(&busy);
}

LIVE_TEST(trace_command, the_raw_stream_can_go_to_stdout) {
    app busy = busy_start(0, WORDS("spin"));
    child *run = RUN_TRACE("-p", busy.pid, "--duration", "1", "--format", "nettrace");
    copy_tree(EXPECT_EXIT(run, DONE)->stdout_path, scratch_path("work/piped.nettrace"));
    app_exit(&busy);
    check_is_whole("piped.nettrace");
}

static const char *events_heard(const app *busy, const char *providers) {
    child *run = RUN_TRACE("-p", busy->pid, "--providers", providers, "--duration", "0", "--format",
                           "events");
    await_listener(run, busy);
    app_do(busy, "write 12");
    child_signal(run, SIGINT);
    return child_stdout(EXPECT_EXIT(run, DONE));
}

static void check_providers(int runtime) {
    app busy = busy_start(runtime, NULL);
    const char *events = events_heard(&busy, "Test-Absent,Test-Busy:0x1:4:a=b;number=42");
    CHECK(matches(events, "^Test-Busy\t1\tKnock\t12$"));
    CHECK(!contains(events, "Creak") && !contains(events, "Rattle"));
    CHECK(!contains(events, "SampleProfiler") && app_number(&busy, "number") == 42);
    app_exit(&busy);

    busy = busy_start(runtime, NULL);
    events = events_heard(&busy, "Test-Busy:3:Verbose");
    CHECK(contains(events, "\tKnock\t12\nTest-Busy\t2\tCreak\t12\nTest-Busy\t3\tRattle\t12\n"));
    app_exit(&busy);
}

ON(trace_command, providers, 8)
ON(full_trace_command, providers, 3)
ON(full_trace_command, providers, 6)
ON(full_trace_command, providers, 10)
ON(full_trace_command, providers, 11)

LIVE_TEST(trace_command, a_run_that_cannot_succeed_is_refused_before_it_begins) {
    app busy = busy_start(0, NULL);
    write_file("taken.nettrace", "mine");
    write_file("taken.svg", "mine");
    const char *const *paths =
        WORDS("taken.nettrace", "taken.svg", "taken.svg/cpu.nettrace", "taken.svg/cpu.svg");
    // With no limit of time, a refusal that came after the trace would never come.
    for (size_t i = 0; paths[i]; i++)
        CHECK(child_wait(RUN_TRACE("-p", busy.pid, "--duration", "0", "-o", paths[i])) > DONE);
    EXPECT_EXIT_SAYING(RUN_TRACE("-p", busy.pid, "--duration", "0", "--providers", "A:0xZZ"),
                       BAD_USAGE, "0xZZ");
    EXPECT_EXIT_SAYING(
        RUN_TRACE("-p", busy.pid, "--duration", "0", "--profile", "gc", "-o", "gc.svg"), BAD_USAGE,
        "gc");
    CHECK(equal(read_file("taken.nettrace"), "mine") && equal(read_file("taken.svg"), "mine"));
    CHECK(count_files("*") == 2);
}

static void check_interrupt(int runtime) {
    app busy = busy_start(runtime, WORDS("wait", "spin"));
    CHECK(contains(child_stdout(trace_some(&busy, "cpu.nettrace", "cpu", SOME_ROUNDS)), "Heavy"));
    app_exit(&busy);
    check_is_whole("cpu.nettrace");
    CHECK((file_status("cpu.nettrace").st_mode & 0777) == 0600);
}

ON(trace_command, interrupt, 3)
ON(full_trace_command, interrupt, 6)
ON(full_trace_command, interrupt, 8)
ON(full_trace_command, interrupt, 9)
ON(full_trace_command, interrupt, 10)
ON(full_trace_command, interrupt, 11)

static void check_exit_half_way(int runtime) {
    app busy = busy_start(runtime, WORDS("wait", "spin"));
    child *run = trace_begin(&busy, "cpu.nettrace", "cpu", SOME_ROUNDS);
    app_exit(&busy);
    CHECK(contains(child_stdout(EXPECT_EXIT_SAYING(run, DONE, "exited")), "Heavy"));
    check_is_whole("cpu.nettrace");
}

ON(trace_command, exit_half_way, 8)
ON(full_trace_command, exit_half_way, 3)
ON(full_trace_command, exit_half_way, 6)
ON(full_trace_command, exit_half_way, 9)
ON(full_trace_command, exit_half_way, 10)
ON(full_trace_command, exit_half_way, 11)

LIVE_TEST(trace_command, what_a_killed_target_had_sent_is_kept) {
    app busy = busy_start(0, WORDS("wait", "spin"));
    child *run = trace_begin(&busy, "cpu.nettrace", "cpu", SOME_ROUNDS);
    // The runtime sends its events some time after they happen.
    const char *draft = first_file(".clrwatch-*/*");
    CHECK(draft);
    WAIT_FOR(run, contains(PEEK("trace", draft, "--format", "events"), "SampleProfiler"));
    child_signal(busy.process, SIGKILL);
    EXPECT_EXIT_SAYING(run, DONE, "exited");
    child *reader = RUN_TRACE("cpu.nettrace", "--format", "events");
    CHECK(contains(child_stdout(EXPECT_EXIT_SAYING(reader, DONE, "cut")), "SampleProfiler"));
    CHECK(count_files("*") == 1);
}

LIVE_TEST(trace_command, a_stopped_target_is_sent_no_request) {
    app busy = busy_start(0, NULL);
    app_freeze(&busy);
    child *run =
        RUN_TRACE("-p", busy.pid, "--providers", "Test-Busy:1:4:number=42", "-o", "cpu.nettrace");
    EXPECT_EXIT_SAYING(run, UNREACHABLE, "is stopped");
    child_signal(busy.process, SIGCONT);
    CHECK(count_files("*") == 0 && app_number(&busy, "number") == 0);
    app_exit(&busy);
}

LIVE_TEST(trace_command, the_target_can_exit_after_we_were_killed) {
    app busy = busy_start(0, WORDS("wait", "spin"));
    child *run = trace_begin(&busy, "cpu.nettrace", "cpu", SOME_ROUNDS);
    child_signal(run, SIGKILL);
    child_wait(run);
    CHECK(!exists("cpu.nettrace"));
    app_exit(&busy);
}

static void check_launch(int runtime) {
    app run = launch(WORDS("trace", "--duration", "0", "-o", "cpu.nettrace"),
                     concat_words(dotnet_command(runtime, "Busy"), WORDS("spin", "sleep 1500")));
    send_line(&run, "exit 7");
    const char *summary = child_stdout(EXPECT_EXIT(run.process, 7));
    CHECK(contains(summary, "Heavy") && !contains(summary, "ready pid="));
    check_is_whole("cpu.nettrace");
}

ON(trace_command, launch, 8)
ON(full_trace_command, launch, 3)
ON(full_trace_command, launch, 6)
ON(full_trace_command, launch, 9)
ON(full_trace_command, launch, 10)
ON(full_trace_command, launch, 11)

LIVE_TEST(trace_command, a_launched_command_is_heard_from_its_start) {
    app run =
        launch(WORDS("trace", "--duration", "0", "--providers", "Test-Busy:1", "-o", "all.tsv"),
               concat_words(dotnet_command(8, "Busy"), WORDS("write 12")));
    send_line(&run, "exit 0");
    EXPECT_EXIT(run.process, DONE);
    CHECK(matches(read_file("all.tsv"), "^Test-Busy\t1\tKnock\t12$"));
}

LIVE_TEST(trace_command, a_launched_command_ends_with_the_duration) {
    app run = launch(WORDS("trace", "--duration", "1", "-o", "cpu.nettrace"),
                     concat_words(dotnet_command(8, "Busy"), WORDS("spin")));
    const char *pid = strstr(child_stderr(EXPECT_EXIT(run.process, DONE)), "(pid ");
    CHECK(pid && process_state((pid_t)strtol(pid + strlen("(pid "), NULL, 10)) == 0);
    CHECK(!*child_stderr(EXPECT_EXIT(RUN_TRACE("cpu.nettrace"), DONE)));
}

LIVE_TEST(trace_command, a_name_that_is_taken_meanwhile_loses_neither_file) {
    app busy = busy_start(0, WORDS("spin"));
    child *run =
        RUN_TRACE("-p", busy.pid, "--duration", "0", "--providers", "Test-Busy", "-o", "late.tsv");
    await_listener(run, &busy);
    write_file("late.tsv", "theirs");
    EXPECT_CLEAN_STOP(run);
    CHECK(equal(read_file("late.tsv"), "theirs") && count_files("late.tsv.*") == 1);
    app_exit(&busy);
}
