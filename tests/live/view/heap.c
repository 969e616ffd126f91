#include "heap/hoard.h"
#include "view/screen.h"

static void take_snapshot(const char *cost) {
    press_for("s", format("Snapshot \\(y/n\\)\\? .*%s", cost));
    tmux_press("y");
}

LIVE_TEST(view_heap, a_second_snapshot_shows_what_grew_and_enter_what_holds_it) {
    app shop = app_start((app_options){0});
    app_do(&shop, "hold 5");
    tmux_start_clrwatch(100, 30, WORDS("monitor", "-p", shop.pid, "--source", "runtime", QUICKLY));
    WAIT_UNTIL(on_screen("Running"));
    take_snapshot("It forces a gen 2 GC");
    WAIT_UNTIL(on_screen(" 5,000  Order$") && on_screen("Running"));
    app_do(&shop, "hold 7");
    take_snapshot("It forces a gen 2 GC");
    WAIT_UNTIL(on_screen("\\+7,000 .* 12,000  Order$"));
    tmux_press("Enter");
    WAIT_UNTIL(on_screen("What holds byte\\[\\]") &&
               on_screen("static field Orders\n +-> List<Order>"));
    tmux_press("q");
    CHECK(tmux_exit_code() == DONE && count_files("*") == 0);
    app_exit(&shop);
}

LIVE_TEST(view_heap, a_snapshot_comes_from_memory_with_fields_and_no_gc) {
    app hoard = hoard_start(8, WORDS("cache 300"));
    double collections = app_number(&hoard, "gen2");
    show_view(&hoard, NULL);
    take_snapshot("No GC");
    WAIT_UNTIL(on_screen("StatementCache.ById: Dictionary<int, Statement>, 300 items"));
    tmux_press("h");
    press_for("Enter", "static Leaks.SharedDriver +Driver\n +.Pool.Cache");
    CHECK(app_number(&hoard, "gen2") == collections);
    quit_view();
    app_exit(&hoard);
}
