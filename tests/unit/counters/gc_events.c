#include "counters/gc_events.h"

#include "support/expect.h"
#include "support/seeded.h"

static gc_tracker *tracker;
static gc_record last;
static int collections;
static uint64_t thread;

static void on_collection(void *context, const gc_record *collection) {
    (void)context;
    if (collection->pause_ns < 0 || collection->promoted > collection->after)
        cr_assert_fail("an unsound collection");
    last = *collection;
    collections++;
}

static void begin(void) {
    tracker = gc_tracker_new(on_collection, NULL);
}

static void end(void) {
    gc_tracker_free(tracker);
}

TestSuite(gc_events, .init = begin, .fini = end);

static void add(uint32_t id, int64_t time_ns, const uint32_t *words, size_t size) {
    event_metadata metadata = {.provider = GC_PROVIDER, .event_id = id};
    gc_tracker_add(tracker, &(nettrace_event){.metadata = &metadata,
                                              .time_ns = time_ns,
                                              .thread = thread,
                                              .payload = {(const uint8_t *)words, size}});
}

Test(gc_events, are_put_in_order_and_never_promote_more_than_the_heap) {
    const uint32_t stats[24] = {[0] = 10, [2] = 30, [8] = 100, [10] = 100};
    add(2, 500, (uint32_t[]){7, 2}, 8);
    add(4, 510, stats, 94);
    add(9, 100, (uint32_t[]){1}, 4);
    add(1, 110, (uint32_t[]){7, 2, 0, 1}, 16);
    add(3, 130, NULL, 0);
    gc_tracker_flush(tracker);
    cr_assert_eq(collections, 1);
    cr_expect(last.background && last.generation == 2 && last.after == 110 && last.promoted == 110);
    cr_expect(last.pause_ns == 30 && gc_tracker_take_pause_ns(tracker) == 30 && isnan(last.before));
}

Test(gc_events, the_samplers_restart_does_not_end_a_pause) {
    const uint32_t stats[24] = {10};
    thread = 1;
    add(9, 90, (uint32_t[]){0}, 4);
    add(3, 105, NULL, 0);
    thread = 2;
    add(9, 100, (uint32_t[]){1}, 4);
    add(1, 110, (uint32_t[]){7, 0, 0, 0}, 16);
    add(2, 500, (uint32_t[]){7, 0}, 8);
    add(4, 510, stats, 94);
    // Under the server GC another thread restarts the runtime.
    thread = 3;
    add(3, 600, NULL, 0);
    gc_tracker_flush(tracker);
    cr_expect(collections == 1 && last.pause_ns == 500);
}

Test(gc_events, any_sequence_gives_sound_collections) {
    const uint32_t ids[] = {1, 2, 3, 4, 9, 204};
    seeded random = {12};
    for (int round = 0; round < 50000; round++) {
        uint32_t words[64];
        for (size_t i = 0; i < 64; i++)
            words[i] = (uint32_t)seeded_below(&random, 3);
        add(ids[seeded_below(&random, 6)], (int64_t)seeded_below(&random, 1000000), words,
            seeded_below(&random, sizeof words));
        if (round % 20 == 0)
            gc_tracker_flush(tracker);
    }
    cr_expect_gt(collections, 0);
}
