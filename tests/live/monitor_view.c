#include "support/live.h"

#include <stdlib.h>
#include <string.h>

static app show_beacon(int columns, int rows, int gauges) {
    app beacon = app_start((app_options){.name = "Beacon"});
    app_do(&beacon, format("gauges %d", gauges));
    tmux_start_clrwatch(columns, rows,
                        WORDS("monitor", "-p", beacon.pid, "--counters", "Test-Beacon", QUICKLY));
    WAIT_UNTIL(on_screen("^ +Depth"));
    return beacon;
}

// -1 if no line has the label.
static double number_after(const char *label) {
    const char *found = strstr(line_matching(tmux_screen(), format("%s +[0-9]", label)), label);
    return found ? strtod(found + strlen(label), NULL) : -1;
}

static void quit(void) {
    tmux_press("q");
    CHECK(tmux_exit_code() == DONE);
}

LIVE_TEST(monitor_view, looks_like_dotnet_counters) {
    app shop = app_start((app_options){0});
    app_do(&shop, "hold 50");
    tmux_start_clrwatch(100, 90, WORDS("monitor", "-p", shop.pid, QUICKLY));

    WAIT_UNTIL(on_screen("^ +GC Heap Size \\(MB\\) +5[0-9](\\.[0-9]{1,3})?( |$)"));
    WAIT_UNTIL(on_screen("^ +heap \\(B\\) +5[0-9],[0-9]{3},[0-9]{3}( |$)"));
    WAIT_UNTIL(on_screen("^ +rss \\(B\\) +[0-9]+,[0-9]{3},[0-9]{3}( |$)"));
    WAIT_UNTIL(on_screen("^\\[System\\.Runtime\\]") && on_screen("^\\[clrwatch\\]"));
    const char *first_line = "Press p to pause, r to resume, q to quit.";
    CHECK(strncmp(tmux_screen(), first_line, strlen(first_line)) == 0);
    CHECK(on_screen("Status: Running"));
    quit();
}

LIVE_TEST(monitor_view, sorts_counters_by_name_and_draws_any_script) {
    show_beacon(100, 30, 1);
    WAIT_UNTIL(on_screen("^ +Beat .*\n +Depth \\(m\\) +1,234\\.5.*\n +Gauge 0000 .*\n"
                         " +Größe, \"quoted\" +7.*\n +Parcels"));
    quit();
}

LIVE_TEST(monitor_view, p_freezes_the_values_and_r_resumes) {
    app beacon = show_beacon(100, 30, 0);
    tmux_press("p");
    WAIT_UNTIL(on_screen("Status: Paused") && number_after("Beat") > 0);
    double frozen = number_after("Beat");

    double later = await_beats(&beacon, 5);
    CHECK(number_after("Beat") == frozen);

    tmux_press("r");
    WAIT_UNTIL(on_screen("Status: Running") && number_after("Beat") >= later);
    quit();
}

LIVE_TEST(monitor_view, scrolls_by_line_by_page_and_to_either_end) {
    show_beacon(100, 20, 100);
    WAIT_UNTIL(number_after("Gauge") == 0);
    CHECK(!on_screen("Gauge 0099"));

    tmux_press("NPage");
    WAIT_UNTIL(number_after("Gauge") > 5 && !on_screen("Beat"));
    double top = number_after("Gauge");
    tmux_press("Down");
    WAIT_UNTIL(number_after("Gauge") == top + 1);
    tmux_press("Up");
    WAIT_UNTIL(number_after("Gauge") == top);
    tmux_press("PPage");
    WAIT_UNTIL(on_screen("^ +Beat"));

    tmux_press("End");
    WAIT_UNTIL(on_screen("Gauge 0099") && on_screen("Parcels") && !on_screen("Beat"));
    CHECK(on_screen("^Press p to pause"));
    tmux_press("Home");
    WAIT_UNTIL(on_screen("^ +Beat") && !on_screen("Gauge 0099"));
    quit();
}

LIVE_TEST(monitor_view, follows_the_size_of_the_terminal) {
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
    quit();
}

LIVE_TEST(monitor_view, comes_back_to_life_after_ctrl_z_and_fg) {
    app beacon = show_beacon(100, 20, 100);
    tmux_press("C-z");
    WAIT_UNTIL(on_screen("Stopped") && tmux_terminal_restored());
    double before = app_number(&beacon, "beats");

    tmux_enter("fg");
    WAIT_UNTIL(number_after("Beat") > before + 2);
    tmux_press("End");
    WAIT_UNTIL(on_screen("Gauge 0099"));
    quit();
    WAIT_UNTIL(tmux_terminal_restored());
}
