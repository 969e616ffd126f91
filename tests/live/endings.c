#include "support/live.h"

// An interval holds one beat and this many gauges: more than a stdio buffer's worth of rows.
enum {
    GAUGES = 200
};

static void check_csv_after(int signal_number, int exit_code) {
    app beacon = app_start((app_options){.name = "Beacon"});
    app_do(&beacon, format("gauges %d", GAUGES));
    child *collector = CLRWATCH("collect", "-p", beacon.pid, "--counters", "Test-Beacon", QUICKLY);
    size_t beats = await_samples(collector, "counter.csv", BEAT, 3).count;

    child_signal(collector, signal_number);
    EXPECT_EXIT(collector, exit_code);
    check_counter_csv(read_file("counter.csv"));
    CHECK(samples_in("counter.csv", BEAT).count >= beats);
    CHECK(count_of(read_file("counter.csv"), ",Gauge ") >= (beats - 1) * GAUGES);
    app_exit(&beacon);
}

LIVE_TEST(endings, sigint_leaves_whole_rows) {
    check_csv_after(SIGINT, DONE);
}

LIVE_TEST(endings, sigterm_leaves_whole_rows) {
    check_csv_after(SIGTERM, DONE);
}

LIVE_TEST(endings, sigkill_leaves_whole_rows) {
    check_csv_after(SIGKILL, -SIGKILL);
}

// With the target frozen no later row can push out one that was held back in a buffer.
LIVE_TEST(endings, rows_reach_the_file_without_waiting_for_more) {
    app beacon = app_start((app_options){.name = "Beacon"});
    child *collector =
        CLRWATCH("collect", "-p", beacon.pid, "--counters", "Test-Beacon[beat]", QUICKLY);
    await_beats(&beacon, 8);
    app_freeze(&beacon);

    // The runtime had not yet sent its latest beats.
    WAIT_FOR(collector, samples_in("counter.csv", BEAT).count >= 1);
    child_signal(collector, SIGKILL);
    EXPECT_EXIT(collector, -SIGKILL);
    check_counter_csv(read_file("counter.csv"));
}

LIVE_TEST(endings, a_signal_ends_it_while_the_target_is_frozen) {
    app shop = app_start((app_options){0});
    child *collector = CLRWATCH("collect", "-p", shop.pid, QUICKLY);
    await_samples(collector, "counter.csv", HEAP, 1);
    app_freeze(&shop);
    EXPECT_CLEAN_STOP(collector);
    check_counter_csv(read_file("counter.csv"));

    child_signal(shop.process, SIGCONT);
    app_exit(&shop);
}

// A killed runtime closes its stream without the end tag.
LIVE_TEST(endings, a_killed_target_is_a_clean_end) {
    app shop = app_start((app_options){0});
    child *collector = CLRWATCH("collect", "-p", shop.pid, QUICKLY);
    await_samples(collector, "counter.csv", HEAP, 1);
    child_signal(shop.process, SIGKILL);
    EXPECT_EXIT_SAYING(collector, DONE, "exited");
    check_counter_csv(read_file("counter.csv"));
}

LIVE_TEST(endings, a_signal_during_a_dump_leaves_no_partial_file) {
    app shop = app_start((app_options){0});
    app_do(&shop, "hold 200");
    child *dumper = CLRWATCH("dump", "-p", shop.pid);
    WAIT_FOR(dumper, contains(child_stdout(shop.process), "Gathering state"));
    // On a fast machine the dump may be done already; not yet reaped, the pid is still ours.
    if (!dumper->reaped)
        CHECK(kill(dumper->pid, SIGINT) == 0);

    EXPECT_EXIT(dumper, DONE);
    app_exit(&shop);
    check_dumps_in(".", 1);
}
