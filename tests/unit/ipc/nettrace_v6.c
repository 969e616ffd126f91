#include "base/memory.h"
#include "support/expect.h"
#include "support/seeded.h"
#include "support/trace_v6_builder.h"

enum {
    EVENTS = 120,
    THREADS = 3
};

static buffer trace;
static buffer seen;

static void free_buffers(void) {
    buffer_free(&trace);
    buffer_free(&seen);
}

TestSuite(nettrace_v6, .fini = free_buffers);

static void describe(const nettrace_event *event) {
    buffer_printf(&seen, "%s#%u %u/%lu v%d;", event->metadata->name, event->metadata->id,
                  event->pid, event->thread, (int)nettrace_event_version(event));
}

static trace_summary decode(void (*on_event)(const nettrace_event *)) {
    buffer_truncate(&seen, 0);
    return trace_decode(buffer_span(&trace), trace.size, 0, on_event);
}

static void begin(void) {
    buffer_truncate(&trace, 0);
    v6_begin(&trace, 0, NULL);
    v6_define(&trace, 1, "Ward", 7, "Visit", BYTES(""));
    v6_add_thread(&trace, 1, 42, 43);
}

static void add_visit(uint32_t sequence) {
    v6_add_event(&trace, (v6_event){.id = 1, .thread = 1, .sequence = sequence});
}

static void expect_damage(const char *cause) {
    trace_summary summary = decode(NULL);
    cr_expect_eq(summary.status, NETTRACE_ERROR);
    expect_part(summary.failure.cause, cause);
}

static v6_event written[EVENTS];
static size_t checked;

/* Gives how many events it skips in the threads' numbers. */
static uint64_t build_any(uint64_t seed, bool is_compressed) {
    static const uint8_t noise[300] = "some bytes of a payload";
    seeded random = {seed};
    uint32_t sequences[THREADS] = {0};
    uint64_t time_ns = 0;
    uint64_t skipped = 0;
    buffer_truncate(&trace, 0);
    v6_begin(&trace, 0, NULL);
    v6_define(&trace, 1, "Ward", 1, "Visit", BYTES(""));
    v6_define(&trace, 2, "Ward", 2, "Leave", BYTES(""));
    for (uint64_t i = 0; i < THREADS; i++)
        v6_add_thread(&trace, i << 40, 100 + (uint32_t)i, 200 + i);
    for (size_t i = 0; i < EVENTS; i++) {
        uint64_t thread = seeded_below(&random, THREADS);
        uint32_t gap = seeded_below(&random, 8) ? 0 : 3;
        skipped += gap;
        written[i] = (v6_event){
            .id = 1 + (uint32_t)seeded_below(&random, 2),
            .sequence = sequences[thread] += 1 + gap,
            .stack = (uint32_t)seeded_below(&random, 2) * 300,
            .labels = (uint32_t)seeded_below(&random, 2) * 200,
            .thread = thread << 40,
            .time_ns = time_ns += seeded_next(&random) >> (24 + seeded_below(&random, 40)),
            .payload = {noise, seeded_below(&random, 20) ? seeded_below(&random, 3) : 131}};
    }
    v6_add_events(&trace, written, 50, is_compressed);
    v6_add_point(&trace, 0);
    v6_add_events(&trace, written + 50, EVENTS - 50, is_compressed);
    v6_end(&trace);
    return skipped;
}

static void check_next(const nettrace_event *event) {
    const v6_event *wanted = &written[checked++];
    if (event->metadata->event_id != wanted->id || event->time_ns != (int64_t)wanted->time_ns ||
        event->pid != 100 + (wanted->thread >> 40) || event->thread != event->pid + 100 ||
        event->stack_id != wanted->stack || event->payload.size != wanted->payload.size ||
        memcmp(event->payload.data, wanted->payload.data, event->payload.size) != 0)
        cr_assert_fail("event %zu differs", checked - 1);
}

Test(nettrace_v6, gives_what_was_written_in_any_pieces) {
    for (uint64_t seed = 1; seed <= 60; seed++) {
        uint64_t skipped = build_any(seed, seed % 2);
        checked = 0;
        trace_summary summary = trace_decode(buffer_span(&trace), seed * seed, seed, check_next);
        cr_assert(summary.status == NETTRACE_END && summary.events == EVENTS, "seed %lu", seed);
        cr_assert_eq(summary.lost, skipped);
    }
}

Test(nettrace_v6, cut_anywhere_it_gives_the_whole_blocks_and_waits) {
    build_any(5, true);
    for (size_t size = 1; size < trace.size; size++) {
        checked = 0;
        trace_summary cut =
            trace_decode((span){buffer_span(&trace).data, size}, size, 0, check_next);
        if (cut.status != NETTRACE_NEED_BYTES ||
            (size + 4 >= trace.size ? cut.events != EVENTS : cut.events != 0 && cut.events != 50))
            cr_assert_fail("size %zu", size);
    }
}

Test(nettrace_v6, damage_gives_the_same_in_any_pieces) {
    size_t refused = 0;
    for (uint64_t seed = 1; seed <= 600; seed++) {
        build_any(seed, seed % 2);
        seeded_damage(&(seeded){seed}, &trace);
        trace_summary whole = decode(NULL);
        trace_summary split = trace_decode(buffer_span(&trace), 90, seed, NULL);
        refused += whole.status == NETTRACE_ERROR;
        if (whole.status != split.status || whole.digest != split.digest ||
            whole.lost != split.lost)
            cr_assert_fail("seed %lu", seed);
    }
    cr_expect_gt(refused, 50);
}

Test(nettrace_v6, skips_what_a_newer_minor_version_adds) {
    v6_begin(&trace, 9, (const char *[]){"Host", "a", "ProcessId", "77", NULL});
    v6_add_block(&trace, 200, BYTES("a new kind of block"));
    v6_define(&trace, 1, "Ward", 7, "Visit", BYTES("\0\0\5\0\77new!and more"));
    v6_add_block(&trace, V6_THREADS, BYTES("\6\0\1\3\11\77\2\5"));
    v6_add_block(&trace, V6_LABELS, BYTES("\1\0\0\0\1\0\0\0\377new"));
    v6_add_event(&trace, (v6_event){.id = 1, .thread = 1, .sequence = 1, .labels = 1});
    v6_end(&trace);
    cr_expect_eq(decode(describe).status, NETTRACE_END);
    expect_text(seen.data, "Visit#1 77/9 v-1;");
}

Test(nettrace_v6, a_version_comes_from_the_labels_or_else_the_metadata) {
    begin();
    v6_define(&trace, 1, "Ward", 7, "Visit",
              BYTES("\0\0\53\0\1\11\3keywords\4\1m\5\1d\6\1k\1v\7a provider's id.\10\4\11\3"));
    v6_add_block(&trace, V6_LABELS,
                 BYTES("\1\0\0\0\2\0\0\0\1an activity's id\2and a related on\3the trace's id.."
                       "\204a span.."
                       "\5\1k\1v\6\1n\201\1\7\1\10keywords\12\0\211\4"));
    for (uint32_t labels = 0; labels < 4; labels++)
        v6_add_event(&trace, (v6_event){.id = 1, .thread = 1, .labels = labels});
    v6_add_point(&trace, 0);
    v6_add_event(&trace, (v6_event){.id = 1, .thread = 1, .labels = 2});
    decode(describe);
    expect_text(seen.data, "Visit#2 42/43 v3;Visit#2 42/43 v3;Visit#2 42/43 v0;Visit#2 42/43 v3;"
                           "Visit#2 42/43 v3;");
}

Test(nettrace_v6, ids_may_be_used_again_after_a_sequence_point) {
    begin();
    add_visit(1);
    v6_add_point(&trace, 3);
    v6_define(&trace, 1, "Ward", 8, "Leave", BYTES(""));
    v6_define(&trace, 2, "Ward", 7, "Visit", BYTES(""));
    v6_add_thread(&trace, 1, 50, 51);
    add_visit(900);
    v6_add_event(&trace, (v6_event){.id = 2, .thread = 1, .sequence = 901});
    cr_expect_eq(decode(describe).lost, 0);
    expect_text(seen.data, "Visit#1 42/43 v-1;Leave#2 50/51 v-1;Visit#1 50/51 v-1;");
}

Test(nettrace_v6, what_was_forgotten_cannot_be_named) {
    static const char *const causes[] = {"has no thread", "has no thread", "has no metadata"};
    for (uint32_t flags = 0; flags < ARRAY_LEN(causes); flags++) {
        begin();
        if (flags)
            v6_add_point(&trace, flags);
        else
            v6_add_block(&trace, V6_REMOVED_THREADS, BYTES("\1\0"));
        add_visit(1);
        expect_damage(causes[flags]);
    }
}

Test(nettrace_v6, counts_loss_at_points_and_at_the_end_of_a_thread) {
    begin();
    add_visit(1);
    v6_add_block(&trace, V6_POINT, BYTES("the time\0\0\0\0\1\0\0\0\1\5"));
    cr_expect_eq(decode(NULL).lost, 4);
    v6_add_block(&trace, V6_REMOVED_THREADS, BYTES("\1\17"));
    cr_expect_eq(decode(NULL).lost, 14);
    v6_add_thread(&trace, 1, 42, 44);
    add_visit(3);
    cr_expect_eq(decode(NULL).lost, 16);
}

static void read_numbers(const nettrace_event *event) {
    static const char *const names[] = {"s", "u", "z", "x"};
    field_value values[ARRAY_LEN(names)];
    bool is_read =
        metadata_read_fields(event->metadata, event->payload, names, ARRAY_LEN(names), values);
    for (size_t i = 0; is_read && i < ARRAY_LEN(names); i++)
        buffer_printf(&seen, "%g ", field_number(values[i]));
    buffer_add_char(&seen, ';');
}

Test(nettrace_v6, finds_a_field_after_one_of_every_type) {
    const span fields[] = {
        BYTES("\1s\24"),
        BYTES("\1u\25 and bytes of a later version"),
        BYTES("\1a\23\1\2\0\3\0\1x\22\4\0\1y\23\6"), /* of structs, with a text and an array */
        BYTES("\1f\26\10\3\0"),
        BYTES("\1c\27"),
        BYTES("\1r\30\6"),
        BYTES("\1d\31\26\6\2\0"),
        BYTES("\1b\32"),
        BYTES("\1o\1\1\0\3\0\1z\7"),
    };
    span payload = BYTES("\5\200\1\2\0t\0\0\0\1\0.\0\0\0\0ffffffcrrrrddddb\377\377");
    buffer rest = {0};
    buffer_add_u16(&rest, ARRAY_LEN(fields));
    for (size_t i = 0; i < ARRAY_LEN(fields); i++)
        v6_add_row(&rest, fields[i]);
    buffer_add_u16(&rest, 0);
    begin();
    v6_define(&trace, 1, "Ward", 7, "Visit", buffer_span(&rest));
    v6_add_event(&trace, (v6_event){.id = 1, .thread = 1, .payload = payload});
    payload.size--;
    v6_add_event(&trace, (v6_event){.id = 1, .thread = 1, .payload = payload});
    decode(read_numbers);
    expect_text(seen.data, "-3 128 -1 nan ;;");
    buffer_free(&rest);
}

Test(nettrace_v6, the_times_of_meters_are_read_whole_though_described_as_bytes) {
    begin();
    v6_define(&trace, 1, "System.Diagnostics.Metrics", 2, "CollectionStart",
              BYTES("\2\0\11\0\7endTime\6\3\0\1z\6\0\0"));
    v6_add_event(&trace, (v6_event){.id = 1, .thread = 1, .payload = BYTES("the time\7")});
    decode(read_numbers);
    expect_text(seen.data, "nan nan 7 nan ;");
}

static void count_fields(const nettrace_event *event) {
    field_value value;
    static const char *const names[] = {"a"};
    metadata_read_fields(event->metadata, event->payload, names, 1, &value);
    buffer_printf(&seen, "%zu;", event->metadata->fields.count);
}

/* Each level has 65,535 elements of no bytes, which must not be walked. */
Test(nettrace_v6, fields_past_the_depth_are_dropped_and_empty_arrays_cost_nothing) {
    begin();
    for (size_t depth = METADATA_MAX_DEPTH - 1; depth <= METADATA_MAX_DEPTH; depth++) {
        buffer field = {0};
        buffer rest = {0};
        buffer_add_text(&field, "\1a");
        buffer_add_repeated(&field, FIELD_FIXED_ARRAY, depth);
        buffer_add(&field, "\6\0\0", 3);
        buffer_add_repeated(&field, '\377', 2 * depth - 2);
        buffer_add_u16(&rest, 1);
        v6_add_row(&rest, buffer_span(&field));
        buffer_add_u16(&rest, 0);
        v6_define(&trace, 1, "Ward", 7, "Visit", buffer_span(&rest));
        add_visit(1);
        buffer_free(&field);
        buffer_free(&rest);
    }
    decode(count_fields);
    expect_text(seen.data, "8;0;");
}

Test(nettrace_v6, a_malformed_block_is_named) {
    const struct {
        uint8_t kind;
        span body;
        const char *cause;
    } cases[] = {{V6_TRACE, BYTES(""), "a second header"},
                 {V6_EVENTS, BYTES("\4\0\1\0\1"), "runs past its block"},
                 {V6_EVENTS, BYTES("\4\0\0\0\1\0\0\0."), "runs past its block"},
                 {V6_METADATA, BYTES("\0\0\11\0\1"), "metadata is malformed"},
                 {V6_METADATA, BYTES("\0\0\12\0\200\200\4\0\0\0\0\0\0\0"), "65,535 kinds"},
                 {V6_POINT, BYTES("the time"), "a sequence point"},
                 {V6_THREADS, BYTES("\3\0\1\1\11"), "threads is malformed"},
                 {V6_REMOVED_THREADS, BYTES("\1"), "a thread's end"},
                 {V6_LABELS, BYTES("\1\0\0\0\1\0\0\0\1short"), "labels is malformed"}};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        begin();
        v6_add_block(&trace, cases[i].kind, cases[i].body);
        expect_damage(cases[i].cause);
    }
    buffer_truncate(&trace, 20);
    v6_end(&trace);
    expect_damage("before the header");
}

Test(full_nettrace_v6, refuses_threads_and_label_lists_past_their_limits, .fini = free_buffers) {
    buffer body = {0};
    begin();
    for (uint32_t index = 0; index <= NETTRACE_MAX_THREADS; index++) {
        uint32_t spread =
            0x808080 | (index & 0x7f) | (index << 1 & 0x7f00) | (index << 2 & 0x7f0000);
        v6_add_row(&body, (span){(const uint8_t *)&spread, sizeof spread});
    }
    v6_add_block(&trace, V6_THREADS, buffer_span(&body));
    expect_damage("pass a million");
    begin();
    for (uint32_t first = 1; first <= NETTRACE_MAX_LABEL_LISTS + 1; first += 1 << 22) {
        buffer_truncate(&body, 0);
        buffer_add_u32(&body, first);
        buffer_add_u32(&body, 1 << 22);
        buffer_add_repeated(&body, '\207', 2 << 22);
        v6_add_block(&trace, V6_LABELS, buffer_span(&body));
    }
    expect_damage("pass 16 million");
    buffer_free(&body);
}
