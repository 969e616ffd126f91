/* Whatever happens to clrwatch, the target is not left stopped. */
#include "heap/hoard.h"
#include "rules/mounts.h"
#include "rules/watching.h"

#include <stdlib.h>
#include <unistd.h>

#define DUMP_FROM_OUTSIDE(pid, path)                                                               \
    WORDS("dump", "-p", pid, "--source", "memory", "-o", path, "--overwrite")

static bool is_traced(const app *target) {
    return !matches(read_file(format("/proc/%s/status", target->pid)), "^TracerPid:\t0$");
}

static void check_runs_free(const app *target) {
    CHECK(!is_traced(target));
    app_do(target, "cache 1");
}

// Returns a dump that holds the target at this moment.
static child *catch_in_stop(const app *target, child_options options) {
    for (;;) {
        child *dumper = clrwatch_start(DUMP_FROM_OUTSIDE(target->pid, "own"), options);
        while (child_running(dumper) && process_state(target->process->pid) != 't')
            usleep(200);
        if (child_running(dumper))
            return dumper;
    }
}

LIVE_TEST(outside_harm, a_kill_at_any_moment_lets_it_go) {
    app hoard = hoard_start(10, WORDS("bulk 1000000"));
    for (int i = 0; i < 10; i++) {
        child *dumper = catch_in_stop(&hoard, (child_options){0});
        usleep((useconds_t)(i * 7919 % 30000));
        child_signal(dumper, SIGKILL);
        child_wait(dumper);
        check_runs_free(&hoard);
    }
    app_exit(&hoard);
}

LIVE_TEST(outside_harm, the_targets_own_signals_all_reach_it_also_after_a_kill) {
    app web = app_start((app_options){.name = "Web", .runtime = 10});
    double sent = 0;
    for (int round = 0; round < 6; round++) {
        child *dumper = clrwatch_start(DUMP_FROM_OUTSIDE(web.pid, "own"), (child_options){0});
        for (; child_running(dumper); usleep(300)) {
            sent += kill(web.process->pid, 40) == 0;
            if (round % 2 && process_state(web.process->pid) == 't')
                child_signal(dumper, SIGKILL);
        }
    }
    WAIT_UNTIL(app_number(&web, "signals") == sent);
}

LIVE_TEST(outside_harm, a_signal_lets_it_go_and_leaves_no_file) {
    app hoard = hoard_start(10, WORDS("sessions 400000"));
    child *dumper = NULL;
    // On a busy machine the dump may be over before the signal comes.
    do {
        unlink("own");
        child_signal(dumper = catch_in_stop(&hoard, (child_options){0}), SIGINT);
    } while (child_wait(dumper) == DONE);
    EXPECT_EXIT_SAYING(dumper, NO_CAPTURE, "interrupted");
    CHECK(count_files("*") == 0);
    check_runs_free(&hoard);
}

LIVE_TEST(outside_harm, a_stopped_target_is_dumped_and_stays_stopped) {
    app hoard = hoard_start(8, WORDS("cache 100"));
    app_freeze(&hoard);
    EXPECT_EXIT(clrwatch_start(DUMP_FROM_OUTSIDE(hoard.pid, "own"), (child_options){0}), DONE);
    CHECK(count_named(HEAP_JSON("own"), "Statement") == 100);
    WAIT_UNTIL(process_state(hoard.process->pid) == 'T');
    child_signal(hoard.process, SIGCONT);
    check_runs_free(&hoard);
}

LIVE_TEST(outside_harm, a_full_disk_lets_it_go) {
    const char *path = format("%s/own", mount_memory_folder("4m"));
    app hoard = hoard_start(8, WORDS("cache 100"));
    const char *const *arguments = DUMP_FROM_OUTSIDE(hoard.pid, path);
    EXPECT_EXIT_SAYING(clrwatch_start(arguments, (child_options){0}), NO_CAPTURE,
                       "not enough disk");
    EXPECT_EXIT_SAYING(
        clrwatch_start(concat_words(arguments, WORDS("--no-safety-checks")), (child_options){0}),
        NO_CAPTURE, "No space");
    CHECK(!exists(path));
    check_runs_free(&hoard);
}

static void check_ctrl_z(const app *target, const char *const *arguments) {
    // A stop is discarded in a session's leader, so a shell with job control stands above it.
    child *shell = child_start(
        concat_words(WORDS("/bin/bash", "-c", "set -m; \"$@\" >&2 & echo $!; sleep 1000", "bash",
                           clrwatch_binary()),
                     arguments),
        (child_options){0});
    WAIT_FOR(shell, *whole_lines(child_stdout(shell)));
    pid_t dumper = (pid_t)strtol(child_stdout(shell), NULL, 10);
    kill_at_teardown(dumper);
    while (process_state(target->process->pid) != 't' && !count_files("*.dmp"))
        usleep(200);
    kill(dumper, SIGTSTP);
    WAIT_UNTIL(process_state(dumper) == 'T' || count_files("*.dmp"));
    check_runs_free(target);
}

LIVE_TEST(outside_harm, ctrl_z_lets_it_go_first) {
    app hoard = hoard_start(10, WORDS("sessions 400000"));
    check_ctrl_z(&hoard, DUMP_FROM_OUTSIDE(hoard.pid, "own.dmp"));
}

#define RULE_FROM_OUTSIDE "--source", "memory", "--dump-when", "rss > 1MB"

LIVE_TEST(outside_harm, ctrl_z_of_a_watcher_lets_it_go_first) {
    app hoard = hoard_start(10, WORDS("sessions 400000"));
    check_ctrl_z(&hoard, WORDS("watch", "-p", hoard.pid, RULE_FROM_OUTSIDE));
}

LIVE_TEST(outside_harm, a_rules_dump_is_finished_at_the_end_of_a_run) {
    app hoard = hoard_start(10, WORDS("sessions 400000"));
    child *watcher = WATCH(hoard, RULE_FROM_OUTSIDE);
    while (child_running(watcher) && process_state(hoard.process->pid) != 't')
        usleep(200);
    child_signal(watcher, SIGTERM);
    EXPECT_EXIT(watcher, DONE);
    check_dumps_in(".", 1);
    check_runs_free(&hoard);
}

LIVE_TEST(outside_harm, untouched_memory_takes_no_room_in_the_file_or_when_it_is_read) {
    const char *path = format("%s/own", mount_memory_folder("400m"));
    app oddities = app_start((app_options){.name = "Oddities", .runtime = 10});
    app_do(&oddities, "mappings");
    EXPECT_EXIT(clrwatch_start(DUMP_FROM_OUTSIDE(oddities.pid, path), (child_options){0}), DONE);
    CHECK(number_member(type_named(HEAP_JSON(path), "object[]"), "bytes") > 320e6);
    CHECK(file_status(path).st_size < 600e6 && file_status(path).st_blocks * 512 < 150e6);
}

LIVE_TEST(outside_harm, a_deleted_runtime_is_not_read_through_the_target) {
    require_root("to open deleted files");
    app hoard =
        app_start((app_options){.name = "Hoard", .runtime = 10, .dotnet_root = copy_runtime(10)});
    app_do(&hoard, "cache 100");
    run_tool(WORDS("rm", "-r", scratch_path("dotnet")));
    double before = app_resident_bytes(&hoard);
    CHECK(count_named(HEAP_JSON("-p", hoard.pid, "--source", "memory"), "Statement") == 100);
    CHECK(app_resident_bytes(&hoard) - before < 2e6);
}
