#include "targets/commands.h"
#include "targets/reach.h"

#include <unistd.h>

LIVE_TEST(launch_faults, a_runtime_with_diagnostics_off_is_not_waited_for) {
    app run =
        launch(WORDS("collect", "-o", "-", BY_RUNTIME),
               concat_words(WORDS("env", "DOTNET_EnableDiagnostics=0"), dotnet_command(8, "Shop")));
    EXPECT_EXIT_SAYING(run.process, UNREACHABLE, "diagnostics are switched off");
}

LIVE_TEST(full_launch_faults, a_runtime_that_cannot_reach_the_port_is_not_waited_for) {
    require_root("to hide the port in a mount namespace");
    const char *hide =
        "mount -t tmpfs none \"$(dirname \"$DOTNET_DiagnosticPorts\")\" && exec \"$@\"";
    app run = launch(
        WORDS("collect", "-o", "-"),
        concat_words(WORDS("unshare", "-m", "sh", "-c", hide, "sh"), dotnet_command(8, "Shop")));
    EXPECT_EXIT_SAYING(run.process, UNREACHABLE, "cannot reach it");
}

LIVE_TEST(launch_faults, a_runtime_that_was_never_resumed_is_ended_too) {
    app run = launch(WORDS("collect", "-o", "-", "--resume-runtime", "false", "--duration", "0.2"),
                     dotnet_command(8, "Shop"));
    EXPECT_EXIT(run.process, DONE);
    CHECK(!contains(child_stderr(run.process), "ready pid"));
}

LIVE_TEST(launch_faults, a_gate_on_the_kernels_figures_needs_no_diagnostics) {
    app run =
        launch(WORDS("watch", "--fail-when", "rss > 1MB"),
               concat_words(WORDS("env", "DOTNET_EnableDiagnostics=0"), dotnet_command(8, "Shop")));
    EXPECT_EXIT(run.process, 5);
}

LIVE_TEST(launch_faults, an_app_that_a_script_puts_in_the_background_is_watched) {
    app run = launch(WORDS("collect", "-o", "-", QUICKLY),
                     concat_words(WORDS("sh", "-c", "\"$@\" &", "sh"), dotnet_command(8, "Shop")));
    pid_t shop = await_ready(&run);
    await_samples(run.process, run.process->stdout_path, HEAP, 1);
    kill(shop, SIGKILL);
    EXPECT_EXIT_SAYING(run.process, DONE, "exited");
}

LIVE_TEST(launch_faults, under_nohup_the_command_is_out_of_a_hangups_reach) {
    app run =
        command_start(concat_words(WORDS("nohup", clrwatch_binary(), "collect", "-o", "-", "--"),
                                   dotnet_command(8, "Shop")),
                      (child_options){0});
    pid_t shop = await_ready(&run);
    CHECK(getsid(shop) == shop);
    EXPECT_CLEAN_STOP(run.process);
}

LIVE_TEST(launch_faults, a_second_signal_keeps_the_gates_exit_code_and_removes_the_port) {
    app run = launch(WORDS("watch", "--fail-when", "rss > 1MB"),
                     concat_words(WORDS("sh", "-c", "trap '' TERM; \"$@\"; read -r line", "sh"),
                                  dotnet_command(8, "Shop")));
    WAIT_FOR(run.process, contains(child_stdout(run.process), "fired"));
    WAIT_UNTIL(!child_running(run.process) || (kill(run.process->pid, SIGTERM), false));
    EXPECT_EXIT_SAYING(run.process, 5, "the command still runs");
    CHECK(count_files(scratch_path("tmp/.clrwatch-*")) == 0);
    send_line(&run, "exit 0\n");
}

LIVE_TEST(launch_faults, a_crash_dump_is_kept_although_we_never_attached) {
    // If the app is slow to start, clrwatch gives up first. The shell takes that SIGTERM for it.
    const char *script = "trap '' TERM; DOTNET_EnableDiagnostics_IPC=0 \"$@\"; exit";
    app run = launch(WORDS("watch", "--dump-on-crash", "--dump-type", "mini"),
                     concat_words(WORDS("sh", "-c", script, "sh"), dotnet_command(8, "Spike")));
    send_line(&run, "crash");
    child_wait(run.process);
    CHECK(count_files("*-crash.dmp") == 1);
}

LIVE_TEST(launch_faults, a_command_that_changes_its_user_can_leave_a_crash_dump) {
    require_root("to run the target as another user");
    CHECK(chmod(scratch_path("tmp"), 01777) == 0 && chmod(".", 0755) == 0);
    app run =
        launch(WORDS("watch", "--dump-on-crash", "--dump-type", "mini"),
               concat_words(WORDS("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"),
                            public_dotnet_command(8, "Spike")));
    await_ready(&run);
    send_line(&run, "crash");
    child_wait(run.process);
    CHECK(count_files("*-crash.dmp") == 1 && file_status(first_file("*-crash.dmp")).st_uid == 0);
}

/* A runtime can deadlock if a first tick of counters meets the start of its Meters, or the first
 * tick of Meters meets the end of their session. Each needs luck, hence the many rounds. */
static void check_never_hangs(int runtime, int rounds) {
    for (int round = 0; round < rounds; round++) {
        app run = launch(WORDS("collect", "-o", "/dev/null", "--counters",
                               "System.Runtime,Test.Shop,clrwatch", "--refresh-interval",
                               format("%dms", 50 + round % 10 * 10)),
                         dotnet_command(runtime, "Gauges"));
        await_ready(&run);
        EXPECT_CLEAN_STOP(run.process);
    }
}

LIVE_TEST(launch_faults, short_intervals_never_hang_dotnet_10) {
    check_never_hangs(10, 10);
}

LIVE_TEST(full_launch_faults, short_intervals_never_hang_dotnet_11) {
    check_never_hangs(11, 10);
}

LIVE_TEST(full_launch_faults, short_intervals_never_hang_dotnet_9) {
    check_never_hangs(9, 30);
}

LIVE_TEST(launch_faults, short_intervals_never_hang_dotnet_8) {
    check_never_hangs(8, 10);
}
