#include "base/memory.h"
#include "capture/nettrace/fake_trace.h"
#include "output/profile_report.h"
#include "support/expect.h"
#include "support/seeded.h"
#include "support/trace_builder.h"

#include <jansson.h>

static void expect_folded(profile *found, const char *wanted) {
    buffer text = {0};
    profile_add_folded(&text, &(profile_report){.found = found, .subject = ""});
    expect_text(buffer_text(&text), wanted);
    buffer_free(&text);
    profile_free(found);
}

static profile *mixed_profile(bool keeps_waiting, uint16_t major) {
    profile_decoder *trace =
        profile_decoder_new((profile_options){PROFILE_ANY, keeps_waiting, false, NULL});
    feed_sample(trace, 1, MANAGED, STACK(HOT, MAIN));
    feed_sample(trace, 1, OUTSIDE, STACK(POLL, HOT, MAIN));
    feed_sample(trace, 1, OUTSIDE, STACK(HOT, MAIN));
    feed_sample(trace, 2, OUTSIDE, STACK(SLEEP, MAIN));
    return finish_with_rundown(trace, major);
}

Test(profile_decoder, leaves_out_waiting_threads_and_polling_frames) {
    expect_folded(mixed_profile(false, 10), "App.Program.Main;App.Box<T>.Hot 2\n");
    expect_folded(
        mixed_profile(true, 10),
        "App.Program.Main;App.Box<T>.Hot 3\nApp.Program.Main;System.Threading.Thread.Sleep 1\n");
}

Test(profile_decoder, a_thread_that_wakes_from_sleep_was_not_running) {
    profile_decoder *trace = profile_decoder_new((profile_options){0});
    feed_sample(trace, 1, MANAGED, STACK(HOT, MAIN));
    feed_sample(trace, 2, MANAGED, STACK(SLEEP, MAIN));
    feed_sample(trace, 2, OUTSIDE, STACK(POLL, SLEEP, MAIN));
    expect_folded(finish_with_rundown(trace, 10), "App.Program.Main;App.Box<T>.Hot 1\n");
}

Test(profile_decoder, the_waits_of_the_pool_and_of_sockets_are_left_out_under_either_tag) {
    for (uint16_t major = 8; major <= 11; major++) {
        profile_decoder *trace = profile_decoder_new((profile_options){0});
        feed_sample(trace, 1, MANAGED, STACK(HOT, MAIN));
        for (uint32_t method = 6; method <= 8; method++)
            for (uint32_t tag = OUTSIDE; tag <= MANAGED; tag++)
                feed_sample(trace, 2, tag, STACK(METHOD_AT(method) + 8, MAIN));
        expect_folded(finish_with_rundown(trace, major), "App.Program.Main;App.Box<T>.Hot 1\n");
    }
}

Test(profile_decoder, a_stop_in_the_entry_to_a_lock_is_its_callers_time) {
    const uint64_t lock = METHOD_AT(5) + 8;
    profile_decoder *trace = profile_decoder_new((profile_options){0});
    feed_sample(trace, 1, MANAGED, STACK(lock, HOT, MAIN));
    feed_sample(trace, 2, OUTSIDE, STACK(lock, MAIN));
    expect_folded(finish_with_rundown(trace, 10), "App.Program.Main;App.Box<T>.Hot 1\n");
}

static void feed_allocation(profile_decoder *trace, bool is_tick, const char *type, uint64_t size) {
    buffer payload = {0};
    buffer_add_repeated(&payload, 0, is_tick ? 10 : 6);
    if (is_tick)
        buffer_add_u64(&payload, size);
    buffer_add_u64(&payload, 0);
    payload_add_text(&payload, type);
    buffer_add_u64(&payload, 0);
    buffer_add_u64(&payload, size);
    buffer_add_u64(&payload, 0);
    feed_event(trace, GC_PROVIDER, is_tick ? 10 : 303, 1, buffer_span(&payload), STACK(MAIN));
    buffer_free(&payload);
}

static profile *allocations_of(const char *type) {
    profile_decoder *trace =
        profile_decoder_new((profile_options){.kind = PROFILE_ALLOC, .type = type});
    feed_allocation(trace, true, "Shop.Order", 100000);
    feed_allocation(trace, false, "Shop.Order", 24);
    feed_allocation(trace, false, "System.Byte[]", 8000000);
    return finish_with_rundown(trace, 10);
}

Test(profile_decoder, allocation_samples_replace_ticks_and_weigh_by_their_chance) {
    expect_folded(allocations_of(NULL),
                  "App.Program.Main;Shop.Order 102412\nApp.Program.Main;byte[] 8000000\n");
}

Test(profile_decoder, keeps_one_type_by_any_of_its_names) {
    expect_folded(allocations_of("Order"), "App.Program.Main;Shop.Order 102412\n");
    expect_folded(allocations_of("System.Byte[]"), "App.Program.Main;byte[] 8000000\n");
    expect_folded(allocations_of("rder"), "");
}

Test(profile_decoder, goes_by_the_top_frame_on_dotnet_9) {
    expect_folded(mixed_profile(false, 9), "App.Program.Main;App.Box<T>.Hot 3\n");
    profile_decoder *trace = profile_decoder_new((profile_options){0});
    for (uint64_t i = 0; i < 3; i++) {
        feed_sample(trace, 1, OUTSIDE, STACK(HOT + i, MAIN));
        feed_sample(trace, 2, OUTSIDE, STACK(MAIN));
    }
    expect_folded(finish_with_rundown(trace, 9), "App.Program.Main;App.Box<T>.Hot 3\n");
}

Test(profile_decoder, recursion_counts_once_and_a_return_address_belongs_to_its_call) {
    profile_decoder *trace = profile_decoder_new((profile_options){0});
    feed_sample(trace, 1, MANAGED, STACK(ODD, HOT, HOT, 5, 6, METHOD_AT(0) + 0x100));
    profile *found = finish_with_rundown(trace, 8);
    for (size_t i = 0; i < found->frame_count; i++)
        cr_expect_leq(found->frames[i].total, 1);
    expect_folded(found,
                  "App.Program.Main;(unknown);App.Box<T>.Hot;App.Box<T>.Hot;a,b\\x0a\"\\x1b 1\n");
}

Test(profile_decoder, messages_that_all_differ_do_not_crowd_out_their_type) {
    profile_decoder *trace = profile_decoder_new((profile_options){.kind = PROFILE_EXCEPTIONS});
    buffer payload = {0};
    for (int i = 0; i < 10100; i++) {
        buffer_truncate(&payload, 0);
        payload_add_text(&payload, "Oops");
        payload_add_text(&payload, format_exact(i).text);
        feed_event(trace, GC_PROVIDER, 80, 1, buffer_span(&payload), STACK(MAIN));
    }
    profile *found = finish_with_rundown(trace, 8);
    size_t count = 0;
    uint32_t *ranked = profile_rank(found, LABELS_BY_TOTAL, &count);
    expect_text(found->frames[ranked[0]].name, "Oops: (other messages)");
    cr_expect(found->frames[ranked[0]].total == 100 && found->nodes[0].total == 10100);
    free(ranked);
    profile_free(found);
    buffer_free(&payload);
}

Test(profile_decoder, any_events_give_a_whole_tree_and_valid_json) {
    static const uint32_t ids[] = {1, 2, 3, 4, 9, 10, 80, 143, 204, 303};
    seeded random = {12};
    buffer bytes = {0};
    for (int round = 0; round < 300; round++) {
        profile_decoder *trace = profile_decoder_new(
            (profile_options){seeded_below(&random, PROFILE_ANY + 1), round % 2, true, NULL});
        for (size_t events = seeded_below(&random, 60); events > 0; events--) {
            uint64_t stack[6];
            for (size_t i = 0; i < ARRAY_LEN(stack); i++)
                stack[i] = METHOD_AT(seeded_below(&random, 6)) + 8;
            span addresses = {(const uint8_t *)stack, seeded_below(&random, sizeof stack)};
            buffer_truncate(&bytes, 0);
            for (size_t size = seeded_below(&random, 120); size > 0; size--)
                buffer_add_char(&bytes,
                                (char)(seeded_below(&random, 2) ? seeded_next(&random) : 0));
            feed_sample(trace, seeded_below(&random, 3), (uint32_t)seeded_below(&random, 3),
                        addresses);
            feed_event(trace, GC_PROVIDER, ids[seeded_below(&random, ARRAY_LEN(ids))], 1,
                       buffer_span(&bytes), addresses);
        }
        profile *found = finish_with_rundown(trace, 8 + round % 3);
        double selves = 0;
        for (size_t i = 0; i < found->node_count; i++)
            selves += found->nodes[i].self;
        expect_near(selves, found->nodes[0].total);
        profile_report content = {.found = found, .subject = "\x1b"};
        buffer_truncate(&bytes, 0);
        profile_add_speedscope(&bytes, &content);
        json_t *parsed = json_loads(bytes.data, JSON_DECODE_INT_AS_REAL, NULL);
        cr_assert_not_null(parsed, "%s", bytes.data);
        json_decref(parsed);
        profile_add_text(&bytes, &content);
        cr_assert_null(strchr(bytes.data, '\x1b'));
        profile_free(found);
    }
    buffer_free(&bytes);
}
