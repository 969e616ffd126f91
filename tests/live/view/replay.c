// replay, on a recording of a real run.
#include "view/screen.h"

#include <unistd.h>

#define RECORDING "shop.clrw"

// The heap is small at its start, and over 50 MB at its end.
static void record(void) {
    app shop = app_start((app_options){0});
    child *collector = CLRWATCH("collect", "-p", shop.pid, "--record", RECORDING, QUICKLY);
    await_samples(collector, "counter.csv", HEAP, 8);
    app_do(&shop, "hold 50");
    await_samples(collector, "counter.csv", HEAP, samples_in("counter.csv", HEAP).count + 8);
    EXPECT_CLEAN_STOP(collector);
}

static bool shows_the_end(void) {
    return shows_heap(FIFTY_ODD_MB);
}

LIVE_TEST(view_replay, plays_pauses_seeks_and_changes_speed) {
    record();
    tmux_start_clrwatch(100, 30, WORDS("replay", RECORDING));
    WAIT_UNTIL(on_screen("^Shop .*Ended$") && shows_the_end());
    press_for("p", "Paused$");
    WAIT_UNTIL((tmux_press("Left"), !shows_the_end()));
    WAIT_UNTIL((tmux_press("Right"), shows_the_end()));
    tmux_press("[");
    WAIT_UNTIL(!shows_the_end());
    tmux_press("]");
    WAIT_UNTIL(shows_the_end());

    press_for(">", " 2x$");
    press_for("<", " 1x$");
    press_for("<", " 0\\.5x$");
    press_for("d", "This is a recording");
    tmux_press("[");
    press_for("r", "Playing$");
    quit_view();
    CHECK(tmux_terminal_restored());
}

LIVE_TEST(view_replay, plays_a_cut_file_and_needs_a_terminal) {
    record();
    EXPECT_EXIT_SAYING(CLRWATCH("replay", RECORDING), BAD_USAGE, "needs a terminal");
    CHECK(truncate(RECORDING, file_status(RECORDING).st_size - 7) == 0);
    tmux_start_clrwatch(100, 30, WORDS("replay", RECORDING));
    WAIT_UNTIL(on_screen("^Shop .*Ended$") && shows_heap(ANY_SIZE));
    quit_view();
}
