#include "targets/commands.h"
#include "targets/reach.h"

#include <unistd.h>

#define COLLECT WORDS("collect", "-o", "-", QUICKLY)
#define COLLECT_DAWN WORDS("collect", "-o", "-", QUICKLY, "--counters", "Test-Dawn")

static const char *const *in_shell(const char *script, const char *const *arguments) {
    return concat_words(WORDS("sh", "-c", script, "sh"), arguments);
}

static void check_leaves_no_port(void) {
    CHECK(count_files(scratch_path("tmp/.clrwatch-*")) == 0);
}

static void check_launch(int runtime) {
    app run = launch(COLLECT, dotnet_command(runtime, "Shop"));
    child *collector = run.process;
    pid_t shop = await_ready(&run);
    send_line(&run, "hold 50");
    WAIT_FOR(collector, samples_in(collector->stdout_path, HEAP).last > 50e6 &&
                            samples_in(collector->stdout_path, RSS).last > 50e6 &&
                            contains(child_stdout(collector), ",System.Runtime,"));
    send_line(&run, "exit 7");

    EXPECT_EXIT_SAYING(collector, 7, format("Shop .pid %d. exited", shop));
    CHECK(said(collector,
               format("attached to Shop .pid %d, .NET %s", shop, runtime_version(runtime))));
    CHECK(matches(child_stderr(collector), "^ready pid="));
    check_counter_csv(child_stdout(collector));
    check_leaves_no_port();
}

static void check_counts_from_the_start(int runtime) {
    app run = launch(COLLECT_DAWN, dotnet_command(runtime, "Dawn"));
    check_heard_from_the_start(run.process);
    send_line(&run, "exit 0");
    EXPECT_EXIT(run.process, DONE);
}

LIVE_TEST(launch, works_on_dotnet_3_1) {
    check_launch(3);
}

LIVE_TEST(launch, works_from_the_first_instruction_on_dotnet_6) {
    check_launch(6);
    check_counts_from_the_start(6);
}

LIVE_TEST(launch, works_from_the_first_instruction_on_dotnet_8) {
    check_launch(8);
    check_counts_from_the_start(8);
}

LIVE_TEST(launch, works_from_the_first_instruction_on_dotnet_10) {
    check_launch(10);
    check_counts_from_the_start(10);
}

LIVE_TEST(full_launch, works_from_the_first_instruction_on_dotnet_11) {
    check_launch(11);
    check_counts_from_the_start(11);
}

LIVE_TEST(full_launch, works_from_the_first_instruction_on_dotnet_5) {
    check_launch(5);
    check_counts_from_the_start(5);
}

LIVE_TEST(full_launch, works_from_the_first_instruction_on_dotnet_7) {
    check_launch(7);
    check_counts_from_the_start(7);
}

LIVE_TEST(full_launch, works_from_the_first_instruction_on_dotnet_9) {
    check_launch(9);
    check_counts_from_the_start(9);
}

LIVE_TEST(launch, a_signal_from_elsewhere_is_128_plus_its_number) {
    app run = launch(COLLECT, dotnet_command(10, "Shop"));
    pid_t shop = await_ready(&run);
    await_samples(run.process, run.process->stdout_path, HEAP, 1);
    CHECK(kill(shop, SIGKILL) == 0);
    EXPECT_EXIT(run.process, 128 + SIGKILL);
    check_leaves_no_port();
}

static void check_ends_with_us(int runtime) {
    app run = launch(COLLECT, dotnet_command(runtime, "Shop"));
    pid_t shop = await_ready(&run);
    await_samples(run.process, run.process->stdout_path, HEAP, 1);
    EXPECT_CLEAN_STOP(run.process);
    CHECK(process_state(shop) == 0);
    check_leaves_no_port();
}

LIVE_TEST(launch, ends_when_we_do_on_dotnet_3_1) {
    check_ends_with_us(3);
}

LIVE_TEST(launch, ends_when_we_do_on_dotnet_8) {
    check_ends_with_us(8);
}

LIVE_TEST(launch, ends_when_we_do_on_dotnet_10) {
    check_ends_with_us(10);
}

LIVE_TEST(full_launch, ends_when_we_do_on_dotnet_11) {
    check_ends_with_us(11);
}

LIVE_TEST(launch, after_the_duration_it_gets_sigterm_and_we_wait) {
    const char *script = "trap 'kill -KILL $!; echo terminated; read -r code; exit $code' TERM\n"
                         "\"$@\" & wait";
    app run = launch(WORDS("collect", "-o", "-", QUICKLY, "--duration", "500ms"),
                     in_shell(script, dotnet_command(8, "Shop")));
    WAIT_FOR(run.process, matches(child_stderr(run.process), "^terminated$"));
    send_line(&run, "9");
    EXPECT_EXIT(run.process, 9);
}

LIVE_TEST(launch, a_spent_budget_does_not_end_it) {
    app run = launch(
        WORDS("watch", "--dump-when", "rss > 1MB", "--dump-type", "mini", "--format", "jsonl"),
        dotnet_command(8, "Shop"));
    WAIT_FOR(run.process, json_array_size(events_of(run.process, "captured")) == 1);
    send_line(&run, "exit 7");
    EXPECT_EXIT(run.process, 7);
    check_dumps_in(".", 1);
}

LIVE_TEST(launch, a_missing_command_is_unreachable) {
    app run = launch(WORDS("collect"), WORDS("./no-such-program"));
    EXPECT_EXIT_SAYING(run.process, UNREACHABLE, "cannot start ./no-such-program");
    CHECK(count_files("*") == 0);
    check_leaves_no_port();
}

LIVE_TEST(launch, a_command_that_is_not_dotnet_is_unreachable) {
    app run = launch(WORDS("collect"), in_shell("echo hello; exit 6", NULL));
    EXPECT_EXIT_SAYING(run.process, UNREACHABLE, "exited with code 6.*no .NET runtime");
    CHECK(matches(child_stderr(run.process), "^hello$"));
    CHECK(equal(child_stdout(run.process), ""));
    CHECK(count_files("*") == 0);
    check_leaves_no_port();
}

LIVE_TEST(launch, a_command_that_is_not_dotnet_yet_ends_when_we_do) {
    app run = launch(WORDS("collect"), in_shell("echo ready pid=$$; read -r _", NULL));
    pid_t shell = await_ready(&run);
    EXPECT_CLEAN_STOP(run.process);
    CHECK(process_state(shell) == 0);
}

LIVE_TEST(launch, an_app_that_ends_at_once_gives_its_code) {
    app run = launch(COLLECT, concat_words(dotnet_command(8, "Shop"), WORDS("no-such-scenario")));
    EXPECT_EXIT(run.process, 2);
    CHECK(matches(child_stderr(run.process), "^usage: dotnet Shop.dll"));
}

LIVE_TEST(launch, a_command_may_change_its_user) {
    require_root("to run the target as another user");
    CHECK(chmod(scratch_path("tmp"), 01777) == 0);
    const char *const *as_nobody = WORDS("setpriv", format("--reuid=%d", NOBODY),
                                         format("--regid=%d", NOBODY), "--clear-groups");
    app run = launch(COLLECT_DAWN, concat_words(as_nobody, public_dotnet_command(8, "Dawn")));
    CHECK(file_status(format("/proc/%d/task", await_ready(&run))).st_uid == NOBODY);
    check_heard_from_the_start(run.process);
    send_line(&run, "exit 7");
    EXPECT_EXIT(run.process, 7);
    check_leaves_no_port();
}

// As under sudo, which drops the variable that names our port.
LIVE_TEST(launch, a_command_that_loses_the_port_is_attached_once_it_runs) {
    app run = launch(COLLECT, concat_words(WORDS("env", "-u", "DOTNET_DiagnosticPorts"),
                                           dotnet_command(8, "Shop")));
    await_samples(run.process, run.process->stdout_path, HEAP, 1);
    send_line(&run, "exit 7");
    EXPECT_EXIT(run.process, 7);
}

// Through its own socket we could neither hold it at its first instruction nor let it go.
LIVE_TEST(launch, a_runtime_that_is_slow_to_connect_is_waited_for) {
    app run = launch(COLLECT_DAWN, in_shell("mv \"$DOTNET_DiagnosticPorts\" hidden; exec \"$@\"",
                                            dotnet_command(8, "Dawn")));
    WAIT_FOR(run.process, contains(child_stderr(run.process), STILL_SUSPENDED));
    CHECK(!said(run.process, "attached"));

    run_tool(WORDS("mv", "hidden", format("%s/port", first_file(scratch_path("tmp/.clrwatch-*")))));
    check_heard_from_the_start(run.process);
    EXPECT_CLEAN_STOP(run.process);
}

static void check_with_children(int parent_runtime, int child_runtime) {
    app run = launch(COLLECT, concat_words(dotnet_command(parent_runtime, "Nursery"),
                                           dotnet_command(child_runtime, "Beacon")));
    child *collector = run.process;
    await_samples(collector, collector->stdout_path, HEAP, 1);
    send_line(&run, "again");
    WAIT_FOR(collector, count_of(child_stderr(collector), "child exited with 5") == 2);
    await_samples(collector, collector->stdout_path, HEAP, 2);
    close(run.command_fd);

    EXPECT_EXIT_SAYING(collector, DONE, "attached to Nursery");
    CHECK(count_of(child_stderr(collector), "attached to") == 1);
}

LIVE_TEST(launch, its_dotnet_children_run_and_are_not_watched) {
    check_with_children(8, 10);
}

// The child connects to our port, and the parent never does.
LIVE_TEST(launch, a_parent_on_dotnet_3_1_is_watched_rather_than_its_child) {
    check_with_children(3, 8);
}

static bool close_stdin(void) {
    return close(STDIN_FILENO) == 0;
}

LIVE_TEST(launch, works_with_stdin_closed) {
    const char *const *arguments =
        concat_words(COLLECT, concat_words(WORDS("--"), dotnet_command(8, "Shop")));
    child *collector = clrwatch_start(arguments, (child_options){.prepare = close_stdin});
    await_samples(collector, collector->stdout_path, HEAP, 2);
    EXPECT_CLEAN_STOP(collector);
    check_counter_csv(child_stdout(collector));
}

LIVE_TEST(closed_stdin, does_not_stop_collect_or_monitor) {
    app shop = app_start((app_options){0});
    child_options closed = {.prepare = close_stdin};
    child *collector = clrwatch_start(WORDS("collect", "-p", shop.pid, "-o", "-", QUICKLY), closed);
    child *monitor = clrwatch_start(WORDS("monitor", "-p", shop.pid, QUICKLY), closed);
    await_samples(collector, collector->stdout_path, HEAP, 3);
    WAIT_FOR(monitor, count_of(child_stdout(monitor), "heap") >= 3);
    EXPECT_CLEAN_STOP(collector);
    EXPECT_CLEAN_STOP(monitor);
}
