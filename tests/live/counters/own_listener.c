#include "support/live.h"

static void check_note(int runtime, bool loses_counters) {
    app shop = app_start((app_options){.runtime = runtime});
    child *collector = EXPECT_EXIT(
        CLRWATCH("collect", "-p", shop.pid, "-o", "-", QUICKLY, "--duration", "0.3"), DONE);
    CHECK(said(collector, "EventListener in the app gets no more") == loses_counters);
    CHECK(said(collector, "EventListener in the app keeps that pace"));
    app_exit(&shop);
}

LIVE_TEST(own_listener, its_loss_of_counters_is_said_before_net6) {
    check_note(3, true);
    check_note(6, false);
}

LIVE_TEST(full_own_listener, its_loss_of_counters_is_said_on_net5) {
    check_note(5, true);
}
