#include "cli/sample_output.h"

#include "cli/messages.h"
#include "cli/watch_run.h"
#include "output/sink.h"

#include <unistd.h>

const char *const sample_format_names[] = {[FORMAT_CSV] = "csv",
                                           [FORMAT_CSV_WIDE] = "csv-wide",
                                           [FORMAT_JSON] = "json",
                                           [FORMAT_JSONL] = "jsonl",
                                           NULL};
const char *const sample_format_extensions[] = {[FORMAT_CSV] = ".csv",
                                                [FORMAT_CSV_WIDE] = ".csv",
                                                [FORMAT_JSON] = ".json",
                                                [FORMAT_JSONL] = ".jsonl"};

typedef struct {
    watch_run run;
    output_file *file;
    sample_writer *writer;
    buffer lines;
    bool flowing; /* until then lines are held, so that a failed attach damages no file */
    bool attached;
    shedding shed;
} sample_output;

static void on_flush(void *context) {
    sample_output *output = context;
    if (!output->flowing)
        return;
    sink_write(output->run.runner.data, buffer_span(&output->lines));
    buffer_truncate(&output->lines, 0);
}

static void on_target(void *context, const target_label *label, moment time) {
    sample_output *output = context;
    output->flowing |= !output->file->has_content;
    sample_writer_target(output->writer, label, time);
}

static bool is_kept(sample_output *output, moment time) {
    if (shedding_keeps(&output->shed, time.steady_ns, output->run.runner.data))
        return true;
    if (!output->run.runner.lost_data)
        say("warning: the reader is 4 MiB behind, so whole intervals are dropped until it catches "
            "up");
    output->run.runner.lost_data = true;
    return false;
}

static void on_sample(void *context, const sample *taken) {
    sample_output *output = context;
    if (is_kept(output, taken->time))
        sample_writer_sample(output->writer, taken);
}

static void on_tick(void *context, tick_kind kind, moment time) {
    sample_output *output = context;
    if (is_kept(output, time))
        sample_writer_tick(output->writer, kind, time);
}

static void begin_file(sample_output *output) {
    output_file *file = output->file;
    error failure;
    if (file->has_content && !file->appends)
        say("warning: replacing %s; --append would continue it", file->path.data);
    else if (file->fd != STDOUT_FILENO)
        say("writing to %s", file->path.data);
    output->flowing = output_file_begin(file, &failure);
    if (!output->flowing) {
        say_error(&failure);
        output->run.runner.lost_data = true;
        runner_quit(&output->run.runner);
    }
}

static void on_event(void *context, const stream_event *event) {
    sample_output *output = context;
    say_event(event);
    if (event->kind == EVENT_ATTACHED && !output->attached) {
        output->attached = true;
        begin_file(output);
    }
}

static void on_finish(void *context) {
    sample_output *output = context;
    sample_writer_finish(output->writer);
    on_flush(output);
    if (output->shed.dropped)
        say("%zu intervals were dropped", output->shed.dropped);
}

int sample_output_run(const options *chosen, const writer_config *config, output_file *file) {
    sample_output output = {.file = file, .shed.interval_ns = seconds_to_ns(config->interval_s)};
    runner_init(&output.run.runner);
    runner_open_data(&output.run.runner, file->fd, file->path.data, DATA_LINES);
    output.writer = sample_writer_new(config, &output.lines);
    if (!file->appends || !file->has_content)
        sample_writer_header(config, &output.lines);
    int code = watch_run_to_end(&output.run, chosen,
                                (frontend){.observer = {.context = &output,
                                                        .on_target = on_target,
                                                        .on_sample = on_sample,
                                                        .on_tick = on_tick,
                                                        .on_event = on_event,
                                                        .on_flush = on_flush},
                                           .on_finish = on_finish});
    sample_writer_free(output.writer);
    buffer_free(&output.lines);
    output_file_close(file, output.attached || (output.flowing && code == 0));
    return code;
}
