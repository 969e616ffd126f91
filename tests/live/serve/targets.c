#include "serve/serving.h"
#include "targets/commands.h"
#include "targets/namespaces.h"

#include <math.h>

/* `script` runs in a pid namespace, with a Shop's command line as its arguments. Then so does
 * serve.
 */
static service serve_all_beside(const char *script, app *space) {
    *space = command_start(
        in_new_pid_space(concat_words(WORDS("sh", "-c", script, "sh"), dotnet_command(8, "Shop"))),
        (child_options){0});
    WAIT_FOR(space->process, contains(child_stdout(space->process), "begun"));
    return service_of(
        child_start(in_pid_space_of(only_child_of(space->process->pid),
                                    WORDS(clrwatch_binary(), "serve", "--listen", "0", QUICKLY)),
                    (child_options){0}));
}

static size_t count_heaps(service server) {
    return count_of(scrape(server), "\nclrwatch_heap_bytes{");
}

LIVE_TEST(serve_targets, all_are_found_also_in_a_container_and_after_a_late_exec) {
    app space;
    service server = serve_all_beside(
        "sleep 600 | \"$@\" &\n"
        "sleep 600 | unshare --pid --fork --mount-proc sh -c \\\n"
        "  'mount -t tmpfs tmpfs /var/tmp && TMPDIR=/var/tmp exec \"$@\"' sh \"$@\" &\n"
        "echo begun; read line; exec \"$@\"",
        &space);
    WAIT_FOR(server.process, count_heaps(server) == 2);
    WAIT_FOR(server.process,
             matches(scrape(server), "^clrwatch_heap_bytes.pid=\"[0-9]+\",name=\"Shop\","
                                     "container_id=\"[a-z0-9:]+\". [0-9]+$"));
    send_line(&space, "go on");
    WAIT_FOR(server.process, count_heaps(server) == 3);
    CHECK(own_value(server, "clrwatch_targets") == 3);
    stop_inside(server.process);
}

LIVE_TEST(serve_targets, a_runtime_that_waits_for_somebody_else_is_left_waiting) {
    app space;
    service server =
        serve_all_beside("echo begun; DOTNET_DefaultDiagnosticPortSuspend=1 exec \"$@\"", &space);
    WAIT_FOR(server.process, said(server.process, "attached to Shop"));
    CHECK(!matches(scrape(server), "^clrwatch_runtime_up.* 1$"));
    WAIT_FOR(space.process, contains(child_stdout(space.process), STILL_SUSPENDED));
    stop_inside(server.process);
    CHECK(!contains(child_stdout(space.process), "ready"));

    child *named = child_start(
        in_pid_space_of(only_child_of(space.process->pid),
                        WORDS(clrwatch_binary(), "serve", "--listen", "0", "-n", "Shop")),
        (child_options){0});
    await_ready(&space);
    stop_inside(named);
    app_do(&space, "hold 1");
}

LIVE_TEST(serve_targets, a_runtime_held_by_another_tools_port_survives_our_visit) {
    const char *port = scratch_path("port");
    app shop = command_start(
        dotnet_command(8, "Shop"),
        (child_options){.environment = WORDS(format("DOTNET_DiagnosticPorts=%s", port))});
    WAIT_FOR(shop.process, first_file(scratch_path("tmp/dotnet-diagnostic-*")));
    service server = SERVE("-p", shop.pid);
    WAIT_FOR(server.process, said(server.process, "attached to Shop"));
    EXPECT_CLEAN_STOP(server.process);

    service owner = SERVE("--diagnostic-port", port);
    await_ready(&shop);
    await_served(owner, &shop);
    app_exit(&shop);
    EXPECT_EXIT(owner.process, DONE);
}

LIVE_TEST(serve_targets, one_that_cannot_be_reached_still_has_the_kernels_vitals) {
    const char *name = unique_name("Shop");
    app shop =
        app_start((app_options){.alias = name, .environment = WORDS("DOTNET_EnableDiagnostics=0")});
    service server = SERVE("-n", name, BY_RUNTIME);
    WAIT_FOR(server.process, said(server.process, "diagnostics are switched off"));
    app_do(&shop, "native 100");
    WAIT_FOR(server.process, value_of(server, "clrwatch_rss_bytes", &shop) > 100e6);
    CHECK(value_of(server, "clrwatch_runtime_up", &shop) == 0);
    CHECK(isnan(value_of(server, "clrwatch_heap_bytes", &shop)));
    EXPECT_EXIT_SAYING(CLRWATCH("serve", "--listen", "0", "-p", shop.pid, BY_RUNTIME), UNREACHABLE,
                       "diagnostics are switched off");
    app_exit(&shop);
    WAIT_FOR(server.process, own_value(server, "clrwatch_targets") == 0);
    EXPECT_CLEAN_STOP(server.process);
}

LIVE_TEST(serve_targets, a_launched_command_gives_its_exit_code) {
    app shop = launch(WORDS("serve", "--listen", "0", QUICKLY), dotnet_command(8, "Shop"));
    service server = service_of(shop.process);
    shop.pid = format("%d", await_ready(&shop));
    await_served(server, &shop);
    send_line(&shop, "exit 7");
    EXPECT_EXIT(shop.process, 7);
}

LIVE_TEST(serve_targets, bad_addresses_and_folders_are_refused_at_once) {
    const char *name = unique_name("Nobody");
    service server = SERVE("-n", name);
    EXPECT_EXIT_SAYING(CLRWATCH("serve", "-n", name, "--listen", format("%d", server.port)), FAILED,
                       "in use");
    EXPECT_EXIT_SAYING(CLRWATCH("serve", "-n", name, "--listen", "127.0.0.1:99999"), BAD_USAGE,
                       "99999");
    EXPECT_EXIT_SAYING(CLRWATCH("serve", "-n", name, "--record", "-"), BAD_USAGE, "needs a folder");
    write_file("plain", "");
    EXPECT_EXIT_SAYING(CLRWATCH("serve", "-n", name, "--listen", "0", "--record", "plain"), FAILED,
                       "names a folder");
    EXPECT_EXIT_SAYING(
        CLRWATCH("serve", "-n", name, "--listen", "0", "--baseline", "--dump-dir", "plain"), FAILED,
        "plain");
    EXPECT_EXIT(CLRWATCH("serve", "-n", name, "--listen", "0", "--duration", "0.1"), DONE);
    EXPECT_CLEAN_STOP(server.process);
}

LIVE_TEST(serve_targets, too_few_descriptors_leave_processes_out_until_there_is_room) {
    const char *name = unique_name("Shop");
    app first = app_start((app_options){.alias = name});
    service server = service_of(child_start(WORDS("prlimit", "--nofile=170", clrwatch_binary(),
                                                  "serve", "--listen", "0", "-n", name, QUICKLY),
                                            (child_options){0}));
    await_served(server, &first);
    app second = app_start((app_options){.alias = name});
    WAIT_FOR(server.process, said(server.process, "170 open files has room for 1"));
    app_exit(&first);
    await_served(server, &second);
    EXPECT_CLEAN_STOP(server.process);
}
