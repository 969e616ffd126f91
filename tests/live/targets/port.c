#include "targets/commands.h"
#include "targets/namespaces.h"
#include "targets/reach.h"

#include <stdio.h>

#define PORT scratch_path("tmp/port")
#define DAWN_COUNTERS "--counters", "clrwatch,Test-Dawn", "-o", "-", QUICKLY

static app start_with_port(int runtime, const char *name, const char *modifiers) {
    return command_start(dotnet_command(runtime, name),
                         (child_options){.environment = WORDS(format("DOTNET_DiagnosticPorts=%s%s",
                                                                     PORT, modifiers))});
}

static child *listen_with(const char *const *arguments) {
    child *run = clrwatch_start(concat_words(arguments, WORDS("--diagnostic-port", PORT)),
                                (child_options){0});
    WAIT_FOR(run, said(run, "waiting for .*DOTNET_DiagnosticPorts="));
    return run;
}

static const char *own_socket_of(const app *target) {
    const char *pattern = scratch_path(format("tmp/dotnet-diagnostic-%s-*", target->pid));
    WAIT_FOR(target->process, first_file(pattern));
    return first_file(pattern);
}

static void check_counted_from_the_start(child *collector, const app *dawn) {
    check_heard_from_the_start(collector);
    CHECK(said(collector, format("attached to Dawn .pid %s,", dawn->pid)));
    await_samples(collector, collector->stdout_path, RSS, 1);
}

static void check_listening(int runtime) {
    child *collector = listen_with(WORDS("collect", DAWN_COUNTERS));
    app dawn = start_with_port(runtime, "Dawn", "");
    check_counted_from_the_start(collector, &dawn);
    app_exit(&dawn);
    EXPECT_EXIT_SAYING(collector, DONE, "exited");
    CHECK(!exists(PORT));
}

LIVE_TEST(port, listens_for_dotnet_6) {
    check_listening(6);
}

LIVE_TEST(port, listens_for_dotnet_10) {
    check_listening(10);
}

LIVE_TEST(full_port, listens_for_dotnet_11) {
    check_listening(11);
}

LIVE_TEST(port, takes_a_runtime_that_was_waiting_and_leaves_it_running) {
    app dawn = start_with_port(8, "Dawn", "");
    own_socket_of(&dawn);
    child *collector = CLRWATCH("collect", "--dport", PORT, DAWN_COUNTERS);
    check_counted_from_the_start(collector, &dawn);
    EXPECT_CLEAN_STOP(collector);
    CHECK(!exists(PORT));
    app_exit(&dawn);
}

LIVE_TEST(port, dumps_a_runtime_that_connects) {
    app shop = start_with_port(8, "Shop", ",nosuspend");
    await_ready(&shop);
    EXPECT_EXIT(CLRWATCH("dump", "--dport", PORT, "--type", "mini"), DONE);
    check_dumps_in(".", 1);
    CHECK(!exists(PORT));
    app_exit(&shop);
}

static child *hold_with_resume_runtime_false(const app *dawn) {
    child *holder =
        CLRWATCH("collect", "--dport", PORT, DAWN_COUNTERS, "--resume-runtime", "false");
    WAIT_FOR(holder, said(holder, format("attached to Dawn .pid %s,", dawn->pid)));
    return holder;
}

LIVE_TEST(port, resume_runtime_false_holds_it_before_main) {
    app dawn = start_with_port(8, "Dawn", "");
    child *holder = hold_with_resume_runtime_false(&dawn);
    WAIT_FOR(dawn.process, contains(child_stdout(dawn.process), STILL_SUSPENDED));
    await_samples(holder, holder->stdout_path, RSS, 2);
    EXPECT_CLEAN_STOP(holder);
    CHECK(!contains(child_stdout(dawn.process), "ready"));
}

// Sessions that end before the runtime is resumed can crash it when it is.
LIVE_TEST(port, resume_runtime_false_leaves_it_fit_for_a_later_run) {
    app dawn = start_with_port(10, "Dawn", "");
    child *holder = hold_with_resume_runtime_false(&dawn);
    EXPECT_CLEAN_STOP(holder);

    check_counted_from_the_start(CLRWATCH("collect", "--dport", PORT, DAWN_COUNTERS), &dawn);
    app_exit(&dawn);
}

LIVE_TEST(port, a_second_runtime_is_let_go) {
    child *collector = listen_with(WORDS("collect", DAWN_COUNTERS));
    start_with_port(8, "Dawn", "");
    await_samples(collector, collector->stdout_path, HEARD, 1);

    app shop = start_with_port(8, "Shop", "");
    await_ready(&shop);
    app_exit(&shop);
    await_samples(collector, collector->stdout_path, HEARD, 2);
    EXPECT_CLEAN_STOP(collector);
    CHECK(!said(collector, "Shop"));
}

LIVE_TEST(port, replaces_the_socket_of_a_killed_run) {
    child *killed = listen_with(WORDS("collect", DAWN_COUNTERS));
    start_with_port(8, "Dawn", "");
    await_samples(killed, killed->stdout_path, HEARD, 1);
    child_signal(killed, SIGKILL);
    child_wait(killed);
    CHECK(S_ISSOCK(file_status(PORT).st_mode));

    child *collector = CLRWATCH("collect", "--dport", PORT, DAWN_COUNTERS);
    await_samples(collector, collector->stdout_path, HEARD, 1);
    EXPECT_CLEAN_STOP(collector);
    CHECK(!exists(PORT));
}

LIVE_TEST(port, leaves_a_living_runs_socket_alone) {
    child *first = listen_with(WORDS("collect", DAWN_COUNTERS));
    EXPECT_EXIT_SAYING(CLRWATCH("collect", "--dport", PORT), FAILED, "another process");
    app dawn = start_with_port(8, "Dawn", "");
    check_counted_from_the_start(first, &dawn);
}

LIVE_TEST(port, leaves_a_file_alone) {
    write_file(PORT, "precious");
    EXPECT_EXIT_SAYING(CLRWATCH("collect", "--dport", PORT), FAILED, "a file is in the way");
    CHECK(equal(read_file(PORT), "precious"));
}

static void check_connecting(int runtime) {
    app shop = app_start((app_options){.runtime = runtime});
    app_do(&shop, "hold 50");
    const char *port = format("%s,connect", own_socket_of(&shop));

    child *collector = CLRWATCH("collect", "--diagnostic-port", port, "-o", "-", QUICKLY);
    CHECK(await_samples(collector, collector->stdout_path, HEAP, 1).last > 50e6);
    CHECK(samples_in(collector->stdout_path, RSS).last > 50e6);
    EXPECT_CLEAN_STOP(collector);
    EXPECT_EXIT(CLRWATCH("dump", "--diagnostic-port", port, "--type", "mini"), DONE);
    check_dumps_in(".", 1);
}

LIVE_TEST(port, connects_to_dotnet_3_1) {
    check_connecting(3);
}

LIVE_TEST(port, connects_to_dotnet_8) {
    check_connecting(8);
}

LIVE_TEST(port, connecting_resumes_a_runtime_held_at_its_own_socket) {
    app dawn = command_start(
        dotnet_command(8, "Dawn"),
        (child_options){.environment = WORDS("DOTNET_DefaultDiagnosticPortSuspend=1")});
    child *collector = CLRWATCH("collect", "--dport", format("%s,connect", own_socket_of(&dawn)),
                                "--wait", DAWN_COUNTERS);
    check_counted_from_the_start(collector, &dawn);
}

LIVE_TEST(port, connecting_to_a_stale_socket_is_unreachable) {
    app shop = app_start((app_options){0});
    const char *port = format("%s,connect", own_socket_of(&shop));
    child_signal(shop.process, SIGKILL);
    child_wait(shop.process);
    EXPECT_EXIT_SAYING(CLRWATCH("collect", "--dport", port), UNREACHABLE, "stale");
}

static child *start_sidecar(const char *const *arguments) {
    return child_start(in_new_pid_space(concat_words(WORDS(clrwatch_binary()), arguments)),
                       (child_options){0});
}

static void check_sidecar_collects(child *collector, const app *shop) {
    app_do(shop, "hold 50");
    WAIT_FOR(collector, samples_in(collector->stdout_path, HEAP).last > 50e6);
    CHECK(said(collector, "outside our pid namespace"));
    CHECK(samples_in(collector->stdout_path, RSS).count == 0);
    app_exit(shop);
    EXPECT_EXIT_SAYING(collector, DONE, format("Shop .pid %s. exited", shop->pid));
}

LIVE_TEST(port, connects_from_a_pid_namespace_that_cannot_see_the_target) {
    app shop = app_start((app_options){0});
    const char *port = format("%s,connect", own_socket_of(&shop));
    EXPECT_EXIT(start_sidecar(WORDS("dump", "--dport", port, "--type", "mini")), DONE);
    check_dumps_in(".", 1);
    check_sidecar_collects(start_sidecar(WORDS("collect", "--dport", port, "-o", "-", QUICKLY)),
                           &shop);
}

LIVE_TEST(port, listens_in_a_pid_namespace_that_cannot_see_the_target) {
    child *collector = start_sidecar(WORDS("collect", "--dport", PORT, "-o", "-", QUICKLY));
    app shop = start_with_port(8, "Shop", "");
    await_ready(&shop);
    check_sidecar_collects(collector, &shop);
}

LIVE_TEST(port, follow_takes_the_next_runtime_that_connects) {
    child *collector = listen_with(WORDS("collect", DAWN_COUNTERS, "--follow"));
    app shop = start_with_port(8, "Shop", "");
    await_ready(&shop);
    app_exit(&shop);
    WAIT_FOR(collector, said(collector, "Shop .* exited"));

    app dawn = start_with_port(8, "Dawn", "");
    check_counted_from_the_start(collector, &dawn);
    EXPECT_CLEAN_STOP(collector);
}

LIVE_TEST(port, follow_takes_a_successor_that_connected_before_the_exit) {
    child *collector = listen_with(WORDS("collect", DAWN_COUNTERS, "--follow"));
    app shop = start_with_port(8, "Shop", "");
    await_ready(&shop);
    app dawn = start_with_port(8, "Dawn", "");
    await_ready(&dawn);
    app_exit(&shop);

    CHECK(await_samples(collector, collector->stdout_path, HEARD, 1).last == 0);
    EXPECT_CLEAN_STOP(collector);
}

LIVE_TEST(port, resume_runtime_false_counts_once_another_tool_has_resumed_it) {
    const char *other = scratch_path("tmp/other");
    app dawn = start_with_port(10, "Dawn", format(",nosuspend;%s", other));
    child *holder = hold_with_resume_runtime_false(&dawn);
    child *resumer =
        CLRWATCH("collect", "--dport", other, "--counters", "clrwatch[rss]", "-o", "-");
    await_samples(holder, holder->stdout_path, HEAP, 1);
    EXPECT_CLEAN_STOP(resumer);
    EXPECT_CLEAN_STOP(holder);
    app_exit(&dawn);
}

LIVE_TEST(port, a_trace_that_cannot_begin_still_resumes_the_runtime) {
    CHECK(mkdir("gone", 0700) == 0);
    child *run = listen_with(WORDS("trace", "-o", "gone/a.nettrace"));
    CHECK(remove("gone") == 0);
    app shop = start_with_port(8, "Shop", "");
    EXPECT_EXIT(run, FAILED);
    await_ready(&shop);
    app_exit(&shop);
}
