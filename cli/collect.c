#include "base/memory.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/sample_output.h"

static void choose_counters(options *chosen, sample_format format) {
    bool is_wide = format == FORMAT_CSV_WIDE;
    options_default_counters(chosen,
                             is_wide ? VITALS_PROVIDER : RUNTIME_PROVIDER "," VITALS_PROVIDER);
    if (!is_wide || !chosen->counters.count)
        return;
    say("warning: csv-wide has columns for the vitals alone; csv and jsonl hold other counters "
        "too");
    vital_set columns = chosen->counters.vitals ? chosen->counters.vitals : ALL_VITALS;
    selection_free(&chosen->counters);
    chosen->counters.vitals = columns;
}

static bool starts_with_our_header(const writer_config *config, const buffer *first_line) {
    buffer header = {0};
    sample_writer_header(config, &header);
    bool same = header.size == first_line->size + 1 &&
                text_starts_with(header.data, buffer_text(first_line));
    buffer_free(&header);
    return same;
}

/* A wide file from an earlier release lacks the vitals that came later, and keeps its columns. */
static void adopt_older_columns(writer_config *config, const output_file *file,
                                const buffer *first_line) {
    /* The first vital of each release that added some. */
    static const vital_id additions[] = {VITAL_HEAP_LIMIT};
    for (size_t i = 0; i < ARRAY_LEN(additions); i++) {
        writer_config older = *config;
        older.columns &= VITAL_BIT(additions[i]) - 1;
        if (older.columns == config->columns || !starts_with_our_header(&older, first_line))
            continue;
        buffer names = {0};
        for (vital_id id = additions[i]; id < VITAL_COUNT; id++)
            if (config->columns & VITAL_BIT(id))
                buffer_printf(&names, "%s%s", names.size ? ", " : "", vitals[id].name);
        say("%s keeps its columns, so these are left out: %s", file->path.data, names.data);
        buffer_free(&names);
        *config = older;
        return;
    }
}

static bool fit_to_file(writer_config *config, const output_file *file, error *err) {
    if (!file->appends || !file->has_content)
        return true;
    buffer first_line = {0};
    output_file_first_line(file, &first_line);
    if (config->format == FORMAT_CSV_WIDE)
        adopt_older_columns(config, file, &first_line);
    bool fits = config->format == FORMAT_JSONL
                    ? text_starts_with(buffer_text(&first_line), "{\"time\":")
                    : starts_with_our_header(config, &first_line);
    buffer_free(&first_line);
    return fits ||
           fail(err, ERROR_BAD_INPUT, "cannot append to %s: it does not start like %s output%s",
                file->path.data, sample_format_names[config->format],
                config->format == FORMAT_CSV_WIDE ? " with these columns" : "") ||
           with_remedy(
               err, "give the --format and --counters that it was written with, or another file");
}

int command_collect(options *chosen) {
    error failure;
    sample_format format = (sample_format)chosen->format;
    if (format == FORMAT_JSON && chosen->append) {
        say("--append cannot continue json, which is one document; use --format jsonl");
        return EXIT_USAGE;
    }
    choose_counters(chosen, format);
    writer_config config = {.format = format,
                            .interval_s = chosen->watch.interval_s,
                            .dotnet_times = chosen->dotnet_times,
                            .columns = chosen->counters.vitals};
    output_file file;
    if (output_file_open(&file, chosen->output ? chosen->output : "counter",
                         sample_format_extensions[format], chosen->append, &failure) &&
        fit_to_file(&config, &file, &failure))
        return sample_output_run(chosen, &config, &file);
    output_file_close(&file, false);
    return say_error(&failure);
}
