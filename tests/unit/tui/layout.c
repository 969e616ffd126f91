#include "tui/layout.h"

#include "support/expect.h"

#include <locale.h>

static series_table *table;
static view state;
static frame screen;
static int64_t now_ns;

static void begin(void) {
    cr_assert_not_null(setlocale(LC_CTYPE, "C.UTF-8"));
    table = series_table_new();
    state.interval_s = 1;
    view_note_target(&state, &(target_label){7, "Shop", "8.0.15", 0});
}

static void end(void) {
    frame_free(&screen);
    view_free(&state);
    series_table_free(table);
}

TestSuite(layout, .init = begin, .fini = end);

static void note(const char *name, const char *tags, double value) {
    const series *measured = series_intern(
        table, &(series){.source = SOURCE_METER, .provider = "Shop", .name = name, .tags = tags});
    sample taken = sample_of_level(measured, (moment){now_ns, 0}, value);
    view_note_sample(&state, &taken);
}

static void draw(size_t width, size_t height, bool unicode) {
    frame_free(&screen);
    screen = frame_new(width, height, unicode);
    layout_view(&state, &screen);
}

static const char *line(size_t row) {
    return buffer_text(&screen.lines[row].text);
}

Test(layout, sorts_groups_and_aligns_on_the_point) {
    note("temp", "", 21.5);
    note("Bytes", "", 56581720);
    note("orders", "code=200,route=/a,b", 30);
    note("orders", "code=50,route=/", 2);
    draw(60, 24, true);
    const char *const wanted[] = {"Name                                           Current Value",
                                  "[Shop]",
                                  "    Bytes                                     56,581,720",
                                  "    orders",
                                  "        code route",
                                  "        ---- -----",
                                  "        50   /                                         2",
                                  "        200  /a,b                                     30",
                                  "    temp                                              21.5"};
    for (size_t i = 0; i < 9; i++)
        expect_text(line(3 + i), wanted[i]);
}

Test(layout, a_number_too_wide_for_its_column_is_rounded_and_not_cut) {
    note("virtual", "", 54237073408);
    draw(30, 6, true);
    expect_part(line(3), " 5.424e+10");
    note("virtual", "", -9.87654e17);
    draw(80, 6, true);
    expect_part(line(3), " -9.877e+17");
}

Test(layout, a_series_that_has_stopped_reporting_shows_no_figure) {
    note("gone", "", 77);
    for (; now_ns <= 4 * NS_PER_S; now_ns += NS_PER_S)
        note("live", "", 1);
    draw(80, 24, true);
    expect_part(line(5), "no data");
    note("gone", "", 78);
    draw(80, 24, true);
    expect_part(line(5), " 78");
}

Test(layout, an_event_counters_metadata_gets_columns_too) {
    series described = {.source = SOURCE_EVENT_COUNTER,
                        .provider = "Mine",
                        .name = "depth",
                        .tags = "site:north,shaft:2"};
    sample taken = sample_of_level(series_intern(table, &described), (moment){0}, 9);
    view_note_sample(&state, &taken);
    draw(80, 24, true);
    expect_text(line(6), "        site  shaft");
}

Test(layout, a_pause_holds_the_picture_and_not_the_figures) {
    state.show_deltas = true;
    note("queue", "", 10);
    draw(80, 24, true);
    view_apply(&state, VIEW_PAUSE);
    note("queue", "", 40);
    note("queue", "", 33);
    draw(80, 24, true);
    expect_part(line(1), "Paused");
    expect_part(line(5), " 10");
    view_apply(&state, VIEW_RESUME);
    draw(80, 24, true);
    expect_part(line(5), " 33 ");
    expect_part(line(5), " -7");
}

Test(layout, scrolling_stops_at_both_ends) {
    for (int i = 100; i < 200; i++)
        note((char[]){'n', (char)('0' + i / 10 % 10), (char)('0' + i % 10), 0}, "", i);
    view_apply(&state, VIEW_BOTTOM);
    view_apply(&state, VIEW_DOWN);
    draw(80, 24, true);
    expect_part(line(22), "n99");
    expect_part(line(23), "of 101");
    for (int page = 0; page < 9; page++)
        view_apply(&state, VIEW_PAGE_UP);
    draw(80, 24, true);
    expect_text(line(4), "[Shop]");
}

Test(layout, no_line_is_wider_than_any_screen_or_holds_an_escape) {
    note("\xe6\xb3\xa8\xe6\x96\x87\xe6\x95\xb0 with a very long name that goes on and on and on "
         "and on",
         "", -1.5e17);
    note("red\x1b[31m", "k=\x1b]0;title\a,=,,x", 1);
    view_note_message(&state, EVENT_FIRED, "fired");
    for (size_t width = 1; width < 130; width++) {
        state.show_deltas = width % 3 == 0;
        draw(width, 1 + width % 25, width % 2);
        for (size_t row = 0; row < screen.height; row++)
            if (frame_text_width(&screen, line(row)) > width || strchr(line(row), '\x1b') ||
                (!screen.unicode && strchr(line(row), '\xe6')))
                cr_assert_fail("row %zu at width %zu", row, width);
    }
}
