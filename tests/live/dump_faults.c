#include "support/live.h"

#include <unistd.h>

static const char *createdump_in(const char *dotnet_root) {
    const char *path = first_file(format("%s/shared/*/*/createdump", dotnet_root));
    CHECK(path);
    return path;
}

// A request sent to a stopped runtime would be queued, and would run when it continues.
LIVE_TEST(dump_faults, a_stopped_target_is_sent_no_request) {
    app shop = app_start((app_options){0});
    app_freeze(&shop);
    EXPECT_EXIT_SAYING(CLRWATCH("dump", "-p", shop.pid, BY_RUNTIME), UNREACHABLE, "is stopped");
    CHECK(count_files("*") == 0);

    // Requests are served in order, so by the end of this one an earlier one would have run.
    child_signal(shop.process, SIGCONT);
    EXPECT_EXIT(CLRWATCH("dump", "-p", shop.pid, "--type", "mini"), DONE);
    CHECK(count_of(child_stdout(shop.process), "Gathering state") == 1);
    check_dumps_in(".", 1);
}

// Asked anyway, .NET 7 and later would delete their socket for good.
LIVE_TEST(dump_faults, a_missing_createdump_is_found_before_it_harms_the_target) {
    const char *root = copy_runtime(8);
    app shop = app_start((app_options){.runtime = 8, .dotnet_root = root});
    CHECK(unlink(createdump_in(root)) == 0);

    EXPECT_EXIT_SAYING(CLRWATCH("dump", "-p", shop.pid, BY_RUNTIME), NO_CAPTURE, "createdump");
    CHECK(count_files("*") == 0);

    child *collector = CLRWATCH("collect", "-p", shop.pid, QUICKLY);
    await_samples(collector, "counter.csv", HEAP, 1);
    EXPECT_CLEAN_STOP(collector);
}

#define THREAD_ENDED                                                                               \
    "echo \"Problem suspending threads: ptrace(ATTACH, $((PPID + 9))) FAILED No such process\" "   \
    ">&2"

// Its first `failures` runs do `failure` and give up. Each run is noted on the target's output.
static app start_with_failing_createdump(int failures, const char *failure) {
    const char *runs = scratch_path("runs");
    const char *root = runtime_with_createdump(
        format("echo createdump runs | tee -a '%s'\n"
               "if [ \"$(wc -l <'%s')\" -le %d ]; then %s; exit 255; fi\nexec \"$0.real\" \"$@\"",
               runs, runs, failures, failure));
    return app_start((app_options){.runtime = 8, .dotnet_root = root});
}

static size_t createdump_runs(const app *target) {
    return count_of(child_stdout(target->process), "createdump runs");
}

LIVE_TEST(dump_faults, a_dump_that_an_ending_thread_spoils_is_asked_for_again) {
    app shop = start_with_failing_createdump(2, THREAD_ENDED);
    EXPECT_EXIT(CLRWATCH("dump", "-p", shop.pid, "--type", "mini"), DONE);
    CHECK(createdump_runs(&shop) >= 3);
    check_dumps_in(".", 1);
}

LIVE_TEST(dump_faults, threads_that_spoil_ten_dumps_leave_it_to_memory) {
    app shop = start_with_failing_createdump(100, THREAD_ENDED);
    EXPECT_EXIT_SAYING(CLRWATCH("dump", "-p", shop.pid), DONE,
                       "source memory: .*Problem suspending threads");
    CHECK(createdump_runs(&shop) == 10);
    check_dumps_in(".", 1);
}

LIVE_TEST(dump_faults, a_spoilt_dump_is_not_asked_for_again_after_a_signal) {
    const char *go = scratch_path("go");
    app shop = start_with_failing_createdump(
        1, format("until [ -e '%s' ]; do sleep 0.1; done; %s", go, THREAD_ENDED));
    child *run = CLRWATCH("dump", "-p", shop.pid, "--type", "mini");
    WAIT_FOR(run, createdump_runs(&shop) == 1);
    child_signal(run, SIGINT);
    WAIT_FOR(run, said(run, "cannot be cancelled"));
    write_file(go, "");
    EXPECT_EXIT_SAYING(run, NO_CAPTURE, "Problem suspending threads");
    CHECK(createdump_runs(&shop) == 1);
    CHECK(count_files("*") == 0);
}

// The real createdump runs, then its file is cut short, as if it had been killed.
LIVE_TEST(dump_faults, a_dump_cut_short_is_discarded_although_the_runtime_says_ok) {
    const char *root = runtime_with_createdump("\"$0.real\" \"$@\" || exit\n"
                                               "while [ \"$1\" != --name ]; do shift; done\n"
                                               "truncate --size -8192 \"$2\" && echo cut short");
    app shop = app_start((app_options){.runtime = 8, .dotnet_root = root});
    write_file("shop.dmp", "precious");

    child *run =
        CLRWATCH("dump", "-p", shop.pid, "--type", "mini", "-o", "shop.dmp", "--overwrite");
    child_wait(run);
    if (!contains(child_stdout(shop.process), "cut short") && geteuid() != 0)
        skip("needs root, where only the target's own child may trace it");
    EXPECT_EXIT(run, NO_CAPTURE);
    CHECK(contains(child_stdout(shop.process), "cut short"));
    CHECK(equal(child_stdout(run), ""));
    CHECK(equal(read_file("shop.dmp"), "precious"));
    CHECK(count_files("*") == 1);
    app_exit(&shop);
}
