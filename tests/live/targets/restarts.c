#include "targets/commands.h"
#include "targets/reach.h"

#include <stdio.h>

static child *collect_waiting_for(const char *name, const char *option) {
    child *collector = CLRWATCH("collect", "-n", name, option, "-o", "out.csv", QUICKLY);
    WAIT_FOR(collector, said(collector, format("waiting for %s", name)));
    return collector;
}

static child *collect_from_runtime(const char *name) {
    child *collector =
        CLRWATCH("collect", "-n", name, "--wait", "-o", "out.csv", QUICKLY, BY_RUNTIME);
    WAIT_FOR(collector, said(collector, format("waiting for %s", name)));
    return collector;
}

static void await_heap_of(child *collector, const app *shop) {
    WAIT_FOR(collector, said(collector, format("attached to .*pid %s,", shop->pid)));
    await_samples(collector, "out.csv", HEAP, 1);
}

LIVE_TEST(wait, attaches_when_the_name_appears_and_ends_with_it) {
    const char *name = unique_name("Shop");
    child *collector = collect_waiting_for(name, "--wait");
    app shop = app_start((app_options){.alias = name});
    await_heap_of(collector, &shop);
    app_exit(&shop);
    EXPECT_EXIT_SAYING(collector, DONE, "exited");
    CHECK(count_of(child_stderr(collector), "waiting for") == 1);
}

LIVE_TEST(wait, a_stop_while_waiting_keeps_the_old_file) {
    write_file("out.csv", "precious");
    child *collector = collect_waiting_for(unique_name("Shop"), "--wait");
    EXPECT_CLEAN_STOP(collector);
    CHECK(equal(read_file("out.csv"), "precious"));
}

LIVE_TEST(wait, does_not_wait_for_what_will_never_answer) {
    const char *name = unique_name("Shop");
    child *collector = collect_from_runtime(name);
    app_start((app_options){.alias = name, .environment = WORDS("DOTNET_EnableDiagnostics=0")});
    EXPECT_EXIT_SAYING(collector, UNREACHABLE, "switched off");
}

// A start-up script that ends in exec leaves an old process whose runtime is new.
LIVE_TEST(wait, gives_an_old_process_time_to_open_its_socket) {
    const char *name = unique_name("dotnet");
    const char *script = "sleep 2; exec -a \"$0\" \"$@\"";
    app shop =
        command_start(concat_words(WORDS("bash", "-c", script, name), dotnet_command(8, "Shop")),
                      (child_options){0});
    await_ready(&shop);
    const char *socket = first_file(scratch_path("tmp/dotnet-diagnostic-*"));
    CHECK(socket && rename(socket, "hidden") == 0);

    child *collector = collect_from_runtime(name);
    CHECK(rename("hidden", socket) == 0);
    await_heap_of(collector, &shop);
}

LIVE_TEST(follow, goes_on_in_one_file_across_restarts) {
    const char *name = unique_name("Shop");
    child *collector = collect_waiting_for(name, "--follow");
    app first = app_start((app_options){.alias = name});
    await_heap_of(collector, &first);
    app_exit(&first);

    app second = app_start((app_options){.alias = name, .runtime = 10});
    await_heap_of(collector, &second);
    child_signal(second.process, SIGKILL);

    app third = app_start((app_options){.alias = name, .runtime = 3});
    app_do(&third, "hold 50");
    WAIT_FOR(collector, samples_in("out.csv", HEAP).last > 50e6);
    EXPECT_CLEAN_STOP(collector);
    CHECK(count_of(child_stderr(collector), "attached to") == 3);
    CHECK(count_of(child_stderr(collector), "exited") == 2);
    check_counter_csv(read_file("out.csv"));
}

LIVE_TEST(follow, a_budget_outlasts_a_restart) {
    const char *name = unique_name("Shop");
    app first = app_start((app_options){.alias = name});
    child *watcher =
        CLRWATCH("watch", "-n", name, "--follow", "--dump-when", "heap > 40MB", "--max-dumps", "2",
                 "--cooldown", "0", "--dump-type", "mini", "--format", "jsonl", QUICKLY);
    app_do(&first, "hold 50");
    WAIT_FOR(watcher, json_array_size(events_of(watcher, "captured")) == 1);
    app_exit(&first);

    app second = app_start((app_options){.alias = name});
    WAIT_FOR(watcher, json_array_size(events_of(watcher, "armed")) == 2);
    app_do(&second, "hold 50");
    EXPECT_EXIT(watcher, DONE);
    check_dumps_in(".", 2);
    CHECK(count_files(format("*-%s-*.dmp", second.pid)) == 1);
}
