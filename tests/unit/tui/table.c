#include "tui/stage.h"

#include <stdio.h>

static void begin(void) {
    stage_begin();
    type("2");
}

TestSuite(table, .init = begin, .fini = stage_end);

static void note_orders(void) {
    note("temp", "", 21.5);
    note("Bytes", "", 56581720);
    note("orders", "code=200,route=/a,b", 30);
    note("orders", "code=50,route=/", 2);
}

Test(table, sorts_groups_and_aligns_exact_values_on_the_point) {
    note_orders();
    type("x");
    draw(60, 24);
    const char *const wanted[] = {"Name                                           Current Value",
                                  "[Shop]",
                                  "    Bytes                                     56,581,720",
                                  "    orders",
                                  "        code route",
                                  "        ---- -----",
                                  "        50   /                                         2",
                                  "        200  /a,b                                     30",
                                  "    temp                                              21.5"};
    for (int i = 0; i < 9; i++)
        expect_text(line(2 + i), wanted[i]);
}

Test(table, gives_the_least_the_greatest_and_the_course) {
    for (int i = 0; i <= 40; i++) {
        tick(1, 1);
        note("queue", "", i == 20 ? 5e6 : 10 + i);
    }
    draw(80, 24);
    expect_part(line(4), "50       10      5 M ");
    expect_part(line(4), "▁▇▁");
}

Test(table, a_number_too_wide_for_its_column_is_rounded_and_not_cut) {
    note("virtual", "", 54237073408);
    type("x");
    draw(30, 6);
    expect_shown(" 54.2 G");
    note("virtual", "", -9.87654e17);
    draw(80, 6);
    expect_shown(" -9.9e+17");
}

Test(table, a_series_that_has_stopped_reporting_shows_no_figure) {
    note("gone", "", 77);
    for (int i = 0; i < 4; i++) {
        tick(1, 1);
        note("live", "", 1);
    }
    draw(80, 24);
    expect_part(line(4), "no data");
    note("gone", "", 78);
    draw(80, 24);
    expect_part(line(4), " 78 ");
}

Test(table, an_event_counters_metadata_gets_columns_too) {
    series described = {VITAL_COUNT, SOURCE_EVENT_COUNTER, SERIES_LEVEL, "Mine", "depth", "depth",
                        "",          "site:north,shaft:2", "",           ""};
    sample taken = sample_of_level(&described, now, 9);
    stream_sample(&in, &taken);
    draw(80, 24);
    expect_text(line(5), "        site  shaft");
}

Test(table, a_pause_holds_the_picture_and_not_the_figures) {
    state.table.shows_deltas = true;
    note("queue", "", 10);
    type("p");
    note("queue", "", 40);
    note("queue", "", 33);
    note("later", "", 1);
    draw(80, 24);
    expect_part(line(0), "Paused");
    expect_part(line(4), " 10 ");
    expect_hidden("later");
    type("r");
    draw(80, 24);
    expect_part(line(5), " 33 ");
    expect_part(line(5), " -7 ");
}

Test(table, scrolling_stops_at_both_ends_and_the_cursor_keeps_its_series) {
    for (int i = 0; i < 500; i++) {
        char name[16];
        snprintf(name, sizeof name, "n%03d", i);
        note(name, "", i);
    }
    draw(80, 24);
    view_press(&state, PRESS_END);
    view_press(&state, PRESS_DOWN);
    draw(80, 24);
    expect_part(line(21), "n499");
    expect_part(line(22), "of 501");
    view_press(&state, PRESS_UP);
    note("a newcomer", "", 1);
    type("\n");
    draw(80, 24);
    expect_part(line(2), "[Shop] n498");
    type("\x1b");
    for (int page = 0; page < 40; page++)
        view_press(&state, PRESS_PAGE_UP);
    draw(80, 24);
    expect_text(line(3), "[Shop]");
}

Test(table, folds_a_counter_or_a_provider) {
    note_orders();
    type("jjjf");
    draw(80, 24);
    expect_text(line(5), "    orders + folded");
    expect_part(line(6), "temp");
    type("\n");
    draw(80, 24);
    expect_shown("/a,b");
    type("kf");
    draw(80, 24);
    expect_text(line(3), "[Shop] + folded");
    expect_hidden("temp");
}

Test(table, filters_by_name_or_tag_in_any_case_and_takes_q_as_a_letter) {
    note_orders();
    cr_expect_eq(type("f/q"), WISH_NONE);
    draw(80, 24);
    expect_shown("No counter matches.");
    type("\x7f"
         "CODE=2\n");
    draw(80, 24);
    expect_shown("/a,b");
    expect_hidden("Bytes");
    type("\n");
    draw(80, 24);
    expect_shown("orders [code=200,route=/a,b]");
    type("\x1b\x1b");
    cr_expect_eq(state.table.filter.size, 0);
}

Test(table, a_long_name_keeps_both_its_ends) {
    note("dotnet.gc.last_collection.heap.fragmentation.with.even.more.words.size", "", 1);
    draw(80, 24);
    expect_part(line(4), "dotnet.gc.");
    expect_part(line(4), ".words.size ");
}
