/* The thread pool's levels, which .NET 9 and 10 publish as counters. */
#include "rules/watching.h"

/* Neither level moves, so the rate of each is 0. */
static void check_levels(int runtime) {
    app gauges = app_start((app_options){.name = "Gauges", .runtime = runtime});
    app_do(&gauges, "clog 1000");
    child *gate =
        WATCH(gauges, "--fail-when", "System.Runtime[dotnet.thread_pool.queue.length] > 500");
    double queued = number_member(await_event(gate, "armed", 0), "value");
    CHECK_MSG(queued > 500 && queued <= 1000, "the rule sees %g", queued);
    EXPECT_EXIT(gate, GATE_FIRED);

    gate = WATCH(gauges, "--fail-when", "System.Runtime[dotnet.thread_pool.thread.count] > 0");
    CHECK(number_member(await_event(gate, "armed", 0), "value") >= 1);
    EXPECT_EXIT(gate, GATE_FIRED);
}

LIVE_TEST(full_rule_thread_pool, a_rule_tests_the_level_on_dotnet_9) {
    check_levels(9);
}

LIVE_TEST(rule_thread_pool, a_rule_tests_the_level_on_dotnet_10) {
    check_levels(10);
}

LIVE_TEST(full_rule_thread_pool, a_rule_tests_the_level_on_dotnet_11) {
    check_levels(11);
}
