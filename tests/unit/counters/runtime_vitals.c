#include "counters/runtime_vitals.h"

#include "counters/event_counters.h"
#include "support/expect.h"
#include "support/seeded.h"
#include "support/trace_builder.h"

static const built_field mean_fields[] = {{"Name", FIELD_TEXT},
                                          {"Mean", FIELD_F64},
                                          {"Count", FIELD_I32},
                                          {"IntervalSec", FIELD_F32},
                                          {0}};
static const built_field sum_fields[] = {{"Name", FIELD_TEXT},
                                         {"Increment", FIELD_F64},
                                         {"Count", FIELD_I32},
                                         {"IntervalSec", FIELD_F32},
                                         {0}};

static buffer trace;
static event_counter_decoder decoder;
static runtime_vitals state;
static double ticks[4][VITAL_COUNT];
static size_t tick_count;

static void begin(void) {
    trace_begin(&trace);
    trace_define(&trace, 1, "System.Runtime", 5, "EventCounters", mean_fields);
    trace_define(&trace, 2, "System.Runtime", 6, "EventCounters", sum_fields);
    decoder = (event_counter_decoder){.table = series_table_new(), .pace.interval_s = 2};
    runtime_vitals_init(&state);
}

static void end(void) {
    buffer_free(&trace);
    series_table_free(decoder.table);
    event_counters_free(&decoder);
}

TestSuite(runtime_vitals, .init = begin, .fini = end);

static void add(const char *name, double value) {
    buffer payload = {0};
    payload_add_text(&payload, name);
    buffer_add(&payload, &value, sizeof value);
    buffer_add_u32(&payload, 1);
    buffer_add(&payload, &(float){2}, sizeof(float));
    trace_add_event(&trace, strstr(name, "gc-count") || strstr(name, "rate") ? 2 : 1, 1, 1,
                    buffer_span(&payload));
    buffer_free(&payload);
}

static void on_event(const nettrace_event *event) {
    sample taken;
    if (!event_counters_decode(&decoder, event, (moment){1, 1}, &taken))
        return;
    if (!isfinite(sample_per_second(&taken)))
        cr_assert_fail("a sample is not finite");
    tick_count += runtime_vitals_note_counter(&state, &taken, ticks[tick_count % 4]);
}

static void decode(void) {
    trace_decode(buffer_span(&trace), SIZE_MAX, 0, on_event);
}

Test(runtime_vitals, are_in_bytes_and_per_second) {
    add("gc-heap-size", 20.997208);
    add("alloc-rate", 3000);
    add("gen-1-size", 500);
    add("loh-size", 70);
    add("assembly-count", 13);
    decode();
    cr_assert_eq(tick_count, 1);
    cr_expect(ticks[0][VITAL_HEAP] == 20997208 && ticks[0][VITAL_ALLOC] == 1500 &&
              ticks[0][VITAL_HEAP_AFTER] == 570);
}

Test(runtime_vitals, a_nan_a_negative_heap_and_sizes_before_any_gc_are_absent) {
    add("gc-heap-size", -3);
    add("gen-2-size", 0);
    add("gc-committed", 0);
    add("assembly-count", 13);
    add("gc-heap-size", NAN);
    add("assembly-count", 13);
    decode();
    cr_assert_eq(tick_count, 2);
    cr_expect(isnan(ticks[0][VITAL_HEAP]) && isnan(ticks[1][VITAL_HEAP]));
    cr_expect(isnan(ticks[0][VITAL_GEN2]) && isnan(ticks[0][VITAL_HEAP_COMMITTED]) &&
              isnan(ticks[0][VITAL_HEAP_LIVE]));
}

Test(runtime_vitals, each_collection_counts_once_even_when_it_falls_between_two_reads) {
    const double counts[][3] = {{10, 4, 2}, {0, 2, 2}, {2, 0, 0}};
    for (size_t tick = 0; tick < 3; tick++) {
        add("gen-0-gc-count", counts[tick][0]);
        add("gen-1-gc-count", counts[tick][1]);
        add("gen-2-gc-count", counts[tick][2]);
        add("assembly-count", 13);
    }
    decode();
    cr_expect(ticks[0][VITAL_GC_GEN0] == 3 && ticks[0][VITAL_GC_GEN1] == 1 &&
              ticks[0][VITAL_GC_GEN2] == 1);
    cr_expect(ticks[1][VITAL_GC_GEN0] == 0 && ticks[1][VITAL_GC_GEN2] == 1 &&
              ticks[2][VITAL_GC_GEN0] == 0);
}

Test(runtime_vitals, damaged_counters_give_no_negative_vital) {
    add("gc-heap-size", 20);
    add("gen-0-gc-count", 3);
    add("assembly-count", 13);
    seeded random = {8};
    for (int round = 0; round < 3000; round++) {
        buffer damaged = {0};
        buffer_add(&damaged, trace.data, trace.size);
        seeded_damage(&random, &damaged);
        trace_decode(buffer_span(&damaged), SIZE_MAX, 0, on_event);
        buffer_free(&damaged);
        for (vital_id id = 0; id < VITAL_COUNT; id++)
            if (ticks[(tick_count + 3) % 4][id] < 0)
                cr_assert_fail("%s in round %d", vitals[id].name, round);
    }
    cr_expect_gt(tick_count, 0);
}
