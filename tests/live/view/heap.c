#include "support/live.h"

static void take_snapshot(void) {
    tmux_press("s");
    WAIT_UNTIL(on_screen("Snapshot \\(y/n\\)\\? It forces a gen 2 GC"));
    tmux_press("y");
}

LIVE_TEST(view_heap, a_second_snapshot_shows_what_grew_and_enter_what_holds_it) {
    app shop = app_start((app_options){0});
    app_do(&shop, "hold 5");
    tmux_start_clrwatch(100, 30, WORDS("monitor", "-p", shop.pid, QUICKLY));
    WAIT_UNTIL(on_screen("Running"));
    take_snapshot();
    WAIT_UNTIL(on_screen(" 5,000  Order$") && on_screen("Running"));
    app_do(&shop, "hold 7");
    take_snapshot();
    WAIT_UNTIL(on_screen("\\+7,000 .* 12,000  Order$"));
    tmux_press("Enter");
    WAIT_UNTIL(on_screen("What holds byte\\[\\]") &&
               on_screen("static field Orders\n +-> List<Order>"));
    tmux_press("q");
    CHECK(tmux_exit_code() == DONE && count_files("*") == 0);
    app_exit(&shop);
}
