#include "support/expect.h"
#include "support/seeded.h"
#include "support/trace_builder.h"

static const built_field fields[] = {
    {"Name", FIELD_TEXT}, {"Count", FIELD_I32}, {"Text", FIELD_TEXT}, {0}};

static void build(buffer *trace, uint32_t skip_after) {
    buffer_truncate(trace, 0);
    trace_begin(trace);
    trace_define(trace, 1, "Shop", 9, "Order", fields);
    for (uint32_t i = 1; i <= 5; i++) {
        buffer payload = {0};
        payload_add_text(&payload, "caf\xc3\xa9");
        buffer_add_u32(&payload, -i);
        payload_add_text(&payload, "2,5");
        trace_add_event(trace, 1, i > skip_after ? i + 3 : i, (uint64_t)i * 1000,
                        buffer_span(&payload));
        buffer_free(&payload);
    }
}

static int orders_seen;

static void check_order(const nettrace_event *event) {
    static const char *const names[] = {"Text", "Absent", "Count"};
    field_value values[3];
    orders_seen++;
    static const char *const other_names[] = {"Count"};
    cr_assert(metadata_read_fields(event->metadata, event->payload, other_names, 1, values));
    double count = field_number(values[0]);
    cr_assert(metadata_read_fields(event->metadata, event->payload, names, 3, values));
    cr_expect_eq(field_number(values[2]), count);
    expect_text(event->metadata->provider, "Shop");
    cr_expect_eq(event->time_ns, (int64_t)orders_seen * 1000);
    expect_near(field_number(values[0]), 2.5);
    cr_expect(isnan(field_number(values[1])));
    expect_near(field_number(values[2]), -orders_seen);
}

Test(nettrace, reads_fields_by_the_streams_metadata) {
    buffer trace = {0};
    build(&trace, 5);
    trace_end(&trace);
    trace_summary whole = trace_decode(buffer_span(&trace), trace.size, 0, check_order);
    cr_expect(whole.status == NETTRACE_END && orders_seen == 5 && whole.lost == 0);
    buffer_free(&trace);
}

Test(nettrace, gives_the_same_events_however_the_bytes_are_split) {
    buffer trace = {0};
    build(&trace, 5);
    trace_end(&trace);
    trace_summary whole = trace_decode(buffer_span(&trace), trace.size, 0, NULL);
    for (size_t step = 1; step < trace.size; step++) {
        trace_summary split = trace_decode(buffer_span(&trace), step, 0, NULL);
        cr_assert(split.status == NETTRACE_END && split.digest == whole.digest, "step %zu", step);
    }
    buffer_free(&trace);
}

Test(nettrace, a_stream_cut_anywhere_is_unfinished_and_not_damaged) {
    buffer trace = {0};
    build(&trace, 5);
    for (size_t size = 1; size <= trace.size; size++)
        cr_assert_eq(trace_decode((span){buffer_span(&trace).data, size}, size, 0, NULL).status,
                     NETTRACE_NEED_BYTES, "size %zu", size);
    buffer_free(&trace);
}

Test(nettrace, counts_loss_from_gaps_and_from_sequence_points) {
    buffer trace = {0};
    build(&trace, 2);
    cr_expect_eq(trace_decode(buffer_span(&trace), 64, 0, NULL).lost, 3);
    trace_add_sequence_point(&trace, 18);
    cr_expect_eq(trace_decode(buffer_span(&trace), 64, 0, NULL).lost, 13);
    buffer_free(&trace);
}

Test(nettrace, refuses_other_formats_by_name) {
    const uint8_t seven[] = "Nettrace\0\0\0\0\7\0\0\0";
    const uint8_t other[] = "GET / HTTP/1.1\r\n";
    trace_summary summary = trace_decode((span){seven, sizeof seven}, 64, 0, NULL);
    expect_part(summary.failure.cause, "version 7; nettrace 4 to 6");
    summary = trace_decode((span){other, sizeof other}, 64, 0, NULL);
    expect_part(summary.failure.cause, "not a nettrace");
}

Test(nettrace, refuses_an_oversized_block_before_buffering_it) {
    buffer trace = {0};
    trace_begin(&trace);
    buffer_add(&trace, "\5\5\1\2\0\0\0\2\0\0\0\12\0\0\0EventBlock\6", 26);
    buffer_add_u32(&trace, NETTRACE_MAX_BLOCK + 1);
    trace_summary summary = trace_decode(buffer_span(&trace), trace.size, 0, NULL);
    cr_expect_eq(summary.status, NETTRACE_ERROR);
    expect_part(summary.failure.cause, "16 MiB");
    buffer_free(&trace);
}

static void read_any_fields(const nettrace_event *event) {
    static const char *const names[] = {"Count", "Text"};
    field_value values[2];
    if (metadata_read_fields(event->metadata, event->payload, names, 2, values) &&
        values[1].bytes.size > event->payload.size)
        cr_assert_fail("a field is larger than its event");
}

Test(nettrace, damage_ends_the_same_way_however_the_bytes_are_split) {
    seeded random = {5};
    buffer trace = {0};
    for (uint64_t round = 1; round <= 3000; round++) {
        build(&trace, 5);
        trace_end(&trace);
        seeded_damage(&random, &trace);
        trace_summary whole = trace_decode(buffer_span(&trace), SIZE_MAX, 0, read_any_fields);
        trace_summary split = trace_decode(buffer_span(&trace), 40, round, NULL);
        if (whole.status != split.status || whole.digest != split.digest ||
            (whole.status == NETTRACE_ERROR && !whole.failure.cause[0]))
            cr_assert_fail("round %d", (int)round);
    }
    buffer_free(&trace);
}
