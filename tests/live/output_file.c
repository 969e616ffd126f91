#include "support/live.h"

#include <unistd.h>

#define KERNEL_ONLY "--counters", "clrwatch[rss]", QUICKLY

LIVE_TEST(output_file, one_that_another_run_is_writing_is_refused) {
    app shop = app_start((app_options){0});
    child *first = CLRWATCH("collect", "-p", shop.pid, KERNEL_ONLY);
    await_samples(first, "counter.csv", RSS, 2);
    EXPECT_EXIT_SAYING(CLRWATCH("collect", "-p", shop.pid, KERNEL_ONLY), FAILED, "another run");
    EXPECT_CLEAN_STOP(first);
    check_counter_csv(read_file("counter.csv"));
}

LIVE_TEST(output_file, one_emptied_by_log_rotation_gets_no_hole) {
    app shop = app_start((app_options){0});
    child *collector = CLRWATCH("collect", "-p", shop.pid, KERNEL_ONLY);
    await_samples(collector, "counter.csv", RSS, 2);
    CHECK(truncate("counter.csv", 0) == 0);
    WAIT_FOR(collector, file_status("counter.csv").st_size > 0);
    EXPECT_CLEAN_STOP(collector);
    CHECK(read_file("counter.csv")[0] == '2');
}

LIVE_TEST(output_file, a_descriptors_path_gets_no_extension) {
    app shop = app_start((app_options){0});
    child *collector = CLRWATCH("collect", "-p", shop.pid, "-o", "/proc/self/fd/1", KERNEL_ONLY);
    await_samples(collector, collector->stdout_path, RSS, 1);
    EXPECT_CLEAN_STOP(collector);
}

LIVE_TEST(output_file, a_run_too_short_for_any_counter_says_so) {
    app shop = app_start((app_options){0});
    EXPECT_EXIT_SAYING(
        CLRWATCH("collect", "-p", shop.pid, "--duration", "0.2", "--refresh-interval", "60"), DONE,
        "shorter than");
}

LIVE_TEST(output_file, rows_from_before_the_attach_survive_a_stop) {
    app shop = app_start((app_options){0});
    for (int round = 0; round < 5; round++) {
        child *collector = CLRWATCH("collect", "-p", shop.pid);
        while (!contains(read_file("counter.csv"), "rss (B)"))
            CHECK(child_running(collector));
        EXPECT_CLEAN_STOP(collector);
        CHECK(unlink("counter.csv") == 0);
    }
}
