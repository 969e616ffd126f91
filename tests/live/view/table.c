#include "view/screen.h"

#include <stdlib.h>
#include <string.h>

// -1 if no line has the label.
static double number_after(const char *label) {
    const char *found = strstr(line_matching(tmux_screen(), format("%s +[0-9]", label)), label);
    return found ? strtod(found + strlen(label), NULL) : -1;
}

// Returns once every counter has come: they come one by one, and a second beat follows them all.
static app show_beacon(int columns, int rows, int gauges) {
    app beacon = app_start((app_options){.name = "Beacon"});
    app_do(&beacon, format("gauges %d", gauges));
    tmux_start_clrwatch(columns, rows,
                        WORDS("monitor", "-p", beacon.pid, "--counters", "Test-Beacon", QUICKLY));
    WAIT_UNTIL(on_screen("\\[2 Counters\\]") && number_after("Beat") > 0);
    tmux_press("x");
    double first = number_after("Beat");
    WAIT_UNTIL(number_after("Beat") > first);
    return beacon;
}

// The footer names the counter under the cursor.
static long chosen_gauge(void) {
    const char *line = line_matching(tmux_screen(), "^Gauge [0-9]");
    return *line ? strtol(line + strlen("Gauge"), NULL, 10) : -1;
}

LIVE_TEST(view_table, looks_like_dotnet_counters) {
    app shop = app_start((app_options){0});
    app_do(&shop, "hold 50");
    tmux_start_clrwatch(100, 90, WORDS("monitor", "-p", shop.pid, QUICKLY));
    WAIT_UNTIL(on_screen("Running$"));
    tmux_press("2");
    WAIT_UNTIL(on_screen("^ +heap \\(B\\) +5[0-9](\\.[0-9])? MB"));
    tmux_press("x");

    WAIT_UNTIL(on_screen("^ +GC Heap Size \\(MB\\) +5[0-9](\\.[0-9]{1,3})?( |$)"));
    WAIT_UNTIL(on_screen("^ +heap \\(B\\) +5[0-9],[0-9]{3},[0-9]{3}( |$)"));
    WAIT_UNTIL(on_screen("^ +rss \\(B\\) +[0-9]+,[0-9]{3},[0-9]{3}( |$)"));
    WAIT_UNTIL(on_screen("^\\[System\\.Runtime\\]") && on_screen("^\\[clrwatch\\]"));
    WAIT_UNTIL(on_screen("^Name +Current Value") && on_screen("p pause .* q quit"));
    WAIT_UNTIL(on_screen("Running$"));
    quit_view();
}

LIVE_TEST(view_table, sorts_counters_by_name_and_draws_any_script) {
    show_beacon(100, 30, 1);
    WAIT_UNTIL(on_screen("^ +Beat .*\n +Depth \\(m\\) +1,234\\.5.*\n +Gauge 0000 .*\n"
                         " +Größe, \"quoted\" +7.*\n +Parcels"));
    quit_view();
}

LIVE_TEST(view_table, p_freezes_the_values_and_r_resumes) {
    app beacon = show_beacon(100, 30, 0);
    tmux_press("p");
    WAIT_UNTIL(on_screen("Paused$") && number_after("Beat") > 0);
    double frozen = number_after("Beat");

    double later = await_beats(&beacon, 5);
    CHECK(number_after("Beat") == frozen);

    tmux_press("r");
    WAIT_UNTIL(on_screen("Running$") && number_after("Beat") >= later);
    quit_view();
}

LIVE_TEST(view_table, scrolls_by_line_by_page_and_to_either_end) {
    show_beacon(100, 20, 100);
    WAIT_UNTIL(number_after("Gauge") == 0);
    CHECK(!on_screen("Gauge 0099"));

    tmux_press("NPage");
    tmux_press("NPage");
    // Keys are taken in order, so by then both pages have turned.
    press_for("p", "Paused$");
    press_for("r", "Running$");
    WAIT_UNTIL(number_after("Gauge") > 5 && !on_screen("Beat"));
    WAIT_UNTIL(chosen_gauge() > 5);
    long chosen = chosen_gauge();
    tmux_press("Down");
    WAIT_UNTIL(chosen_gauge() == chosen + 1);
    tmux_press("Up");
    WAIT_UNTIL(chosen_gauge() == chosen);
    tmux_press("PPage");
    tmux_press("PPage");
    WAIT_UNTIL(on_screen("^ +Beat"));

    tmux_press("End");
    WAIT_UNTIL(on_screen("Gauge 0099") && on_screen("Parcels") && !on_screen("Beat"));
    WAIT_UNTIL(on_screen("p pause"));
    tmux_press("Home");
    WAIT_UNTIL(on_screen("^ +Beat") && !on_screen("Gauge 0099"));
    quit_view();
}

LIVE_TEST(view_table, follows_the_size_of_the_terminal) {
    app beacon = show_beacon(100, 15, 30);
    CHECK(!on_screen("Gauge 0029"));

    tmux_resize(100, 50);
    WAIT_UNTIL(on_screen("Gauge 0029") && on_screen("^ +Beat"));
    tmux_resize(45, 15);
    WAIT_UNTIL(on_screen("^ +Depth \\(m\\) +1,234\\.5") && !on_screen("Gauge 0029"));

    // Too small for anything; it only has to survive.
    tmux_resize(2, 2);
    await_beats(&beacon, 3);
    tmux_resize(100, 50);
    WAIT_UNTIL(on_screen("Gauge 0029") && on_screen("^ +Beat"));
    quit_view();
}

LIVE_TEST(view_table, comes_back_to_life_after_ctrl_z_and_fg) {
    app beacon = show_beacon(100, 20, 100);
    tmux_press("C-z");
    WAIT_UNTIL(on_screen("Stopped") && tmux_terminal_restored());
    double before = app_number(&beacon, "beats");

    tmux_enter("fg");
    WAIT_UNTIL(number_after("Beat") > before + 2);
    tmux_press("End");
    WAIT_UNTIL(on_screen("Gauge 0099"));
    quit_view();
    WAIT_UNTIL(tmux_terminal_restored());
}

LIVE_TEST(view_table, folds_filters_and_charts_among_500_series) {
    show_beacon(80, 24, 500);
    WAIT_UNTIL(on_screen(" of 50[0-9]$"));
    tmux_press("f");
    WAIT_UNTIL(on_screen("Test-Beacon") && !on_screen("Gauge"));
    tmux_press("f");
    WAIT_UNTIL(on_screen("Gauge 0000"));
    tmux_press("End");
    WAIT_UNTIL(on_screen("^ +Gauge 0499"));

    tmux_enter("/depth");
    WAIT_UNTIL(on_screen("^Filter: depth") && on_screen("^ +Depth") && !on_screen("Gauge"));
    tmux_press("End");
    tmux_press("Enter");
    WAIT_UNTIL(on_screen("^\\[Test-Beacon\\] Depth") && on_screen("now 1,23") && on_screen("└─"));
    tmux_press("Enter");
    WAIT_UNTIL(on_screen("^ +Depth"));
    tmux_press("Escape");
    WAIT_UNTIL(on_screen("Gauge 0000"));
    quit_view();
}
