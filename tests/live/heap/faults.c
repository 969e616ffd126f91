/* What goes wrong is said, and the target comes to no harm. */
#include "heap/hoard.h"
#include "rules/mounts.h"

#include <fcntl.h>
#include <unistd.h>

static void check_lost_events(int runtime) {
    app hoard = hoard_start(runtime, WORDS("plant", "bulk 400000"));
    json_t *report = incomplete_report(
        RUN_HEAP("-p", hoard.pid, "--buffer-size", "1MB", "--format", "json"), "lost");
    CHECK(number_member(report, "objects") < 400000);

    child *saver = RUN_HEAP("-p", hoard.pid, "--buffer-size", "1MB", "-o", "lossy.nettrace");
    CHECK(matches(child_stdout(EXPECT_EXIT(saver, NO_CAPTURE)), "[Ii]ncomplete|INCOMPLETE"));
    incomplete_report(RUN_HEAP("lossy.nettrace", "--format", "json"), "lost");

    save_snapshot(&hoard, "whole.nettrace");
    check_planted(HEAP_JSON("whole.nettrace"));
    // Against an undercount, everything would seem to have grown.
    incomplete_report(RUN_HEAP("whole.nettrace", "--diff", "lossy.nettrace", "--format", "json"),
                      "lost");
    app_exit(&hoard);
}

ON(heap_faults, lost_events, 8)
ON(full_heap_faults, lost_events, 6)
ON(full_heap_faults, lost_events, 10)
ON(full_heap_faults, lost_events, 11)

LIVE_TEST(heap_faults, a_file_that_is_cut_anywhere_is_incomplete) {
    off_t size = file_status(STORED_SNAPSHOT).st_size;
    const off_t cuts[] = {size - 1, size * 9 / 10, size / 2, size / 5};
    copy_tree(STORED_SNAPSHOT, scratch_path("work/cut.nettrace"));
    for (size_t i = 0; i < sizeof cuts / sizeof *cuts; i++) {
        CHECK(truncate("cut.nettrace", cuts[i]) == 0);
        incomplete_report(RUN_HEAP("cut.nettrace", "--format", "json"), "incomplete");
    }
}

LIVE_TEST(heap_faults, a_diff_against_a_cut_file_blames_that_file) {
    copy_tree(STORED_SNAPSHOT, scratch_path("work/cut.nettrace"));
    CHECK(truncate("cut.nettrace", file_status(STORED_SNAPSHOT).st_size / 2) == 0);
    app hoard = hoard_start(0, WORDS("plant"));
    child *run = RUN_HEAP("-p", hoard.pid, "--diff", "cut.nettrace");
    EXPECT_EXIT_SAYING(run, NO_CAPTURE, "the older snapshot is incomplete");
    CHECK(said(run, "since cut.nettrace") && !said(run, "take it again|take another"));
}

LIVE_TEST(heap_faults, a_foreign_file_is_refused) {
    write_file("empty.nettrace", "");
    write_file("notes.nettrace", "These are notes, and no snapshot of any heap at all.\n");
    const char *const *files = WORDS("empty.nettrace", "notes.nettrace", "missing.nettrace",
                                     (CLRWATCH_SOURCE_DIR "/tests/formats/1/run.clrw"));
    for (size_t i = 0; files[i]; i++) {
        EXPECT_EXIT_SAYING(RUN_HEAP(files[i], "-o", "out.json"), FAILED, files[i]);
        EXPECT_EXIT_SAYING(RUN_HEAP(STORED_SNAPSHOT, "--diff", files[i]), FAILED, files[i]);
    }
    CHECK(count_files("*") == 2);
}

LIVE_TEST(heap_faults, a_run_that_cannot_succeed_forces_no_gc) {
    app hoard = hoard_start(0, WORDS("plant"));
    double collections = app_number(&hoard, "gen2");
    write_file("taken.nettrace", "mine");
    write_file("taken.json", "mine");
    EXPECT_EXIT_SAYING(RUN_HEAP("-p", hoard.pid, "-o", "taken.nettrace"), FAILED, "--overwrite");
    EXPECT_EXIT_SAYING(RUN_HEAP("-p", hoard.pid, "-o", "taken.json"), FAILED, "--overwrite");
    EXPECT_EXIT_SAYING(RUN_HEAP("-p", hoard.pid, "--diff", "missing.nettrace"), FAILED, "missing");
    CHECK(child_wait(RUN_HEAP("-p", hoard.pid, "-o", "taken.json/heap.nettrace")) != DONE);
    CHECK(child_wait(RUN_HEAP("-p", hoard.pid, "-o", "taken.json/heap.json")) != DONE);
    CHECK(app_number(&hoard, "gen2") == collections);
    CHECK(equal(read_file("taken.nettrace"), "mine") && equal(read_file("taken.json"), "mine"));

    EXPECT_EXIT(RUN_HEAP("-p", hoard.pid, "-o", "taken.nettrace", "--overwrite"), DONE);
    check_planted(HEAP_JSON("taken.nettrace"));
    CHECK(app_number(&hoard, "gen2") > collections);
}

LIVE_TEST(heap_faults, a_stopped_target_is_sent_no_request) {
    app hoard = hoard_start(0, WORDS("plant"));
    double collections = app_number(&hoard, "gen2");
    app_freeze(&hoard);
    EXPECT_EXIT_SAYING(RUN_HEAP("-p", hoard.pid, "-o", "heap.nettrace"), UNREACHABLE, "is stopped");
    CHECK(count_files("*") == 0);
    child_signal(hoard.process, SIGCONT);
    CHECK(app_number(&hoard, "gen2") == collections);
    app_exit(&hoard);
}

LIVE_TEST(heap_faults, a_target_near_its_memory_limit_is_spared) {
    pretend_cgroup(1e9, 0.99e9);
    app hoard = hoard_start(0, WORDS("bulk 400000"));
    double collections = app_number(&hoard, "gen2");
    child *refused = RUN_HEAP("-p", hoard.pid, "-o", "heap.nettrace");
    EXPECT_EXIT_SAYING(refused, NO_CAPTURE, "--no-safety-checks");
    CHECK(count_files("*") == 0 && app_number(&hoard, "gen2") == collections);
    CHECK(count_named(HEAP_JSON("-p", hoard.pid, "--no-safety-checks"), "Item") == 200000);
}

static bool draft_has_begun(void) {
    const char *draft = first_file(".clrwatch-*/[!.]*");
    struct stat status;
    return draft && stat(draft, &status) == 0 && status.st_size > 0;
}

/* Holds clrwatch still with most of the walk unread, so that what comes next is no race. */
static child *pause_half_way(const app *hoard) {
    child *run = RUN_HEAP("-p", hoard->pid, "-o", "heap.nettrace");
    WAIT_FOR(run, draft_has_begun());
    child_signal(run, SIGSTOP);
    WAIT_FOR(run, process_state(run->pid) == 'T');
    CHECK(!exists("heap.nettrace"));
    return run;
}

static void check_interrupt(int runtime) {
    app hoard = hoard_start(runtime, WORDS("bulk 2000000"));
    child *run = pause_half_way(&hoard);
    child_signal(run, SIGINT);
    child_signal(run, SIGCONT);
    EXPECT_EXIT(run, NO_CAPTURE);
    CHECK(count_files("*") == 0);
    CHECK(count_named(HEAP_JSON("-p", hoard.pid), "Item") == 1e6);
    app_exit(&hoard);
}

// The heap grows after we have sized the buffer, while the runtime is kept from hearing of the
// walk.
LIVE_TEST(heap_faults, a_walk_that_overflows_our_buffer_is_taken_again) {
    app hoard = hoard_start(10, WORDS("plant"));
    child *run = CLRWATCH("watch", "-p", hoard.pid, "--heap-when", "threads > 0 for 1s", QUICKLY);
    WAIT_FOR(run, said(run, "attached"));
    int idle = app_hold_socket(&hoard);
    WAIT_FOR(run, count_files(".clrwatch-*/*") > 0 && said(run, "fired"));
    app_do(&hoard, "bulk 3000000");
    close(idle);
    EXPECT_EXIT_SAYING(run, DONE, "walked again with a larger one");
    check_planted(HEAP_JSON(first_file("*.heap.nettrace")));
    CHECK(count_files("*.heap.nettrace") == 1 && count_files(".clrwatch-*") == 0);
    app_exit(&hoard);
}

LIVE_TEST(full_heap_faults, an_interrupt_during_the_analysis_leaves_no_file) {
    app hoard = hoard_start(0, WORDS("bulk 10000000"));
    child *run = RUN_HEAP("-p", hoard.pid, "-o", "heap.nettrace");
    const char *open_files = format("/proc/%s/fd/*", hoard.pid);
    WAIT_FOR(run, draft_has_begun());
    size_t with_session = count_files(open_files);
    WAIT_FOR(run, count_files(open_files) < with_session);
    child_signal(run, SIGINT);
    EXPECT_EXIT_SAYING(run, NO_CAPTURE, "interrupted");
    CHECK(!exists("heap.nettrace"));
}

LIVE_TEST(heap_faults, a_second_signal_names_the_hidden_folder) {
    app hoard = hoard_start(0, WORDS("bulk 2000000"));
    child *run = pause_half_way(&hoard);
    // Another client's idle connection keeps the runtime from answering, so the first signal waits.
    int idle = app_hold_socket(&hoard);
    child_signal(run, SIGINT);
    child_signal(run, SIGCONT);
    WAIT_UNTIL(!child_running(run) || kill(run->pid, SIGINT) != 0);
    close(idle);
    EXPECT_EXIT_SAYING(run, NO_CAPTURE, "part of the snapshot stays in a hidden .clrwatch-");
    CHECK(count_files(".clrwatch-*") == 1);
    app_exit(&hoard);
}

ON(heap_faults, interrupt, 8)
ON(full_heap_faults, interrupt, 3)
ON(full_heap_faults, interrupt, 6)
ON(full_heap_faults, interrupt, 10)
ON(full_heap_faults, interrupt, 11)

LIVE_TEST(heap_faults, a_target_that_dies_half_way_gives_no_quiet_undercount) {
    app hoard = hoard_start(0, WORDS("bulk 2000000"));
    child *run = pause_half_way(&hoard);
    child_signal(hoard.process, SIGKILL);
    child_wait(hoard.process);
    child_signal(run, SIGCONT);
    EXPECT_EXIT(run, NO_CAPTURE);
    CHECK(count_files(".clrwatch-*") == 0);
}
