// Dumps and rules from the keyboard, and rules while the picture stands still.
#include "view/screen.h"

#include <unistd.h>

#define RULE "--dump-when", "heap > 30MB", "--dump-type", "mini"

static void await_dump(void) {
    WAIT_UNTIL(count_files("*.dmp") == 1);
}

LIVE_TEST(view_dumps, d_dumps_only_after_a_yes) {
    app shop = app_start((app_options){0});
    show_view(&shop, WORDS("--dump-type", "mini"));
    press_for("d", "^Dump \\(y/n\\)\\?.* mini dump");
    press_for("n", "d dump");
    CHECK(!on_screen("Dumping") && count_files("*") == 0);

    press_for("d", "^Dump \\(y/n\\)");
    tmux_press("y");
    press_for("4", format("Shop-%s-.*\\.dmp", shop.pid));
    quit_view();
    check_dumps_in(".", 1);
}

LIVE_TEST(view_dumps, t_refuses_a_bad_rule_and_arms_a_good_one) {
    app shop = app_start((app_options){0});
    show_view(&shop, WORDS("--dump-type", "mini"));
    press_for("t", "^Dump when:");
    tmux_enter("haep > 30MB");
    WAIT_UNTIL(count_of(tmux_screen(), "haep") >= 2 && on_screen("^Dump when: haep"));
    tmux_press("C-u");
    tmux_enter("heap > 30MB");
    WAIT_UNTIL(on_screen("^heap > 30MB .* to go"));
    app_do(&shop, "hold 40");
    WAIT_UNTIL(on_screen("^heap > 30MB .*fired, budget spent"));
    quit_view();
    check_dumps_in(".", 1);
}

LIVE_TEST(view_dumps, keys_answer_during_a_dump) {
    const char *root = runtime_with_createdump(format(
        "until [ -e '%s' ]; do sleep 0.1; done\nexec \"$0.real\" \"$@\"", scratch_path("go")));
    app shop = app_start((app_options){.dotnet_root = root});
    show_view(&shop, WORDS("--dump-type", "mini"));
    tmux_press("d");
    press_for("y", "^Dumping, [0-9]+ s");
    press_for("2", "\\[2 Counters\\]");
    press_for("d", "A capture is under way");
    press_for("q", "Quitting once it is done");

    write_file(scratch_path("go"), "");
    CHECK(tmux_exit_code() == DONE);
    check_dumps_in(".", 1);
}

static void check_rule_fires_after(const char *key) {
    app shop = app_start((app_options){0});
    show_view(&shop, WORDS(RULE));
    tmux_press(key);
    if (equal(key, "p"))
        WAIT_UNTIL(on_screen("Paused$"));
    app_do(&shop, "hold 40");
    await_dump();
    app_exit(&shop);
    tmux_press("C-q");
    press_for("r", "^heap > 30MB .*fired");
    quit_view();
    check_dumps_in(".", 1);
}

LIVE_TEST(view_dumps, a_rule_fires_while_paused) {
    check_rule_fires_after("p");
}

LIVE_TEST(view_dumps, a_rule_fires_after_ctrl_s) {
    check_rule_fires_after("C-s");
}

LIVE_TEST(view_dumps, a_rule_fires_while_the_terminal_does_not_read) {
    app shop = app_start((app_options){0});
    pseudo_terminal terminal = open_terminal();
    child *monitor = clrwatch_start(WORDS("monitor", "-p", shop.pid, RULE, QUICKLY),
                                    (child_options){.terminal = terminal.path});
    WAIT_FOR(monitor, contains(drain(terminal.read_fd, "screen"), "to go"));
    fill_terminal(terminal);
    app_do(&shop, "hold 40");
    await_dump();
    app_exit(&shop);

    CHECK(write(terminal.read_fd, "q", 1) == 1);
    drain_until_exit(terminal.read_fd, "screen", monitor);
    EXPECT_EXIT(monitor, DONE);
    check_dumps_in(".", 1);
}
