#include "base/memory.h"
#include "capture/nettrace/fake_trace.h"
#include "capture/nettrace/fake_walk.h"
#include "support/seeded.h"
#include "tui/picker.h"
#include "tui/stage.h"

TestSuite(layout, .init = stage_begin, .fini = stage_end);

static void collect(uint32_t number, uint32_t generation, double live) {
    stream_collection(&in, &(gc_record){number, generation, 1, generation == 2, now.steady_ns,
                                        3 * NS_PER_MS, live * 2, live, live});
}

static void leak(int seconds) {
    for (int i = 1; i <= seconds; i++) {
        tick(10e6 * i, 20e6 * i);
        if (i % 5 == 0)
            collect((uint32_t)i / 5, 2, 10e6 * i);
    }
}

Test(layout, one_glance_gives_the_verdict_the_limit_and_each_rule) {
    add_rule("heap > 500MB");
    leak(30);
    draw(80, 24);
    expect_part(line(0), "Shop  pid 7  .NET 8.0.15  up 61 min");
    expect_part(line(0), "Running");
    expect_shown("leak  +");
    expect_shown("heap 300 MB");
    expect_shown("30%  600 MB of 2 GB");
    expect_shown("60%  200 MB to go");
    expect_shown("╌ heap > 500MB ╌");
    expect_shown("▲");
    expect_part(line(23), "q quit");
}

Test(layout, a_threshold_lies_in_the_row_of_its_label) {
    add_rule("rss > 400MB");
    leak(30);
    for (int height = 24; height <= 60; height++) {
        draw(100, height);
        for (int row = 0; row < height; row++)
            if (strstr(line(row), "400 MB ┤"))
                expect_part(line(row), "rss > 400MB");
    }
}

Test(layout, old_figures_say_so) {
    tick(1e6, 2e6);
    draw(80, 24);
    expect_shown("no GC yet");
    collect(1, 0, 1e6);
    for (int i = 0; i < 35; i++)
        tick(1e6, 2e6);
    for (int i = 0; i < 5; i++)
        tick(NAN, 2e6);
    draw(80, 24);
    expect_shown("as of the GC 40 s ago");
    expect_part(line(0), "runtime silent for 5 s");
    expect_shown("heap 1 MB?");
    tell(EVENT_EXITED, "Shop exited");
    draw(80, 24);
    expect_part(line(0), "Exited at 08:00:41");
    cr_expect_eq(type("dy"), WISH_NONE);
}

Test(layout, shows_requests_only_of_an_app_that_serves_them) {
    tick(1e6, 2e6);
    draw(80, 24);
    expect_hidden("requests");
    stream_requests(&in, &(request_load){120, 3, 0.004, 0.025}, now);
    draw(80, 24);
    expect_shown("120/s");
    expect_shown("25 ms");
}

Test(layout, of_many_rules_the_nearest_stay_in_sight) {
    const char *const rules[] = {"heap > 9GB", "heap > 8GB", "heap > 7GB", "rss > 210MB",
                                 "fds > 5"};
    for (size_t i = 0; i < ARRAY_LEN(rules); i++)
        add_rule(rules[i]);
    leak(10);
    draw(80, 24);
    expect_shown("10 MB to go");
    expect_shown("+2 more");
}

Test(layout, lists_collections_latest_first_and_holds_them_while_scrolled) {
    leak(200);
    type("3");
    draw(80, 24);
    expect_text(line(4),
                "08:03:20      40   2  induced     background  3.00 ms    4 GB    2 GB     2 GB");
    type("j");
    draw(80, 24);
    collect(41, 0, 1);
    draw(80, 24);
    expect_part(line(4), " 39 ");
}

Test(layout, an_event_is_wrapped_whole_and_outlasts_a_chatty_command) {
    tell(EVENT_CAPTURED,
         "captured /a/folder/with/a/long/name/Shop-7-20270115T080000Z-1.dmp (1 GB)");
    for (int i = 0; i < 2 * MODEL_MAX_MESSAGES; i++)
        tell(EVENT_OUTPUT, "chatter");
    type("4");
    draw(40, 24);
    view_press(&state, PRESS_HOME);
    draw(40, 24);
    expect_part(line(6), "-1.dmp");
}

Test(layout, a_dump_needs_a_yes_and_shows_its_progress) {
    cr_expect_eq(type("dn"), WISH_NONE);
    cr_expect_eq(type("d\n"), WISH_NONE);
    cr_expect_eq(type("dy"), WISH_DUMP);
    state.dump = (view_progress){true, 2.5, 0.25, "Dumping", "100 MB written"};
    draw(80, 24);
    expect_part(line(22), "Dumping, 2 s");
    expect_part(line(22), "100 MB written");
    cr_expect_eq(type("dy"), WISH_NONE);
}

Test(layout, a_refused_rule_stays_to_be_corrected) {
    cr_expect_eq(type("thaep > 1GB\n"), WISH_RULE);
    view_answer_rule(&state, "there is no vital 'haep'");
    draw(80, 24);
    expect_part(line(21), "there is no vital");
    expect_part(line(22), "Dump when: haep > 1GB");
    type("\x15");
    view_press(&state, 0x6ce8);
    cr_expect_eq(type("\x7frss > 1GB\n"), WISH_RULE);
    expect_text(state.typed.data, "rss > 1GB");
}

Test(layout, the_window_grows_with_the_run_unless_it_is_zoomed) {
    leak(100);
    expect_near(view_window_seconds(&state), 120);
    type("++");
    leak(100);
    expect_near(view_window_seconds(&state), 40);
    type("---");
    leak(100);
    expect_near(view_window_seconds(&state), 480);
}

static void check_cells(void) {
    for (int row = 0; row < screen.height; row++) {
        const char *text = line(row);
        bool is_sound = frame_text_width(&screen, text) <= screen.width && !strchr(text, '\x1b');
        for (; *text && !screen.unicode; text++)
            is_sound &= *text >= ' ';
        if (!is_sound)
            cr_assert_fail("row %d at %dx%d: %s", row, screen.width, screen.height, line(row));
    }
}

Test(layout, any_keys_at_any_size_leave_whole_cells_and_no_escape) {
    static const keypress keys[] = {
        '7',      'w',        'h',        '6',          'c',          '5',
        's',      '1',        '2',        '2',          '3',          '4',
        '\t',     '\n',       '\n',       'f',          '/',          'x',
        'p',      'r',        'd',        't',          '?',          '+',
        '-',      'o',        0x6ce8,     PRESS_ESCAPE, PRESS_ESCAPE, PRESS_BACKSPACE,
        PRESS_UP, PRESS_DOWN, PRESS_DOWN, PRESS_END,    PRESS_HOME,   PRESS_PAGE_DOWN};
    static const double values[] = {0, 1, -5, 0.0001, 3e8, -1.5e17, 1e300, NAN};
    static const char *const names[] = {
        "注文数 with a very long name that goes on and on and on and on 注文数注文数",
        "red\x1b[31m", "e\xcc\x81\xff", ""};
    static const char *const tags[] = {"", "k=\x1b]0;title\a,=,,x", "国=日本,b=2", "k=1"};
    seeded random = {3};
    add_rule("heap < 1MB for 1m");
    add_rule("rss grows 1MB in 5s");
    for (int round = 0; round < 3000; round++) {
        if (round % 700 == 0)
            stream_target(&in, (target_label){9, names[round / 700 % 4], "\x1b", 0, NULL}, now);
        note(names[seeded_below(&random, 4)], tags[seeded_below(&random, 4)],
             values[seeded_below(&random, 7)]);
        if (round % 300 == 200)
            view_show_profile(&state, sample_profile());
        if (round % 300 == 150)
            view_show_snapshot(&state, sample_summary(round % 7));
        if (round % 10 == 0) {
            tick(values[seeded_below(&random, 8)], values[seeded_below(&random, 8)]);
            collect((uint32_t)round, (uint32_t)round % 3, values[seeded_below(&random, 8)]);
            tell(EVENT_WARNING, "注文数注文数 warning");
        }
        view_press(&state, keys[seeded_below(&random, ARRAY_LEN(keys))]);
        state.table.shows_deltas = round % 3 == 0;
        screen.unicode = round % 2;
        draw(1 + (int)seeded_below(&random, round % 4 ? 90 : 220),
             1 + (int)seeded_below(&random, round % 4 ? 26 : 70));
        check_cells();
    }
}

Test(layout, the_picker_keeps_its_process_while_others_come_and_go) {
    picker_entry all[] = {{1, "A", "8.0", "me", "", "a", 1e6},
                          {2, "B", "", "me", "", "b", NAN},
                          {3, "注文", "", "me", "abc", "c", 1}};
    picker list = {.hint = "nothing yet"};
    cr_expect_eq(picker_press(&list, PRESS_ENTER), PICKER_GOES_ON);
    picker_show(&list, all + 1, 2);
    picker_press(&list, PRESS_DOWN);
    picker_show(&list, all, 3);
    for (int width = 1; width <= 80; width++) {
        frame_free(&screen);
        screen = frame_new(width, 1 + width / 4, true);
        picker_draw(&list, &screen);
        check_cells();
    }
    expect_part(line(5), "注文");
    cr_expect_eq(picker_press(&list, PRESS_ENTER), PICKER_CHOSE);
    cr_expect_eq(list.chosen_pid, 3);
}

Test(layout, a_map_that_memory_has_left_behind_says_by_how_much_and_a_nearer_gc_limit_leads) {
    tick(10e6, 100e6);
    stream_map(&in,
               &(memory_map){{60e6, 10e6, 0, 10e6, 20e6}, true, {8e9, .gc_heap = 500e6}, {0, 0, 0}},
               now);
    tick(300e6, 515e6);
    draw(80, 24);
    expect_shown("Map 1 s ago +415 MB");
    expect_shown("90%  450 MB of 500 MB");
}

static void see_limits(double heap_limit, double percent) {
    double values[VITAL_COUNT];
    vitals_clear(values);
    values[VITAL_HEAP_LIMIT] = heap_limit;
    values[VITAL_MEMORY] = percent;
    stream_vitals(&in, values, now, false);
    draw(100, 30);
}

Test(layout, the_tightest_limit_is_named_in_the_title_and_the_gauge) {
    leak(30);
    see_limits(NAN, 30);
    expect_part(line(0), "30% of memory limit");
    see_limits(NAN, 70);
    expect_part(line(0), "70% of cgroup limit");
    expect_shown("70%  a parent's, or memory.high");
    see_limits(500e6, 60);
    expect_part(line(0), "60% of GC's limit");
    expect_shown("60%  300 MB of 500 MB");
    expect_shown("╌ GC's limit ╌");
    /* The process is large enough for this share of the GC's limit, but its heap is not. */
    see_limits(700e6, 80);
    expect_part(line(0), "80% of cgroup limit");
}

Test(layout, an_oom_kill_is_said_before_the_verdict) {
    leak(30);
    stream_emit(&in, (stream_event){.kind = EVENT_EXITED, .ending = {ENDING_OOM_KILL}});
    draw(80, 24);
    expect_part(line(0), "OOM-killed at");
    expect_part(line(2), "for lack of memory");
}

Test(layout, a_curve_ends_level_with_the_tick_of_its_value) {
    for (int i = 0; i < 20; i++)
        tick(400e6, 790e6);
    draw(80, 40);
    int ticks = 0;
    for (int row = 0; row < 40; row++)
        if (strstr(line(row), "400 MB ┤") && ++ticks)
            expect_part(line(row), "▄▄▄");
    cr_expect_eq(ticks, 1);
}

Test(layout, the_exit_of_the_last_process_is_no_news_of_the_next) {
    tell(EVENT_EXITED, "Shop (pid 7) exited");
    stream_target(&in, (target_label){8, "Shop", "", 0, NULL}, now);
    tell(EVENT_ATTACHED, "attached");
    draw(80, 24);
    expect_hidden("exited");
}

Test(layout, a_second_snapshot_shows_growth_and_enter_what_holds_it) {
    cr_expect_eq(type("sy"), WISH_SNAPSHOT);
    view_show_snapshot(&state, sample_summary(2));
    draw(80, 24);
    expect_shown("Take another");
    view_show_snapshot(&state, sample_summary(5));
    draw(80, 24);
    expect_part(line(4), "+300 B");
    expect_part(line(4), "Order");
    type("\n");
    draw(80, 24);
    expect_shown("static field Cache\n    -> List<Order>, 532 B\n    -> Order\n");
}

Test(layout, a_profile_lists_methods_in_either_order_and_enter_gives_their_stacks) {
    cr_expect(type("ca") == WISH_PROFILE && state.profile.wanted == PROFILE_ALLOC);
    view_show_profile(&state, sample_profile());
    draw(80, 24);
    expect_part(line(4), "75%");
    expect_part(line(4), "App.Box<T>.Hot");
    type("o\n");
    draw(80, 24);
    expect_shown("75% App.Box<T>.Hot\n    at App.Program.Main\n");
}
