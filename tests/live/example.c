#include "support/live.h"

#include <unistd.h>

static void check_commands(int runtime) {
    app shop = app_start((app_options){.runtime = runtime});
    app_do(&shop, "hold 50");
    app_do(&shop, "spike 50 0");
    double held = app_number(&shop, "heap");
    CHECK_MSG(held > 50e6 && held < 55e6, "the heap is %.0f", held);

    app_do(&shop, "release");
    app_do(&shop, "collect");
    CHECK(app_number(&shop, "heap") < 5e6);
    CHECK(contains(app_ask(&shop, "hold much"), "error"));
    app_exit(&shop);
}

LIVE_TEST(example, obeys_commands_on_dotnet_3_1) {
    check_commands(3);
}

LIVE_TEST(example, obeys_commands_on_dotnet_10) {
    check_commands(10);
}

LIVE_TEST(full_example, obeys_commands_on_dotnet_11) {
    check_commands(11);
}

LIVE_TEST(example, keeps_leaking_after_its_input_ends) {
    app shop = app_start((app_options){.arguments = WORDS("native-leak")});
    close(shop.command_fd);
    double at_start = app_resident_bytes(&shop);
    WAIT_FOR(shop.process, app_resident_bytes(&shop) > at_start + 20e6);
}
