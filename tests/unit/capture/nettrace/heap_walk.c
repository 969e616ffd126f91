#include "analysis/heap/paths.h"
#include "base/memory.h"
#include "capture/nettrace/fake_walk.h"
#include "output/heap_report.h"
#include "support/expect.h"
#include "support/seeded.h"

typedef struct {
    heap_walk *walk;
    int seen, dropped;
    uint32_t dropped_id;
    seeded *damage;
} faulty_feed;

static void feed_faultily(void *context, uint32_t event_id, buffer *payload) {
    faulty_feed *feed = context;
    if (feed->damage && seeded_below(feed->damage, 6) == 0)
        seeded_damage(feed->damage, payload);
    if (feed->seen++ == feed->dropped)
        feed->dropped_id = event_id;
    else
        feed_walk(feed->walk, event_id, payload);
}

Test(heap_walk, any_lost_object_reference_or_name_makes_it_incomplete) {
    fake_heap heap = sample_heap(3);
    heap.refers[3][1] = true;
    for (int dropped = 1; dropped < 12; dropped++) {
        faulty_feed feed = {heap_walk_new(true), .dropped = dropped};
        heap_emit(&heap, feed_faultily, &feed);
        heap_summary *summary =
            heap_walk_finish(feed.walk, (heap_ending){.saw_end_mark = true}, NULL);
        cr_expect(feed.dropped_id && !summary->complete, "without event %d", dropped);
        cr_expect_eq(summary->gap, HEAP_INCONSISTENT);
        heap_summary_free(summary);
    }
}

Test(heap_walk, so_does_a_loss_that_only_the_stream_shows) {
    const heap_ending endings[] = {{1, true}, {0, false}};
    fake_heap heap = sample_heap(3);
    for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
        heap_walk *walk = heap_walk_new(i == 0);
        heap_emit(&heap, feed_walk, walk);
        heap_summary *summary = heap_walk_finish(walk, endings[i], NULL);
        cr_expect(!summary->complete && summary->objects == 4);
        cr_expect_eq(summary->gap, i == 0 ? HEAP_OVERFLOWED : HEAP_CUT_SHORT);
        heap_summary_free(summary);
    }
}

Test(heap_walk, a_second_walk_in_the_stream_is_left_out) {
    fake_heap first = sample_heap(3);
    fake_heap second = sample_heap(9);
    for (int held = BY_STATIC; held <= BY_STACK; held++) {
        heap_walk *walk = heap_walk_new(true);
        second.held[0] = held;
        heap_emit(&first, feed_walk, walk);
        heap_emit(&second, feed_walk, walk);
        heap_summary *summary = heap_walk_finish(walk, (heap_ending){.saw_end_mark = true}, NULL);
        cr_expect(summary->complete && type_named(summary, "Order")->count == 3);
        heap_summary_free(summary);
    }
}

Test(heap_walk, damaged_events_give_a_summary_in_every_format) {
    seeded random = {4};
    fake_heap heap = sample_heap(12);
    heap.depends[3][4] = heap.refers[5][0] = true;
    heap.held[6] = BY_STACK;
    buffer text = {0};
    for (int round = 0; round < 1500; round++) {
        faulty_feed feed = {heap_walk_new(true), .dropped = -1, .damage = &random};
        heap_emit(&heap, feed_faultily, &feed);
        heap_summary *summary =
            heap_walk_finish(feed.walk, (heap_ending){.saw_end_mark = true}, NULL);
        heap_report content = {summary, 0, round % 2 && summary->type_count ? summary->types : NULL,
                               round % 4 == 1};
        buffer_truncate(&text, 0);
        heap_add_text(&text, &content);
        heap_add_json(&text, &content);
        heap_add_csv(&text, &content);
        cr_assert(summary->objects <= 13 && !strchr(text.data, '\x1b'));
        heap_summary_free(summary);
    }
    buffer_free(&text);
}

Test(heap_walk, a_diff_has_what_grew_first_and_what_has_gone_last) {
    static const char *const names[] = {"A.Twin", "B.Twin", "Shop.Order", "Shop.Order", NULL};
    fake_heap heap = {
        .count = 4, .types = {0, 1, 2, 3}, .sizes = {10, 20, 500, 500}, .names = names};
    heap_summary *older = sample_summary(3);
    heap_summary *summary = summary_of(&heap);
    heap_summary_diff(summary, older);
    buffer text = {0};
    heap_add_csv(&text, &(heap_report){.summary = summary});
    expect_text(text.data,
                "name,count,bytes,retained,count_delta,bytes_delta,full_name\n"
                "Order,2,1000,1000,-1,700,Shop.Order\n"
                "B.Twin,1,20,20,1,20,B.Twin\n"
                "A.Twin,1,10,10,1,10,A.Twin\n"
                "List<Order>,0,0,0,-1,-32,System.Collections.Generic.List<Shop.Order>\n");
    buffer_free(&text);
    heap_summary_free(summary);
    heap_summary_free(older);
}
