#include "targets/commands.h"
#include "targets/namespaces.h"
#include "targets/reach.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    STALE_SOCKETS = 1000,
    REUSED_PID = 500
};

static void leave_socket(pid_t pid, int key) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s/dotnet-diagnostic-%d-%d-socket",
                   scratch_path("tmp"), pid, key);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof address) == 0);
    close(fd);
}

LIVE_TEST(lookalikes, a_thousand_stale_sockets) {
    child *sleeper = child_start(WORDS("sleep", "600"), (child_options){0});
    app shop = app_start((app_options){0});
    // Keys that sort on either side of the true one.
    for (int i = 0; i < STALE_SOCKETS; i++)
        leave_socket(i % 2 ? shop.process->pid : sleeper->pid, i % 4 < 2 ? i : 2000000000 + i);

    child *ps = CLRWATCH("ps", "--format", "json");
    CHECK(entry_in(ps, shop.process->pid));
    CHECK(!entry_in(ps, sleeper->pid));
    check_collects(&shop);
    CHECK(count_files(scratch_path("tmp/dotnet-diagnostic-*")) == STALE_SOCKETS + 1);
}

LIVE_TEST(lookalikes, two_apps_under_one_host_are_chosen_by_name) {
    const char *small_name = unique_name("A");
    const char *large_name = unique_name("B");
    app small = app_start((app_options){.alias = small_name});
    app large = app_start((app_options){.alias = large_name});
    app_do(&large, "hold 50");

    child *of_small = CLRWATCH("collect", "-n", small_name, "-o", "-", QUICKLY);
    child *of_large = CLRWATCH("collect", "-n", large_name, "-o", "-", QUICKLY);
    CHECK(await_samples(of_small, of_small->stdout_path, HEAP, 1).last < 50e6);
    CHECK(await_samples(of_large, of_large->stdout_path, HEAP, 1).last > 50e6);
    EXPECT_CLEAN_STOP(of_small);
    EXPECT_CLEAN_STOP(of_large);
    CHECK(said(of_small, format("attached to %s .pid %s,", small_name, small.pid)));
    CHECK(said(of_large, format("attached to %s .pid %s,", large_name, large.pid)));
}

static child *clrwatch_beside(pid_t member, const char *const *arguments) {
    return child_start(in_pid_space_of(member, concat_words(WORDS(clrwatch_binary()), arguments)),
                       (child_options){0});
}

static child *collect_beside(pid_t member, pid_t pid) {
    return clrwatch_beside(member, WORDS("collect", "-p", format("%d", pid), "-o", "-", QUICKLY,
                                         "--counters", "clrwatch,Test-Beacon"));
}

LIVE_TEST(lookalikes, pid_1_beside_pid_1168) {
    const char *script =
        format("%s; \"$1\" \"$2\" \"$3\" \"$4\" & shift 4; exec \"$@\"", make_next_pid(1168));
    const char *const *apps = concat_words(dotnet_command(8, "Shop"), dotnet_command(8, "Beacon"));
    app both = command_start(in_new_pid_space(concat_words(WORDS("sh", "-c", script, "sh"), apps)),
                             (child_options){0});
    WAIT_FOR(both.process, contains(child_stdout(both.process), "ready pid=1 ") &&
                               contains(child_stdout(both.process), "ready pid=1168 "));
    pid_t beacon = only_child_of(both.process->pid);

    child *of_first = collect_beside(beacon, 1);
    await_samples(of_first, of_first->stdout_path, BEAT, 1);
    stop_inside(of_first);
    CHECK(said(of_first, "attached to Beacon .pid 1,"));

    child *of_second = collect_beside(beacon, 1168);
    await_samples(of_second, of_second->stdout_path, HEAP, 2);
    stop_inside(of_second);
    CHECK(said(of_second, "attached to Shop .pid 1168,"));
    CHECK(samples_in(of_second->stdout_path, BEAT).count == 0);
}

// Returns its pid 1, as we see it.
static pid_t start_empty_pid_space(void) {
    app init = command_start(in_new_pid_space(WORDS("sh", "-c", "echo ready pid=1; read -r _")),
                             (child_options){0});
    await_ready(&init);
    return only_child_of(init.process->pid);
}

static app start_at_reused_pid(pid_t member, const char *const *argv) {
    const char *script = format("%s; \"$@\"; exit", make_next_pid(REUSED_PID));
    app started =
        command_start(in_pid_space_of(member, concat_words(WORDS("sh", "-c", script, "sh"), argv)),
                      (child_options){0});
    CHECK(await_ready(&started) == REUSED_PID);
    return started;
}

static void kill_leaving_socket(const app *started) {
    CHECK(kill(only_child_of(only_child_of(started->process->pid)), SIGKILL) == 0);
    child_wait(started->process);
    CHECK(count_files(scratch_path(format("tmp/dotnet-diagnostic-%d-*", REUSED_PID))) == 1);
}

LIVE_TEST(lookalikes, a_pid_reused_by_another_runtime) {
    pid_t init = start_empty_pid_space();
    app shop = start_at_reused_pid(init, dotnet_command(8, "Shop"));
    kill_leaving_socket(&shop);
    start_at_reused_pid(init, dotnet_command(8, "Beacon"));

    child *ps = clrwatch_beside(init, WORDS("ps", "--format", "json"));
    json_t *entry = entry_in(ps, REUSED_PID);
    CHECK(entry && equal(text_member(entry, "name"), "Beacon"));
    CHECK(json_array_size(json_parse(child_stdout(ps))) == 1);
    child *collector = collect_beside(init, REUSED_PID);
    await_samples(collector, collector->stdout_path, BEAT, 1);
    stop_inside(collector);
}

LIVE_TEST(lookalikes, a_pid_reused_by_what_is_not_dotnet) {
    pid_t init = start_empty_pid_space();
    app shop = start_at_reused_pid(init, dotnet_command(8, "Shop"));
    kill_leaving_socket(&shop);
    start_at_reused_pid(init, WORDS("sh", "-c", "echo ready pid=$$; read -r _"));

    CHECK(!entry_in(clrwatch_beside(init, WORDS("ps", "--format", "json")), REUSED_PID));
    EXPECT_EXIT_SAYING(collect_beside(init, REUSED_PID), UNREACHABLE, "not a .NET process.*stale");
}

LIVE_TEST(lookalikes, a_pid_reused_between_two_samples_ends_the_run) {
    pid_t init = start_empty_pid_space();
    app shop = start_at_reused_pid(init, dotnet_command(8, "Shop"));
    child *collector = collect_beside(init, REUSED_PID);
    await_samples(collector, collector->stdout_path, HEAP, 1);

    // nsenter stops when its child does, and wakes the child when it is woken itself.
    CHECK(kill(only_child_of(collector->pid), SIGSTOP) == 0);
    WAIT_FOR(collector, process_state(collector->pid) == 'T');
    kill_leaving_socket(&shop);
    start_at_reused_pid(init, dotnet_command(8, "Beacon"));
    child_signal(collector, SIGCONT);

    EXPECT_EXIT_SAYING(collector, DONE, "Shop .* exited");
    CHECK(samples_in(collector->stdout_path, BEAT).count == 0);
}
