#include "counters/heap_fill.h"

#include "support/expect.h"

static const gc_limit whole = {.total = 100};

static void tick(heap_fill *fill, double heap, double large, double committed) {
    double values[VITAL_COUNT];
    vitals_clear(values);
    values[VITAL_HEAP] = heap;
    values[VITAL_GEN1] = 0;
    values[VITAL_GEN2] = 10;
    values[VITAL_LOH] = large;
    heap_fill_note_tick(fill, values, committed);
}

static void collect(heap_fill *fill, double before, double after, double live) {
    double values[VITAL_COUNT];
    vitals_clear(values);
    values[VITAL_HEAP_BEFORE] = before;
    values[VITAL_HEAP_AFTER] = after;
    values[VITAL_HEAP_LIVE] = live;
    heap_fill_note_collection(fill, values, NAN);
}

Test(heap_fill, what_the_last_full_collection_freed_is_expected_again) {
    heap_fill fill;
    heap_fill_init(&fill);
    collect(&fill, 90, 45, 45);
    tick(&fill, 92, 0, 95);
    expect_near(heap_fill_share(&fill, &whole, 95), 0.47);
    collect(&fill, 92, 90, 90);
    expect_near(heap_fill_share(&fill, &whole, 95), 0.9);
}

Test(heap_fill, so_is_what_others_freed_just_before_it) {
    heap_fill fill;
    heap_fill_init(&fill);
    collect(&fill, 90, 50, NAN);
    collect(&fill, 50, 45, 45);
    collect(&fill, 47, 45, 45);
    collect(&fill, 80, 75, NAN);
    tick(&fill, 92, 0, 95);
    expect_near(heap_fill_share(&fill, &whole, 95), 0.47);
}

Test(heap_fill, between_ticks_it_grows_with_what_is_committed) {
    heap_fill fill;
    heap_fill_init(&fill);
    tick(&fill, 50, 0, 60);
    expect_near(heap_fill_share(&fill, &whole, 80), 0.7);
    expect_near(heap_fill_share(&fill, &whole, NAN), 0.5);
    heap_fill_forget_size(&fill);
    expect_near(heap_fill_share(&fill, &whole, 80), 0.8);
    cr_expect(isnan(heap_fill_share(&fill, &whole, NAN)));
}

Test(heap_fill, the_heap_that_grows_meets_its_own_limit) {
    const gc_limit parts = {.total = 300, .of_heap = {200, 100}};
    heap_fill fill;
    heap_fill_init(&fill);
    tick(&fill, 30, 20, NAN);
    tick(&fill, 90, 40, NAN);
    expect_near(heap_fill_share(&fill, &parts, NAN), 0.8);
    expect_near(heap_fill_ceiling(&fill, &parts), 110);
}
