/* Apps that are compiled ahead of time: what works, and the true reason for what does not. */
#include "rules/watching.h"
#include "targets/commands.h"
#include "targets/reach.h"

#define WITH_DUMPS WORDS("DOTNET_DbgEnableMiniDump=1")

/* A copy, under a name of its own. */
static const char *install(const char *name) {
    const char *program = scratch_path(format("apps/%s", unique_name("Aot")));
    copy_tree(dependency(format("apps/%s/%s", name, name)), program);
    return program;
}

static app start(const char *name, const char *const *environment) {
    app native = command_start(WORDS(install(name)), (child_options){.environment = environment});
    await_ready(&native);
    return native;
}

static void add_createdump(void) {
    const char *framework = "shared/Microsoft.NETCore.App";
    copy_tree(first_file(format("%s/%s/10.*/createdump", dependency("runtimes/10"), framework)),
              scratch_path("apps/createdump"));
}

LIVE_TEST(full_native_aot, is_listed_and_collected) {
    app native = start("Native", NULL);
    CHECK(equal(text_member(listed(&native), "name"), unique_name("Aot")));
    check_collects(&native);
    app_exit(&native);
}

LIVE_TEST(full_native_aot, one_without_a_socket_is_found_and_told_how_to_get_one) {
    app silent = start("NativeSilent", NULL);
    CHECK(equal(text_member(listed(&silent), "name"), unique_name("Aot")));
    child *run = CLRWATCH("collect", "-n", unique_name("Aot"), "-o", "-");
    EXPECT_EXIT_SAYING(run, UNREACHABLE, "NativeAOT app with no diagnostics socket");
    CHECK(said(run, "EventSourceSupport=true"));

    run = CLRWATCH("collect", "-p", silent.pid, "-o", "-", QUICKLY, "--counters", "clrwatch[rss]");
    await_samples(run, run->stdout_path, RSS, 1);
    EXPECT_CLEAN_STOP(run);
    CHECK(!said(run, "not a .NET process"));
}

LIVE_TEST(full_native_aot, what_it_cannot_do_is_refused_with_the_reason) {
    app native = start("Native", NULL);
    child *heap = CLRWATCH("heap", "-p", native.pid);
    EXPECT_EXIT_SAYING(heap, NO_CAPTURE, "NativeAOT app names no types");
    CHECK(!said(heap, "take it again|taking a snapshot"));
    EXPECT_EXIT_SAYING(CLRWATCH("trace", "-p", native.pid), NO_CAPTURE,
                       "NativeAOT app gives no samples");
    EXPECT_EXIT_SAYING(CLRWATCH("trace", "-p", native.pid, "--profile", "alloc"), NO_CAPTURE,
                       "NativeAOT app names neither");
    EXPECT_EXIT_SAYING(CLRWATCH("perfmap", "-p", native.pid), FAILED,
                       "NativeAOT app has no jitted code");
    CHECK(count_files("*") == 0);
    app_exit(&native);
}

LIVE_TEST(full_native_aot, a_rule_skips_what_it_cannot_do) {
    app native = start("Native", NULL);
    const char *const *options = WORDS("--heap-when", "--trace-when", "--dump-when");
    for (size_t i = 0; options[i]; i++) {
        child *watcher = WATCH(native, options[i], "rss > 1MB");
        json_t *skipped = await_event(watcher, "skipped", 0);
        CHECK(contains(json_dumps(skipped, 0), "NativeAOT"));
        child_signal(watcher, SIGTERM);
        EXPECT_EXIT(watcher, NO_CAPTURE);
    }
    app_exit(&native);
}

LIVE_TEST(full_native_aot, a_dump_needs_the_variable) {
    app native = start("Native", NULL);
    add_createdump();
    EXPECT_EXIT_SAYING(CLRWATCH("dump", "-p", native.pid), NO_CAPTURE,
                       "started without DOTNET_DbgEnableMiniDump=1; nor could .*NativeAOT");
    app_exit(&native);
}

LIVE_TEST(full_native_aot, is_dumped_in_full_once_it_has_createdump) {
    app native = start("Native", WITH_DUMPS);
    EXPECT_EXIT_SAYING(CLRWATCH("dump", "-p", native.pid), NO_CAPTURE,
                       "dump: it cannot run .*/apps/createdump");
    add_createdump();
    EXPECT_EXIT_SAYING(CLRWATCH("dump", "-p", native.pid, "--type", "mini"), NO_CAPTURE,
                       "NativeAOT app can write only full dumps");
    check_dumps_here(&native, "full");
    app_exit(&native);
}

LIVE_TEST(full_native_aot, is_launched_and_traced) {
    app run =
        launch(WORDS("trace", "--profile", "gc", "--duration", "2s"), WORDS(install("Native")));
    await_ready(&run);
    send_line(&run, "collect");
    CHECK(contains(child_stdout(EXPECT_EXIT(run.process, DONE)), "induced"));
}

LIVE_TEST(full_native_aot, is_traced_through_a_port_that_does_not_hold_it) {
    const char *port = scratch_path("tmp/port");
    app native = start("Native", WORDS(format("DOTNET_DiagnosticPorts=%s,nosuspend", port)));
    EXPECT_EXIT(CLRWATCH("trace", "--diagnostic-port", port, "--profile", "gc", "--duration", "1s"),
                DONE);
    app_exit(&native);
}

LIVE_TEST(full_native_aot, one_that_a_port_holds_has_not_started) {
    app native = command_start(
        WORDS(install("Native")),
        (child_options){.environment =
                            WORDS(format("DOTNET_DiagnosticPorts=%s", scratch_path("tmp/port")))});
    WAIT_FOR(native.process, count_files(scratch_path("tmp/dotnet-diagnostic-*")) == 1);
    EXPECT_EXIT_SAYING(CLRWATCH("trace", "-p", native.pid, "--profile", "gc"), NO_CAPTURE,
                       "has not started");
}

LIVE_TEST(full_native_aot, its_dump_is_refused_by_name) {
    add_createdump();
    app native = start("Native", WITH_DUMPS);
    EXPECT_EXIT_SAYING(CLRWATCH("heap", dump_process(native.pid, "full")), FAILED, "NativeAOT");
}
