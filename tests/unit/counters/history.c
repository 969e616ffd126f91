#include "counters/history.h"

#include "support/expect.h"

static void add_second(history *past, int second) {
    observer feed = history_observer(past);
    moment time = {second * NS_PER_S, second};
    double values[VITAL_COUNT];
    vitals_clear(values);
    values[VITAL_RSS] = second;
    feed.on_vitals(past, values, time, true);
    feed.on_collection(
        past, &(gc_record){.number = (uint32_t)second, .generation = 2, .end_ns = time.steady_ns});
    feed.on_map(past, &(memory_map){.found_gc_heap = true}, time);
    feed.on_event(past, &(stream_event){.kind = EVENT_CAPTURED, .rule = "manual", .path = "a.dmp"});
}

Test(history, a_copy_outlives_its_original_and_goes_on) {
    history *past = history_new(16);
    history_observer(past).on_target(past, &(target_label){1, "Shop", "", 77, NULL}, (moment){0});
    for (int second = 1; second <= 5; second++)
        add_second(past, second);
    history *copy = history_copy(past);
    add_second(past, 6);
    history_free(past);
    cr_expect(copy->started_ms == 77 && copy->vitals[VITAL_RSS].items[4].mean == 5);
    cr_expect_eq(history_collection(copy, 0)->number, 5);
    expect_text(copy->marks[4].path, "a.dmp");
    for (int second = 6; second <= 1100; second++)
        add_second(copy, second);
    cr_expect_eq(value_history_latest(&copy->vitals[VITAL_RSS]), 1100);
    history_free(copy);
}
