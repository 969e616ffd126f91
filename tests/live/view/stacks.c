#include "stacks/stuck.h"
#include "view/screen.h"

LIVE_TEST(view_stacks, a_deadlock_shows_at_the_top) {
    app stuck = stuck_start(10, false, WORDS("deadlock"));
    show_view(&stuck, NULL);
    press_for("w", "Stacks \\(y/n\\)\\? It pauses the process");
    press_for("y", "held locks.*\n\nDeadlock of [0-9] threads");
    press_for("End", "The finalizer thread, [0-9]+, is idle");
    quit_view();
}

LIVE_TEST(full_view_stacks, the_sampler_stands_in_where_memory_cannot_be_read) {
    app shop = app_start((app_options){.runtime = 6});
    show_view(&shop, NULL);
    press_for("w", "or else samples it");
    press_for("y", "by the sampler, which cannot see locks: [0-9]+ thread");
    quit_view();
}
