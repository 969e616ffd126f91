#include "support/live.h"

LIVE_TEST(own_listener, its_loss_of_counters_is_said_before_net6) {
    for (int runtime = 5; runtime <= 6; runtime++) {
        app shop = app_start((app_options){.runtime = runtime});
        child *collector = EXPECT_EXIT(
            CLRWATCH("collect", "-p", shop.pid, "-o", "-", QUICKLY, "--duration", "0.3"), DONE);
        CHECK(said(collector, "EventListener in the app gets no more") == (runtime == 5));
        CHECK(said(collector, "EventListener in the app keeps that pace"));
        app_exit(&shop);
    }
}
