#include "counters/meters.h"

#include "base/memory.h"
#include "support/expect.h"
#include "support/seeded.h"
#include "support/trace_builder.h"

static const built_field tick_fields[] = {{"sessionId", FIELD_TEXT}, {0}};
static const built_field histogram_fields[] = {
    {"sessionId", FIELD_TEXT}, {"meterName", FIELD_TEXT}, {"instrumentName", FIELD_TEXT},
    {"tags", FIELD_TEXT},      {"quantiles", FIELD_TEXT}, {0}};
static const built_field gauge_fields[] = {{"sessionId", FIELD_TEXT},
                                           {"meterName", FIELD_TEXT},
                                           {"instrumentName", FIELD_TEXT},
                                           {"unit", FIELD_TEXT},
                                           {"tags", FIELD_TEXT},
                                           {"lastValue", FIELD_TEXT},
                                           {0}};

static buffer trace;
static series_table *table;
static meter_decoder *decoder;
static size_t sample_count;
static sample last;

static void on_sample(void *context, const sample *taken) {
    (void)context;
    if (!isfinite(taken->value) || !(taken->span_s > 0))
        cr_assert_fail("an unsound sample");
    sample_count++;
    last = *taken;
}

static void add_event(uint32_t id, const char *const *texts) {
    buffer payload = {0};
    for (; *texts; texts++)
        payload_add_text(&payload, *texts);
    trace_add_event(&trace, id, 1, 1, buffer_span(&payload));
    buffer_free(&payload);
}

static void begin(void) {
    table = series_table_new();
    decoder =
        meter_decoder_new(table, &(meter_client){"ours", "us", {1, 10, 10}}, 1, on_sample, NULL);
    trace_begin(&trace);
    trace_define(&trace, 1, METERS_PROVIDER, 2, "CollectionStart", tick_fields);
    trace_define(&trace, 2, METERS_PROVIDER, 6, "HistogramValuePublished", histogram_fields);
    add_event(1, (const char *[]){"ours", NULL});
}

static void end(void) {
    meter_decoder_free(decoder);
    series_table_free(table);
    buffer_free(&trace);
}

TestSuite(meter_decoder, .init = begin, .fini = end);

static void on_event(const nettrace_event *event) {
    meter_decode(decoder, event, (moment){1, 1});
}

Test(meter_decoder, splits_quantiles_and_skips_another_sessions) {
    add_event(
        2, (const char *[]){"ours", "Shop", "latency", "route=/", "0,5=4,5;junk;0.99=9.5", NULL});
    add_event(2, (const char *[]){"theirs", "Shop", "latency", "", "0.5=1", NULL});
    trace_decode(buffer_span(&trace), SIZE_MAX, 0, on_event);
    cr_assert(sample_count == 2 && last.value == 9.5);
    expect_text(last.series->tags, "route=/,Percentile=99");
}

Test(meter_decoder, a_reading_is_not_taken_for_the_one_that_had_its_place_in_the_last_tick) {
    const char *const gauges[][4] = {{"Shop", "carts", "B", "a=1"}, {"Shop", "carts", "B", "a=12"},
                                     {"Shop", "carts", "B", "a=1"}, {"Shop", "carts", "s", "a=1"},
                                     {"Shop", "cart", "s", "a=1"},  {"Shed", "cart", "s", "a=1"},
                                     {"Shéd", "cart", "s", "a=1"},  {"Shéd", "cart", "s", "a=1"}};
    trace_define(&trace, 3, METERS_PROVIDER, 5, "GaugeValuePublished", gauge_fields);
    for (size_t i = 0; i < ARRAY_LEN(gauges); i++) {
        const char *const *names = gauges[i];
        add_event(1, (const char *[]){"ours", NULL});
        add_event(3, (const char *[]){"ours", names[0], names[1], names[2], names[3], "7", NULL});
        sample_count = 0;
        trace_decode(buffer_span(&trace), SIZE_MAX, 0, on_event);
        cr_assert_eq(sample_count, i + 1);
        expect_text(last.series->provider, names[0]);
        expect_text(last.series->name, names[1]);
        expect_text(last.series->unit, names[2]);
        expect_text(last.series->tags, names[3]);
    }
}

Test(meter_decoder, a_counter_is_not_taken_for_a_gauge_of_its_name) {
    static const built_field counter_fields[] = {{"sessionId", FIELD_TEXT},
                                                 {"meterName", FIELD_TEXT},
                                                 {"instrumentName", FIELD_TEXT},
                                                 {"rate", FIELD_TEXT},
                                                 {0}};
    trace_define(&trace, 3, METERS_PROVIDER, 5, "GaugeValuePublished", gauge_fields);
    trace_define(&trace, 4, METERS_PROVIDER, 4, "CounterRateValuePublished", counter_fields);
    add_event(3, (const char *[]){"ours", "Shop", "carts", "", "", "7", NULL});
    add_event(1, (const char *[]){"ours", NULL});
    add_event(4, (const char *[]){"ours", "Shop", "carts", "7", NULL});
    trace_decode(buffer_span(&trace), SIZE_MAX, 0, on_event);
    cr_expect(sample_count == 2 && last.series->kind == SERIES_INCREASE);
}

Test(meter_decoder, instruments_that_differ_only_in_their_own_tags_can_change_places) {
    static const built_field fields[] = {{"sessionId", FIELD_TEXT},
                                         {"meterName", FIELD_TEXT},
                                         {"instrumentName", FIELD_TEXT},
                                         {"instrumentId", FIELD_TEXT},
                                         {"instrumentTags", FIELD_TEXT},
                                         {"lastValue", FIELD_TEXT},
                                         {0}};
    trace_define(&trace, 3, METERS_PROVIDER, 7, "BeginInstrumentReporting", fields);
    trace_define(&trace, 4, METERS_PROVIDER, 5, "GaugeValuePublished", fields);
    add_event(3, (const char *[]){"ours", "Shop", "carts", "1", "shop=east", "", NULL});
    add_event(3, (const char *[]){"ours", "Shop", "carts", "2", "shop=west", "", NULL});
    add_event(4, (const char *[]){"ours", "Shop", "carts", "1", "", "7", NULL});
    add_event(1, (const char *[]){"ours", NULL});
    add_event(4, (const char *[]){"ours", "Shop", "carts", "2", "", "8", NULL});
    trace_decode(buffer_span(&trace), SIZE_MAX, 0, on_event);
    cr_assert_eq(sample_count, 2);
    expect_text(last.series->instrument_tags, "shop=west");
}

Test(meter_decoder, endless_tags_and_quantiles_are_refused_quickly, .timeout = 60) {
    buffer tags = {0};
    buffer quantiles = {0};
    buffer_add_repeated(&tags, 'x', 3000000);
    for (int i = 0; i < 1000000; i++)
        buffer_add_text(&quantiles, "1=1;");
    add_event(2, (const char *[]){"ours", "Shop", "latency", tags.data, quantiles.data, NULL});
    trace_decode(buffer_span(&trace), SIZE_MAX, 0, on_event);
    cr_expect(sample_count == 0 && series_table_has_refused(table));
    buffer_free(&tags);
    buffer_free(&quantiles);
}

Test(meter_decoder, damaged_events_give_sound_samples_or_none) {
    add_event(2, (const char *[]){"ours", "Shop", "latency", "a=b", "0.5=4.5;0.95=1e308", NULL});
    seeded random = {11};
    for (int round = 0; round < 3000; round++) {
        buffer damaged = {0};
        buffer_add(&damaged, trace.data, trace.size);
        seeded_damage(&random, &damaged);
        trace_decode(buffer_span(&damaged), SIZE_MAX, 0, on_event);
        buffer_free(&damaged);
    }
    cr_expect_gt(sample_count, 0);
}
