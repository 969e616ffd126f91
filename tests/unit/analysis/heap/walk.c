#include "analysis/heap/paths.h"
#include "analysis/heap/walks.h"
#include "analysis/type_name.h"
#include "base/memory.h"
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
    made_up_heap heap = sample_heap(3);
    heap.refers[3][1] = true;
    for (int dropped = 1; dropped < 12; dropped++) {
        faulty_feed feed = {heap_walk_new(true), .dropped = dropped};
        heap_emit(&heap, feed_faultily, &feed);
        heap_summary *summary =
            heap_walk_finish(feed.walk, (heap_ending){.saw_end_mark = true}, NULL);
        cr_expect(feed.dropped_id && !summary->complete, "without event %d", dropped);
        heap_summary_free(summary);
    }
}

Test(heap_walk, so_does_a_loss_that_only_the_stream_shows) {
    const heap_ending endings[] = {{1, true}, {0, false}};
    made_up_heap heap = sample_heap(3);
    for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
        heap_walk *walk = heap_walk_new(i == 0);
        heap_emit(&heap, feed_walk, walk);
        heap_summary *summary = heap_walk_finish(walk, endings[i], NULL);
        cr_expect(!summary->complete && summary->objects == 4);
        heap_summary_free(summary);
    }
}

Test(heap_walk, a_second_walk_in_the_stream_is_left_out) {
    made_up_heap first = sample_heap(3);
    made_up_heap second = sample_heap(9);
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
    made_up_heap heap = sample_heap(12);
    heap.depends[3][4] = heap.refers[5][0] = true;
    heap.held[6] = BY_STACK;
    buffer text = {0};
    for (int round = 0; round < 1500; round++) {
        faulty_feed feed = {heap_walk_new(true), .dropped = -1, .damage = &random};
        heap_emit(&heap, feed_faultily, &feed);
        heap_summary *summary =
            heap_walk_finish(feed.walk, (heap_ending){.saw_end_mark = true}, NULL);
        heap_report content = {summary, 0,
                               round % 2 && summary->type_count ? summary->types : NULL};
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
    made_up_heap heap = {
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

Test(type_name, reads_as_c_sharp_does) {
    static const char *const cases[][2] = {
        {"System.Byte[]", "byte[]"},
        {"System.Int32[,][]", "int[][,]"},
        {"System.Collections.Generic.Dictionary`2+Entry[System.String,Shop.Order[]][]",
         "Dictionary<string, Order[]>.Entry[]"},
        {"Shop.Outer`1+Inner`1[System.Nullable`1[System.Int64],System.Object]",
         "Outer<long?>.Inner<object>"},
        {"System.Func`2[System.ValueTuple`2[System.Int32,A.B],C]", "Func<(int, B), C>"},
        {"Shop.Program+<A.I<x,y>.Run>d__3", "Program.<A.I<x,y>.Run>d__3"},
        {"Entry[System.String,System.Char*][]", "Entry<string, char*>[]"},
        {"Broken`1[A.B", "Broken`1[A.B"},
    };
    buffer name = {0};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        buffer_truncate(&name, 0);
        type_name_add(&name, cases[i][0], false);
        expect_text(name.data, cases[i][1]);
    }
    buffer_free(&name);
}

Test(type_name, any_text_gives_a_name) {
    static const char *const pieces[] = {"A",
                                         ".",
                                         "+",
                                         "`",
                                         "2",
                                         "[",
                                         "[A",
                                         "]",
                                         ",",
                                         "<",
                                         ">",
                                         "*",
                                         "[]",
                                         "System.Int32",
                                         "System.Nullable`1[",
                                         NULL};
    seeded random = {8};
    buffer text = {0};
    buffer name = {0};
    for (int round = 0; round < 20000; round++) {
        buffer_truncate(&text, 0);
        buffer_truncate(&name, 0);
        seeded_join(&random, &text, pieces, round % 100 ? 10 : 300);
        type_name_add(&name, buffer_text(&text), round % 2);
        if (!name.size != !text.size)
            cr_assert_fail("%s", text.data);
    }
    buffer_free(&text);
    buffer_free(&name);
}
