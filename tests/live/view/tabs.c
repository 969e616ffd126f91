// Each tab tells the truth about a target that the test steers.
#include "view/screen.h"

static void check_tabs(int runtime) {
    app shop = app_start((app_options){.runtime = runtime});
    app_do(&shop, "hold 50");
    show_view(&shop, WORDS("--dump-when", "heap > 4GB"));
    WAIT_UNTIL(on_screen(format("^Shop  pid %s  \\.NET %s  up [0-9]", shop.pid, shop.version)));
    app_do(&shop, "collect");
    app_do(&shop, "collect");
    WAIT_UNTIL(shows_heap(FIFTY_ODD_MB) && on_screen("^gen 2 +[45][0-9][.0-9]* MB"));
    WAIT_UNTIL(on_screen("^heap > 4GB .* 3\\.9[0-9] GB to go") && on_screen("as of the GC"));

    press_for("Tab", "\\[2 Counters\\]");
    press_for("3", " 2  induced +blocking .* [45][0-9][.0-9]* MB +[45][0-9][.0-9]* MB");
    press_for("4", format("attached to Shop \\(pid %s", shop.pid));
    WAIT_UNTIL(on_screen("armed 'heap > 4GB'"));
    press_for("Tab", "\\[5 Heap\\]");
    press_for("Tab", "\\[6 Profile\\]");
    press_for("Tab", "\\[7 Stacks\\]");
    press_for("Tab", "\\[1 Overview\\]");
    press_for("?", "Zoom time in and out");
    quit_view();
}

LIVE_TEST(view_tabs, show_true_figures_on_net8) {
    check_tabs(8);
}

LIVE_TEST(full_view_tabs, show_true_figures_on_net6) {
    check_tabs(6);
}

LIVE_TEST(full_view_tabs, show_true_figures_on_net10) {
    check_tabs(10);
}

LIVE_TEST(view_tabs, a_web_app_has_requests_and_latency) {
    app web = app_start((app_options){.name = "Web"});
    show_view(&web, NULL);
    WAIT_UNTIL((app_do(&web, "get 2"), on_screen("requests +[1-9]")));
    WAIT_UNTIL((app_do(&web, "get 2"), on_screen("latency, p95 +[0-9]")));
    quit_view();
}

LIVE_TEST(view_tabs, stale_figures_say_so) {
    app shop = app_start((app_options){0});
    show_view(&shop, NULL);
    WAIT_UNTIL(on_screen("no GC yet"));
    app_do(&shop, "collect");
    WAIT_UNTIL(on_screen("as of the GC [0-9]+ s ago"));
    app_freeze(&shop);
    WAIT_UNTIL(on_screen("runtime silent for [0-9]"));
    child_signal(shop.process, SIGCONT);
    WAIT_UNTIL(on_screen("Running$"));
    quit_view();
}

LIVE_TEST(view_tabs, follow_shows_the_next_process) {
    const char *name = unique_name("Followed");
    app first = app_start((app_options){.alias = name});
    tmux_start_clrwatch(100, 30, WORDS("monitor", "-n", name, "--follow", QUICKLY));
    WAIT_UNTIL(on_screen(format("pid %s .*Running$", first.pid)));
    app_exit(&first);
    app second = app_start((app_options){.alias = name});
    app_do(&second, "hold 50");
    WAIT_UNTIL(on_screen(format("pid %s .*Running$", second.pid)));
    WAIT_UNTIL(shows_heap(FIFTY_ODD_MB));
    quit_view();
}
