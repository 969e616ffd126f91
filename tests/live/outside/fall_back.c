/* With no --source: when one source stands in for the other, and when it must not. */
#include "heap/hoard.h"
#include "rules/mounts.h"
#include "rules/watching.h"
#include "stacks/stuck.h"
#include "support/seccomp.h"
#include "targets/commands.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define AT_ONCE "--dump-when", "rss > 1MB"
#define FROM_MEMORY "using --source memory: "

static app start_without_createdump(void) {
    const char *root = copy_runtime(8);
    CHECK(unlink(first_file(format("%s/shared/*/*/createdump", root))) == 0);
    app hoard = app_start((app_options){.name = "Hoard", .dotnet_root = root});
    app_do(&hoard, "cache 100");
    return hoard;
}

static void leave_descriptors(const app *target, rlim_t spare) {
    struct rlimit limit;
    CHECK(prlimit(target->process->pid, RLIMIT_NOFILE, NULL, &limit) == 0);
    limit.rlim_cur = count_files(format("/proc/%s/fd/*", target->pid)) + spare;
    CHECK(prlimit(target->process->pid, RLIMIT_NOFILE, &limit, NULL) == 0);
}

LIVE_TEST(fall_back, a_dump_needs_no_createdump_unless_it_is_a_small_one) {
    app hoard = start_without_createdump();
    EXPECT_EXIT_SAYING(CLRWATCH("dump", "-p", hoard.pid, "-o", "own"), DONE,
                       FROM_MEMORY ".*createdump is missing");
    CHECK(count_named(HEAP_JSON("own"), "Statement") == 100);
    child *small = EXPECT_EXIT(CLRWATCH("dump", "-p", hoard.pid, "--type", "mini"), NO_CAPTURE);
    child *taken = EXPECT_EXIT(CLRWATCH("dump", "-p", hoard.pid, "-o", "own"), FAILED);
    CHECK(!said(small, "memory") && !said(taken, "memory") && count_files("*") == 1);

    child *watcher = WATCH(hoard, "--baseline", "--dump-when", "rss > 100GB");
    json_t *notes = notes_of(await_event(watcher, "captured", 0));
    CHECK(equal(text_member(notes, "source"), "memory"));
    CHECK(json_is_false(json_object_get(notes, "in_gc")));
    EXPECT_CLEAN_STOP(watcher);

    watcher = WATCH(hoard, "--dump-when", "rss > 100GB");
    WAIT_FOR(watcher, said(watcher, "a dump would use --source memory"));
    EXPECT_CLEAN_STOP(watcher);
    CHECK(!said(watcher, "would be skipped"));
    app_exit(&hoard);
}

LIVE_TEST(fall_back, a_createdump_that_fails_is_made_up_for) {
    app shop = app_start((app_options){.dotnet_root = runtime_with_createdump("exit 1")});
    child *server =
        CLRWATCH("serve", "--listen", "127.0.0.1:0", "-p", shop.pid, "--format", "jsonl", AT_ONCE);
    await_event(server, "captured", 0);
    EXPECT_CLEAN_STOP(server);
    CHECK(said(server, FROM_MEMORY ".*could not write the dump") &&
          !count_events(server, "failed"));
    check_dumps_in(".", 1);
    check_still_answers(&shop);
}

LIVE_TEST(fall_back, a_runtime_out_of_reach_is_not_needed) {
    app hoard = app_start(
        (app_options){.name = "Hoard", .environment = WORDS("DOTNET_EnableDiagnostics=0")});
    app_do(&hoard, "cache 100");
    EXPECT_EXIT_SAYING(CLRWATCH("dump", "-p", hoard.pid), DONE, FROM_MEMORY ".*switched off");
    CHECK(count_named(HEAP_JSON("-p", hoard.pid), "Statement") == 100);
    EXPECT_EXIT_SAYING(RUN_HEAP("-p", hoard.pid, "-o", "heap.nettrace"), UNREACHABLE,
                       "FILE.gcdump");
    child *stacks = EXPECT_EXIT(RUN_STACKS("-p", hoard.pid), DONE);
    CHECK(!said(stacks, "using --source"));
    app_exit(&hoard);
}

LIVE_TEST(fall_back, a_stopped_target_gives_its_heap_and_stays_stopped) {
    app hoard = hoard_start(8, WORDS("cache 100"));
    double collections = app_number(&hoard, "gen2");
    app_freeze(&hoard);
    child *run = RUN_HEAP("-p", hoard.pid, "-o", "heap.gcdump");
    EXPECT_EXIT_SAYING(run, DONE, FROM_MEMORY ".*is stopped");
    CHECK(!said(run, "gen 2 GC") && count_named(HEAP_JSON("heap.gcdump"), "Statement") == 100);
    WAIT_UNTIL(process_state(hoard.process->pid) == 'T');
    child_signal(hoard.process, SIGCONT);
    CHECK(app_number(&hoard, "gen2") == collections);
}

LIVE_TEST(fall_back, a_rules_snapshot_is_a_gcdump_that_is_compared_and_rotated) {
    app hoard = hoard_start(10, WORDS("cache 100"));
    child *watcher = WATCH(hoard, "--baseline", "--heap-when", "rss.anon > 40MB");
    await_event(watcher, "captured", 0);
    leave_descriptors(&hoard, 16);
    app_do(&hoard, "bulk 2000000");
    const char *path = text_member(await_event(watcher, "captured", 1), "path");
    EXPECT_EXIT_SAYING(watcher, DONE, FROM_MEMORY ".*no room for a snapshot");
    CHECK(said(watcher, "different sources") && matches(path, "-1\\.heap\\.gcdump$"));
    json_t *notes = json_parse(read_file(first_file("*-1.heap.json")));
    CHECK(equal(text_member(notes, "source"), "memory"));
    CHECK(equal(text_member(notes, "baseline_source"), "runtime"));
    json_t *growth = json_object_get(notes, "growth");
    CHECK(number_member(json_array_get(json_where(growth, "name", "Item"), 0), "count_delta") ==
          count_named(HEAP_JSON(path), "Item"));
    CHECK(count_files("*") == 6);

    // It fits only once both older ones have gone.
    const char *cap = format("%ldB", (long)file_status(path).st_size + 10000);
    app other = hoard_start(8, WORDS("cache 100"));
    watcher = WATCH(other, "--source", "memory", "--heap-when", "rss > 1MB", "--rotate",
                    "--max-dump-bytes", cap);
    EXPECT_EXIT_SAYING(watcher, DONE, "--rotate deleted");
    CHECK(!exists(path) && count_files("*.heap.gcdump") == 1 && !said(watcher, "gen 2 GC"));
}

LIVE_TEST(fall_back, holes_do_not_count_against_the_cap) {
    app hoard = start_without_createdump();
    child *first = EXPECT_EXIT(WATCH(hoard, AT_ONCE), DONE);
    const char *path = text_member(await_event(first, "captured", 0), "path");
    double stored = (double)file_status(path).st_blocks * 512;
    double holes = (double)file_status(path).st_size - stored;
    CHECK(holes > 4e6);
    const char *cap = format("%.0fB", 2 * stored + holes / 2);
    EXPECT_EXIT(WATCH(hoard, AT_ONCE, "--dump-dir", "two", "--baseline", "--max-dump-bytes", cap),
                DONE);
    check_dumps_in("two", 2);
    child *rotating = WATCH(hoard, "--baseline", "--dump-when", "rss > 100GB", "--rotate",
                            "--max-dump-bytes", cap);
    await_event(rotating, "captured", 0);
    EXPECT_CLEAN_STOP(rotating);
    CHECK(exists(path));
    child *over = EXPECT_EXIT(
        WATCH(hoard, AT_ONCE, "--dump-dir", "three", "--max-dump-bytes", "1MB"), NO_CAPTURE);
    CHECK(contains(text_member(await_event(over, "skipped", 0), "reason"), "--max-dump-bytes"));
}

LIVE_TEST(fall_back, a_rotation_makes_room_on_the_disk_for_a_dump_from_memory) {
    const char *disk = mount_memory_folder("300m");
    app_options unreachable = {.name = "Hoard", .environment = WORDS("DOTNET_EnableDiagnostics=0")};
    EXPECT_EXIT(WATCH(app_start(unreachable), AT_ONCE, "--dump-dir", disk), DONE);
    // That leaves the 64 MB to spare, and half of a dump.
    long stored = file_status(first_file(format("%s/*.dmp", disk))).st_blocks * 512;
    run_tool(WORDS("fallocate", "-l", format("%ld", (300L << 20) - 64000000 - stored * 3 / 2),
                   format("%s/filler", disk)));
    EXPECT_EXIT_SAYING(WATCH(app_start(unreachable), AT_ONCE, "--dump-dir", disk, "--rotate",
                             "--max-dump-bytes", format("%ldB", stored * 3 / 2)),
                       DONE, "--rotate deleted");
}

// libuv would take the stop of our own child for its exit.
LIVE_TEST(fall_back, a_launched_command_is_not_taken_to_have_exited) {
    app run = launch(WORDS("watch", "--format", "jsonl", "--source", "memory", "--dump-when",
                           "rss.anon > 80MB", "--max-dumps", "2"),
                     dotnet_command(8, "Shop"));
    await_ready(&run);
    send_line(&run, "native 80");
    await_event(run.process, "captured", 0);
    send_line(&run, "exit 7");
    EXPECT_EXIT(run.process, 7);
    CHECK(!said(run.process, "would be skipped"));
}

LIVE_TEST(fall_back, what_memory_cannot_give_is_exit_3_when_it_is_named) {
    app old = hoard_start(6, WORDS("cache 1"));
    for (const char *const *command = WORDS("trace", "perfmap", "stacks"); *command; command++) {
        child *run = CLRWATCH(*command, "-p", old.pid, "--source", "memory");
        EXPECT_EXIT_SAYING(run, UNREACHABLE, "leave --source memory out|--source runtime samples");
        CHECK(!said(run, "copying"));
    }
}

#define FILTERED(...) clrwatch_start(WORDS(__VA_ARGS__), forbidding(call, action))

static void check_under_filter(unsigned call, unsigned action) {
    app hoard = hoard_start(8, WORDS("cache 100"));
    const char *note = "using --source runtime: our seccomp filter forbids";
    EXPECT_EXIT_SAYING(FILTERED("stacks", "-p", hoard.pid), DONE, note);
    EXPECT_EXIT_SAYING(FILTERED("inspect", "-p", hoard.pid, "Leaks.SharedDriver"), DONE, note);
    EXPECT_EXIT_SAYING(FILTERED("dump", "-p", hoard.pid, "--source", "memory"), UNREACHABLE,
                       "seccomp");
    EXPECT_EXIT(FILTERED("watch", "-p", hoard.pid, QUICKLY, "--heap-when", "heap > 1B"), DONE);
    CHECK(count_files("*.heap.nettrace") == 1);

    leave_descriptors(&hoard, 8);
    EXPECT_EXIT_SAYING(FILTERED("dump", "-p", hoard.pid), NO_CAPTURE,
                       "no room for a dump.*; nor could --source memory be used: our seccomp");
    child *watcher = FILTERED("watch", "-p", hoard.pid, "--dump-when", "rss > 100GB");
    WAIT_FOR(watcher, said(watcher, "would be skipped.*seccomp"));
    EXPECT_CLEAN_STOP(watcher);
    app_exit(&hoard);
}

LIVE_TEST(fall_back, a_filter_that_kills_for_ptrace_leaves_the_runtime) {
    check_under_filter(SYS_ptrace, SECCOMP_RET_KILL_PROCESS);
}

LIVE_TEST(full_fall_back, a_filter_that_refuses_ptrace_leaves_the_runtime) {
    check_under_filter(SYS_ptrace, SECCOMP_RET_ERRNO | EPERM);
}

LIVE_TEST(full_fall_back, a_filter_that_kills_for_reading_leaves_the_runtime) {
    check_under_filter(SYS_process_vm_readv, SECCOMP_RET_KILL_PROCESS);
}
