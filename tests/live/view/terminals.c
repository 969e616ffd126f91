// Sizes, scripts and kinds of terminal, and when the view writes nothing.
#include "view/screen.h"

#include <string.h>
#include <unistd.h>

#define COLOUR_CODE "\x1b\\[([0-9]+;)*(3[0-8]|4[0-8]|9[0-7])(;[0-9]+)*m"

typedef struct {
    pseudo_terminal terminal;
    child *monitor;
} raw_view;

static const char *written(raw_view shown) {
    return drain(shown.terminal.read_fd, "screen");
}

// Returns once something written after the keys holds `text`.
static void type_for(raw_view shown, const char *keys, const char *text) {
    size_t before = strlen(written(shown));
    CHECK(write(shown.terminal.read_fd, keys, strlen(keys)) == (ssize_t)strlen(keys));
    WAIT_FOR(shown.monitor, contains(written(shown) + before, text));
}

static raw_view start_raw(const app *watched, const char *setting) {
    raw_view shown = {.terminal = open_terminal()};
    shown.monitor = clrwatch_start(
        WORDS("monitor", "-p", watched->pid, "--counters", "Test-Beacon,clrwatch", QUICKLY),
        (child_options){.terminal = shown.terminal.path, .environment = WORDS(setting)});
    WAIT_FOR(shown.monitor, contains(written(shown), "Depth"));
    return shown;
}

static const char *all_tabs_with(const char *setting) {
    app beacon = app_start((app_options){.name = "Beacon"});
    raw_view shown = start_raw(&beacon, setting);
    type_for(shown, "1", "committed");
    type_for(shown, "3", "GC");
    type_for(shown, "4", "attached");
    type_for(shown, "?", "Zoom");
    CHECK(write(shown.terminal.read_fd, "q", 1) == 1);
    const char *all = drain_until_exit(shown.terminal.read_fd, "screen", shown.monitor);
    EXPECT_EXIT(shown.monitor, DONE);
    return all;
}

LIVE_TEST(view_terminals, lang_c_gives_colours_and_only_ascii) {
    const char *all = all_tabs_with("LANG=C");
    CHECK(matches(all, COLOUR_CODE));
    for (const char *at = all; *at; at++)
        CHECK_MSG((unsigned char)*at < 0x80, "byte %td is not ASCII", at - all);
}

LIVE_TEST(view_terminals, no_color_gives_no_colour_codes) {
    CHECK(!matches(all_tabs_with("NO_COLOR=1"), COLOUR_CODE));
}

LIVE_TEST(view_terminals, an_unknown_term_still_shows_the_view) {
    app beacon = app_start((app_options){.name = "Beacon"});
    tmux_start_clrwatch_with(
        80, 24, WORDS("monitor", "-p", beacon.pid, "--counters", "Test-Beacon", QUICKLY),
        (tmux_options){.environment = WORDS("TERM=no-such-terminal")});
    WAIT_UNTIL(on_screen("\\[2 Counters\\]") && on_screen("Depth.*1,?23[45]"));
    tmux_press("C-c");
    CHECK(tmux_exit_code() == DONE && tmux_terminal_restored());
}

// The beats of `clock` give the view several intervals in which to write.
static void check_writes_nothing(raw_view shown, const app *clock) {
    await_beats(clock, 3);
    size_t before = strlen(written(shown));
    await_beats(clock, 8);
    CHECK_MSG(!written(shown)[before], "it wrote: %s", written(shown) + before);
}

LIVE_TEST(view_terminals, nothing_is_written_while_paused_or_after_the_exit) {
    app clock = app_start((app_options){.name = "Beacon"});
    CLRWATCH("collect", "-p", clock.pid, "--counters", "Test-Beacon", QUICKLY);
    app beacon = app_start((app_options){.name = "Beacon"});
    raw_view shown = start_raw(&beacon, "LANG=C.UTF-8");
    type_for(shown, "p", "Paused");
    check_writes_nothing(shown, &clock);

    type_for(shown, "r", "Running");
    app_exit(&beacon);
    WAIT_FOR(shown.monitor, contains(written(shown), "Exited"));
    check_writes_nothing(shown, &clock);
    EXPECT_CLEAN_STOP(shown.monitor);
}

static void check_round_trip(const char *tab_key) {
    press_for(tab_key, format("\\[%s [A-Z]", tab_key));
    WAIT_UNTIL(on_screen("q quit"));
    const char *before = tmux_screen();
    tmux_resize(200, 60);
    WAIT_UNTIL(on_screen("^.{150,}Paused$") && on_screen("(.*\n){59}.*q quit"));
    tmux_resize(20, 5);
    WAIT_UNTIL(on_screen("Paused$") && on_screen("q quit") && !on_screen("pid"));
    tmux_resize(80, 24);
    WAIT_UNTIL(equal(tmux_screen(), before));
}

LIVE_TEST(view_terminals, resizing_leaves_no_debris_with_a_long_cjk_name) {
    const char *name = unique_name("注文サービス注文サービス注文サービス注文サービス注文サービス");
    app shop = app_start((app_options){.alias = name, .arguments = WORDS("healthy")});
    show_view(&shop, NULL);
    WAIT_UNTIL(on_screen("as of the GC"));
    WAIT_UNTIL(on_screen(format("^注文サービス.*pid %s .*Running$", shop.pid)));
    press_for("p", "r resume");
    check_round_trip("2");
    check_round_trip("3");
    check_round_trip("4");
    check_round_trip("1");
    quit_view();
}
