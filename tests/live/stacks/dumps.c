#include "stacks/stuck.h"

#include <unistd.h>

static json_t *lock_held_by(const json_t *report, const char *owner) {
    const json_t *locks = json_object_get(report, "locks");
    for (size_t i = 0; i < json_array_size(locks); i++)
        if (json_number_value(json_object_get(json_array_get(locks, i), "owner")) ==
            thread_named(report, owner))
            return json_array_get(locks, i);
    FAIL("thread %s holds no lock", owner);
}

static void check_lock(const json_t *report, const char *owner, const char *type, double waiters) {
    const json_t *lock = lock_held_by(report, owner);
    CHECK_MSG(equal(text_member(lock, "type"), type) &&
                  number_member(lock, "waiter_count") == waiters,
              "thread %s holds another lock than a %s with %.0f waiters", owner, type, waiters);
}

static void check_deadlock(const json_t *report, size_t place, const char *one, const char *other) {
    const json_t *cycle =
        json_object_get(json_array_get(json_object_get(report, "deadlocks"), place), "threads");
    CHECK(json_array_size(cycle) == 2);
    CHECK(json_number_value(json_array_get(cycle, 0)) == thread_named(report, one));
    CHECK(json_number_value(json_array_get(cycle, 1)) == thread_named(report, other));
}

static void check_locks(const json_t *report, bool has_lock_objects) {
    check_lock(report, "cashier", "Stuck.Till", 5);
    CHECK(json_array_size(json_object_get(lock_held_by(report, "cashier"), "waiters")) == 5);
    check_lock(report, "loner", "Stuck.Diary", 0);
    check_lock(report, "writer", "System.Threading.ReaderWriterLockSlim", 1);
    check_lock(report, "debit", "Stuck.Account", 1);
    check_deadlock(report, 0, "debit", "credit");
    if (has_lock_objects) {
        check_lock(report, "left", "System.Threading.Lock", 1);
        check_deadlock(report, 1, "left", "right");
    }
    CHECK(json_array_size(json_object_get(report, "deadlocks")) == (has_lock_objects ? 2 : 1));
    // The main thread holds the console's. Monitor.Wait has let its lock go.
    CHECK(json_array_size(json_object_get(report, "locks")) == (has_lock_objects ? 8 : 6));
    CHECK(json_array_get(json_object_get(report, "groups"), 0) ==
          group_of_thread(report, thread_named(report, "customer 4")));
}

static void check_exceptions(const json_t *report) {
    const json_t *outer =
        item_with_frames(report, "exceptions", "Stuck.Failures.Load Stuck.Failures.Handle ");
    const json_t *inner =
        item_with_frames(report, "exceptions", "Stuck.Failures.Read Stuck.Failures.Load ");
    CHECK(equal(text_member(outer, "type"), "System.InvalidOperationException"));
    CHECK(number_member(outer, "thread") == thread_named(report, "failing"));
    CHECK(json_is_true(json_object_get(outer, "current")));
    CHECK(json_is_null(json_object_get(outer, "message")));
    CHECK(equal(text_member(inner, "type"), "System.IO.IOException"));
    CHECK(json_is_true(json_object_get(inner, "inner")));
}

static void check_finalizer_and_async(const json_t *report) {
    const json_t *finalizer = json_object_get(report, "finalizer");
    CHECK(equal(text_member(finalizer, "state"), "blocked"));
    CHECK(equal(text_member(finalizer, "method"), "Stuck.Failures.Connection.Finalize"));
    CHECK(number_member(finalizer, "queued") >= 1000 && number_member(finalizer, "queued") < 1100);
    const json_t *requests = item_with_frames(
        report, "async",
        "Stuck.Requests.ConnectAsync Stuck.Requests.QueryAsync Stuck.Requests.HandleAsync ");
    const json_t *polls =
        item_with_frames(report, "async", "Stuck.Requests.PauseAsync Stuck.Requests.PollAsync ");
    const json_t *feeds = item_with_frames(
        report, "async",
        "Stuck.Requests.TakeAsync Stuck.Requests.FeedAsync Stuck.Requests.ReadAsync ");
    CHECK(number_member(requests, "count") == 40 && number_member(polls, "count") == 3);
    CHECK(number_member(feeds, "count") == 2);
    CHECK(contains(text_member(polls, "awaits"), "DelayPromise"));
    CHECK(json_array_size(json_object_get(report, "async")) == 3);
}

static void check_dumps(int runtime, bool is_server_gc, const char *const *types) {
    app stuck = stuck_start(runtime, is_server_gc,
                            WORDS("waits", "shapes", "crowd", "hold", "deadlock", "writer", "throw",
                                  "finalizer", "async", runtime >= 9 ? "new-deadlock" : NULL));
    for (size_t i = 0; types[i]; i++) {
        const char *dump = dump_process(stuck.pid, types[i]);
        const json_t *report = stacks_report(RUN_STACKS(dump));
        check_locks(report, runtime >= 9);
        check_exceptions(report);
        check_finalizer_and_async(report);
        CHECK(check_against_sos(report, dump) >= 34);
        unlink(dump);
    }
}

LIVE_TEST(stacks, of_a_dump_agree_with_sos_and_with_what_was_planted_on_dotnet_8) {
    check_dumps(8, false, WORDS("heap"));
}

LIVE_TEST(stacks, of_a_dump_agree_with_sos_and_with_what_was_planted_on_dotnet_10) {
    check_dumps(10, true, WORDS("heap"));
}

#define MATRIX_TESTS(runtime)                                                                      \
    LIVE_TEST(full_stacks, of_dumps_of_dotnet_##runtime##_with_the_workstation_gc) {               \
        check_dumps(runtime, false, WORDS("heap", "full"));                                        \
    }                                                                                              \
    LIVE_TEST(full_stacks, of_dumps_of_dotnet_##runtime##_with_the_server_gc) {                    \
        check_dumps(runtime, true, WORDS("heap", "full"));                                         \
    }
MATRIX_TESTS(8)
MATRIX_TESTS(9)
MATRIX_TESTS(10)
MATRIX_TESTS(11)

LIVE_TEST(stacks, text_leads_with_the_deadlock_and_gives_messages_only_when_asked) {
    app stuck = stuck_start(8, false, WORDS("throw", "deadlock", "spin"));
    const char *dump = dump_process(stuck.pid, "heap");
    const char *text = child_stdout(EXPECT_EXIT(CLRWATCH("stacks", dump), DONE));
    CHECK(matches(text, "async calls\n\nDeadlock of 2 threads\n.*\"debit\", in "
                        "Stuck.Locks.Transfer at Locks.cs:[0-9]+$"));
    CHECK(matches(text, "^The finalizer thread, [0-9]+, is idle"));
    CHECK(matches(text, "\"spinner\"\n(  > Stuck.Shapes.Turn.*\n)?  > Stuck.Shapes.Spin"));
    CHECK(!contains(text, "swordfish"));
    EXPECT_EXIT(CLRWATCH("stacks", dump, "--show-values", "-o", "stacks.txt"), DONE);
    CHECK(contains(read_file("stacks.txt"), "Exception: the password is \\x1bswordfish\n"));
}

// Returns what the app and its createdump wrote to stderr.
static const char *crash(int runtime, const char *command, const char *dump) {
    app stuck = app_start((app_options){
        .name = "Stuck",
        .runtime = runtime,
        .environment = WORDS("DOTNET_DbgEnableMiniDump=1",
                             format("DOTNET_DbgMiniDumpName=%s", dump), SMALL_STACKS)});
    CHECK(write(stuck.command_fd, command, strlen(command)) > 0);
    CHECK(child_wait(stuck.process) < 0);
    return child_stderr(stuck.process);
}

// The runtime prints an overflow's stack on a thread of its own, and createdump gives up if that
// thread ends while the others are being stopped.
static const char *stacks_of_crash(int runtime, const char *command) {
    const char *dump = scratch_path(format("work/%d.dmp", runtime));
    for (int crashes = 1; !exists(dump); crashes++) {
        const char *output = crash(runtime, command, dump);
        CHECK(exists(dump) || (contains(output, "Problem suspending thread") && crashes < 10));
    }
    return child_stdout(EXPECT_EXIT(CLRWATCH("stacks", dump), DONE));
}

LIVE_TEST(stacks, of_a_crash_dump_show_the_unhandled_exception) {
    CHECK(matches(stacks_of_crash(10, "crash\n"),
                  "\"crashing\" is throwing or handling System.InvalidOperationException\n"
                  "  > Stuck.Failures.Load at Failures.cs:[0-9]+$"));
}

static void check_overflow(int runtime) {
    const char *text = stacks_of_crash(runtime, "overflow\n");
    CHECK(contains(text, "\"crashing\" last threw System.StackOverflowException\n"));
    CHECK(matches(text, "  > Stuck.Failures.Descend at Failures.cs:[0-9]+ \\(1024 times\\)\n"
                        "    \\(the outer frames are left"));
}

LIVE_TEST(stacks, of_a_stack_overflow_show_the_recursion) {
    check_overflow(8);
}

LIVE_TEST(full_stacks, of_a_stack_overflow_show_the_recursion_on_later_runtimes) {
    for (int runtime = 9; runtime <= 11; runtime++)
        check_overflow(runtime);
}

LIVE_TEST(stacks, of_a_mini_dump_say_what_is_missing) {
    app stuck = stuck_start(8, false, WORDS("crowd"));
    child *run =
        EXPECT_EXIT_SAYING(RUN_STACKS(dump_process(stuck.pid, "mini")), NO_CAPTURE, "locks");
    const json_t *report = json_parse(child_stdout(run));
    const json_t *crowd = item_with_frames(report, "groups", "Stuck.Locks.Pay ");
    CHECK(json_array_size(json_object_get(crowd, "threads")) == 5);
    CHECK(json_is_false(json_object_get(report, "complete")));
    CHECK(json_is_null(json_object_get(json_object_get(report, "finalizer"), "queued")));
}

LIVE_TEST(stacks, of_a_dump_of_dotnet_6_are_refused_by_name) {
    app stuck = stuck_start(6, false, WORDS("hold"));
    EXPECT_EXIT_SAYING(CLRWATCH("stacks", dump_process(stuck.pid, "heap")), FAILED, "is of .NET 6");
}
