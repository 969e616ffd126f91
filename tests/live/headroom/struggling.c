#include "headroom/cramped.h"

#include <unistd.h>

LIVE_TEST(struggling, the_kernels_vitals_start_while_a_busy_runtime_is_awaited) {
    app target = cramped_start(10, NULL);
    app_do(&target, "storm");
    int idle = app_hold_socket(&target);
    child *run = CLRWATCH("collect", "-p", target.pid, BY_RUNTIME, QUICKLY, "-o", "out.csv");
    await_samples(run, "out.csv", RSS, 2);
    CHECK(said(run, "too busy to answer"));
    CHECK(samples_in("out.csv", HEAP).count == 0);
    close(idle);
    app_do(&target, "calm");
    await_samples(run, "out.csv", HEAP, 2);
    EXPECT_CLEAN_STOP(run);
}

LIVE_TEST(struggling, a_dump_waits_for_a_busy_runtime) {
    app target = cramped_start(10, NULL);
    app_do(&target, "storm");
    int idle = app_hold_socket(&target);
    child *run = CLRWATCH("dump", "-p", target.pid, "--type", "mini");
    WAIT_FOR(run, said(run, "too busy to answer"));
    close(idle);
    EXPECT_EXIT(run, DONE);
    check_dumps_in(".", 1);
}

LIVE_TEST(struggling, the_pause_that_threads_cost_is_said_before_a_dump) {
    app target = cramped_start(10, NULL);
    app_do(&target, "threads 150");
    EXPECT_EXIT_SAYING(CLRWATCH("dump", "-p", target.pid, "--type", "mini"), DONE,
                       "for about 3 s .1[56][0-9] threads.*liveness probe");
}
