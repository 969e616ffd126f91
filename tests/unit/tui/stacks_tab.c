#include "output/stacks_report.h"
#include "tui/stage.h"

#include "base/memory.h"

TestSuite(stacks_tab, .init = stage_begin, .fini = stage_end);

/* The first two threads wait for each other, and each thread has a stack of its own. */
static void show_threads(uint32_t count) {
    stack_summary *summary = stack_summary_new("dump");
    summary->has_objects = true;
    for (uint32_t i = 0; i < count; i++) {
        char name[120];
        snprintf(name, sizeof name,
                 "Shop.Accounts.Ledger\x1b.TransferBetweenTwoAccountsOfOneCustomer%u", i);
        uint32_t frames[] = {stacks_add_frame(summary, "System.Threading.Monitor.Enter", false),
                             stacks_add_frame(summary, name, false)};
        *(stack_thread *)ARRAY_PUSH(&summary->threads) =
            (stack_thread){.os_id = 100 + i,
                           .stack = stacks_add_stack(summary, frames, 2),
                           .awaited_lock = i < 2 ? i : STACKS_NONE};
        if (i < 2)
            *(held_lock *)ARRAY_PUSH(&summary->locks) =
                (held_lock){"Monitor", "Account", 0x1000 + i, .owner = 1 - i};
    }
    stack_summary_finish(summary);
    buffer report = {0};
    stacks_add_text(&report, summary, "At noon");
    view_show_stacks(&state, buffer_release(&report), summary->deadlocks.count);
    stack_summary_free(summary);
}

Test(stacks_tab, the_key_asks_first_and_says_what_the_source_costs) {
    cr_expect_eq(type("wn"), WISH_NONE);
    type("w");
    draw(80, 24);
    expect_part(line(1), "[7 Stacks]");
    expect_part(line(22), "copy its memory, or else samples it");
    state.source = VIEW_FROM_RUNTIME;
    draw(80, 24);
    expect_hidden("its memory");
    cr_expect_eq(type("y"), WISH_STACKS);
    state.replay.is_on = true;
    cr_expect_eq(type("wy"), WISH_NONE);
}

Test(stacks_tab, a_deadlock_comes_first_and_the_rest_scrolls) {
    type("7");
    show_threads(30);
    draw(80, 24);
    expect_part(line(2), "At noon: 30 threads, 2 held locks");
    expect_text(line(4), "Deadlock of 2 threads");
    cr_expect_eq(frame_get(&screen, 4, 0).style, STYLE_ALERT);
    expect_part(line(22), "1-20 of ");
    expect_hidden("Customer29");
    view_press(&state, PRESS_END);
    draw(80, 24);
    expect_shown(
        "1 thread: 129\n    System.Threading.Monitor.Enter\n  > Shop.Accounts.Ledger\\x1b.");
    show_threads(2);
    draw(80, 24);
    expect_part(line(2), "At noon: 2 threads");
}

Test(stacks_tab, a_narrow_screen_wraps_lines_and_loses_none_of_them) {
    type("7");
    show_threads(2);
    draw(120, 80);
    draw(40, 80);
    expect_shown(
        "\n  > Shop.Accounts.Ledger\\x1b.TransferBet\n      weenTwoAccountsOfOneCustomer1\n");
    for (int width = 1; width < 40; width++) {
        draw(width, 1 + width / 2);
        cr_expect_null(strchr(picture(), '\x1b'));
    }
}
