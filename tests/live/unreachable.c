#include "support/live.h"

static const char *const CAUSES[] = {"no process", "not a .NET process",
                                     "belongs to", "diagnostics are switched off",
                                     "stale",      "is stopped"};

static child *start_as_ourselves(const char *const *arguments) {
    return clrwatch_start(arguments, (child_options){0});
}

// Every command must give this cause and no other, and must leave the files it was given alone.
static void check_unreachable(pid_t target, const char *cause, const char *source,
                              child *(*start)(const char *const *)) {
    write_file("old.csv", "precious");
    write_file("old.dmp", "precious");
    // Writable by anyone, so that permissions are not what spares them.
    CHECK(chmod(".", 0777) == 0 && chmod("old.csv", 0666) == 0 && chmod("old.dmp", 0666) == 0);

    const char *pid = format("%d", target);
    const char *const *commands[] = {
        WORDS("collect", "-p", pid, "-o", "old.csv"),
        WORDS("collect", "-p", pid, "-o", "new.csv"),
        WORDS("monitor", "-p", pid),
        WORDS("watch", "-p", pid, "--dump-when", "heap > 1B"),
        WORDS("dump", "-p", pid, "-o", "old.dmp", "--overwrite"),
    };
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        child *run = EXPECT_EXIT_SAYING(start(concat_words(commands[i], WORDS("--source", source))),
                                        UNREACHABLE, cause);
        for (size_t j = 0; j < sizeof CAUSES / sizeof *CAUSES; j++)
            CHECK_MSG(said(run, CAUSES[j]) == equal(CAUSES[j], cause), "also said '%s'", CAUSES[j]);
        CHECK(count_of(child_stderr(run), "\n") <= 2);
        CHECK(equal(child_stdout(run), ""));
    }

    CHECK(equal(read_file("old.csv"), "precious"));
    CHECK(equal(read_file("old.dmp"), "precious"));
    CHECK(count_files("*") == 2);
}

LIVE_TEST(unreachable, no_such_pid) {
    // Linux hands out only pids below this.
    enum {
        PID_MAX_LIMIT = 4194304
    };
    check_unreachable(PID_MAX_LIMIT, "no process", "auto", start_as_ourselves);
}

LIVE_TEST(unreachable, not_dotnet) {
    child *sleeper = child_start(WORDS("sleep", "600"), (child_options){0});
    WAIT_FOR(sleeper, equal(read_file(format("/proc/%d/comm", sleeper->pid)), "sleep\n"));
    check_unreachable(sleeper->pid, "not a .NET process", "auto", start_as_ourselves);
}

LIVE_TEST(unreachable, another_users_process) {
    app shop = app_start((app_options){0});
    check_unreachable(shop.process->pid, "belongs to", "auto", clrwatch_start_unprivileged);
}

LIVE_TEST(unreachable, diagnostics_switched_off) {
    app shop = app_start((app_options){.environment = WORDS("DOTNET_EnableDiagnostics=0")});
    check_unreachable(shop.process->pid, "diagnostics are switched off", "runtime",
                      start_as_ourselves);
}

LIVE_TEST(unreachable, diagnostics_switched_off_the_old_way) {
    app shop =
        app_start((app_options){.runtime = 3, .environment = WORDS("COMPlus_EnableDiagnostics=0")});
    check_unreachable(shop.process->pid, "diagnostics are switched off", "auto",
                      start_as_ourselves);
}

LIVE_TEST(unreachable, stale_socket) {
    app shop = app_start((app_options){0});
    child_signal(shop.process, SIGKILL);
    child_wait(shop.process);
    CHECK(count_files(scratch_path("tmp/dotnet-diagnostic-*")) == 1);
    check_unreachable(shop.process->pid, "stale", "auto", start_as_ourselves);
}

LIVE_TEST(unreachable, stopped_target) {
    app shop = app_start((app_options){0});
    app_freeze(&shop);
    check_unreachable(shop.process->pid, "is stopped", "runtime", start_as_ourselves);
    child_signal(shop.process, SIGCONT);
    app_exit(&shop);
}
