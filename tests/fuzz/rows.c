#include "rows.h"

#include "checks.h"

/* One small record can stand for a great deal of text, which the commands write in pieces. */
#define MOST_TEXT (256U << 10)

static void on_target(void *context, const target_label *label, moment time) {
    sample_writer_target(((checked_rows *)context)->writer, label, time);
}

static void on_sample(void *context, const sample *taken) {
    checked_rows *rows = context;
    require_sample(taken);
    if (rows->text.size < MOST_TEXT)
        sample_writer_sample(rows->writer, taken);
}

static void on_tick(void *context, tick_kind kind, moment time) {
    sample_writer_tick(((checked_rows *)context)->writer, kind, time);
}

observer rows_begin(checked_rows *rows, uint8_t choices, double interval_s) {
    *rows = (checked_rows){.config = {.format = (sample_format)(choices % (FORMAT_PLAIN + 1)),
                                      .interval_s = interval_s,
                                      .dotnet_times = choices & 0x80,
                                      .columns = ALL_VITALS,
                                      .show_deltas = true}};
    rows->writer = sample_writer_new(&rows->config, &rows->text);
    sample_writer_header(&rows->config, &rows->text);
    return (observer){
        .context = rows, .on_target = on_target, .on_sample = on_sample, .on_tick = on_tick};
}

void rows_end(checked_rows *rows) {
    static void (*const checks[])(const buffer *) = {[FORMAT_CSV] = require_csv,
                                                     [FORMAT_CSV_WIDE] = require_csv,
                                                     [FORMAT_JSON] = require_json,
                                                     [FORMAT_JSONL] = require_json_lines,
                                                     [FORMAT_PLAIN] = require_printable};
    sample_writer_finish(rows->writer);
    if (rows->text.size)
        checks[rows->config.format](&rows->text);
    sample_writer_free(rows->writer);
    buffer_free(&rows->text);
}
