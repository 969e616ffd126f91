#include "output/sample_writer.h"

#include "output/csv.h"
#include "support/expect.h"

#include <jansson.h>

static buffer out;
static series_table *table;
static sample_writer *writer;

static void begin(sample_format format, double interval_s) {
    writer_config config = {format, interval_s, false, VITAL_BIT(VITAL_HEAP) | VITAL_BIT(VITAL_RSS),
                            false};
    table = series_table_new();
    writer = sample_writer_new(&config, &out);
    sample_writer_target(writer, &(target_label){7, "Shop", "", 0, NULL}, (moment){0});
}

static void end(void) {
    sample_writer_free(writer);
    series_table_free(table);
    buffer_free(&out);
}

TestSuite(sample_writer, .fini = end);

static void write_orders(void) {
    const series *orders = series_intern(table, &(series){.source = SOURCE_METER,
                                                          .kind = SERIES_INCREASE,
                                                          .provider = "Shop",
                                                          .name = "orders",
                                                          .unit = "{order}",
                                                          .tags = "code=200,route=a,b=\"c\""});
    sample_writer_sample(writer,
                         &(sample){.series = orders, .time = {0, 1500}, .value = 10, .span_s = 2});
}

Test(sample_writer, csv_gives_the_increase_in_the_interval) {
    begin(FORMAT_CSV, 2);
    write_orders();
    expect_text(out.data, "1970-01-01T00:00:01.500Z,Shop,\"orders ({order} / 2 "
                          "sec)[code=200;route=a;b=\"\"c\"\"]\",Rate,10\n");
}

Test(sample_writer, jsonl_gives_the_rate_per_second_and_the_tags_whole) {
    begin(FORMAT_JSONL, 2);
    write_orders();
    json_t *line = json_loads(out.data, 0, NULL);
    expect_text(json_string_value(json_object_get(line, "tags")), "code=200,route=a,b=\"c\"");
    expect_near(json_number_value(json_object_get(line, "value")), 5);
    json_decref(line);
}

Test(sample_writer, json_is_one_document) {
    begin(FORMAT_JSON, 2);
    write_orders();
    write_orders();
    sample_writer_finish(writer);
    json_t *document = json_loads(out.data, 0, NULL);
    cr_expect_eq(json_array_size(json_object_get(document, "Events")), 2);
    json_decref(document);
}

static void tick(tick_kind kind, int64_t at_ms, double value) {
    moment time = {at_ms * NS_PER_MS, at_ms};
    sample taken = sample_of_level(
        series_by_id(table, kind == TICK_OF_RUNTIME ? VITAL_HEAP : VITAL_RSS), time, value);
    sample_writer_sample(writer, &taken);
    sample_writer_tick(writer, kind, time);
}

Test(sample_writer, a_wide_row_takes_the_runtimes_vitals_late_early_or_never) {
    begin(FORMAT_CSV_WIDE, 1);
    tick(TICK_ALONE, 0, 10);
    tick(TICK_OF_KERNEL, 1000, 11);
    tick(TICK_OF_RUNTIME, 995, 1);
    tick(TICK_OF_RUNTIME, 1990, 2);
    tick(TICK_OF_KERNEL, 2000, 12);
    tick(TICK_OF_KERNEL, 3000, 13);
    tick(TICK_OF_KERNEL, 4000, 14);
    sample_writer_finish(writer);
    expect_text(out.data, "1970-01-01T00:00:00.000Z,7,,10\n1970-01-01T00:00:01.000Z,7,1,11\n"
                          "1970-01-01T00:00:02.000Z,7,2,12\n1970-01-01T00:00:03.000Z,7,,13\n"
                          "1970-01-01T00:00:04.000Z,7,,14\n");
}

Test(csv, text_stays_text) {
    const char *const fields[] = {"=1+1", " @SUM(A1)", "-2,3",         "a\x1b[31m\nb",
                                  "\t=1", "plain (B)", "n[k=x;=1;j=2]"};
    for (size_t i = 0; i < 7; i++)
        csv_add_field(&out, fields[i]);
    expect_text(out.data,
                ",'=1+1,' @SUM(A1),\"'-2,3\",a\\x1b[31m\\x0ab,\\x09=1,plain (B),n[k=x;'=1;j=2]");
    buffer_free(&out);
}
