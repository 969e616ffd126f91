#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/recording_file.h"
#include "cli/sample_output.h"

#include <errno.h>
#include <unistd.h>

enum {
    MAX_BACKLOG = 256 << 10,
    WAIT_STEP_MS = 1000,
};

typedef struct {
    output_file file;
    sink *out;
    sample_writer *writer;
    buffer lines;
    bool flowing; /* until then lines are held, so that a useless input damages no file */
    error failure;
} exporter;

static void wait_for_reader(const exporter *self, size_t backlog) {
    while (sink_backlog(self->out) > backlog)
        sink_wait(self->out, WAIT_STEP_MS);
}

static void on_flush(void *context) {
    exporter *self = context;
    if (!self->flowing)
        return;
    sink_write(self->out, buffer_span(&self->lines));
    buffer_truncate(&self->lines, 0);
    wait_for_reader(self, MAX_BACKLOG);
}

static void begin_file(exporter *self) {
    if (self->flowing || self->failure.kind)
        return;
    if (self->file.has_content)
        say("warning: replacing %s", self->file.path.data);
    else if (self->file.fd != STDOUT_FILENO)
        say("writing to %s", self->file.path.data);
    self->flowing = output_file_begin(&self->file, &self->failure);
}

static void on_target(void *context, const target_label *label, moment time) {
    exporter *self = context;
    begin_file(self);
    sample_writer_target(self->writer, label, time);
}

/* One small record can stand for a great deal of text. */
static void on_sample(void *context, const sample *taken) {
    exporter *self = context;
    if (self->flowing)
        sample_writer_sample(self->writer, taken);
    if (self->lines.size > MAX_BACKLOG)
        on_flush(self);
}

static void on_tick(void *context, tick_kind kind, moment time) {
    sample_writer_tick(((exporter *)context)->writer, kind, time);
}

/* Those that the run selected; all where it selected nothing that this format can hold. */
static vital_set choose_vitals(const recording_facts *facts, sample_format format) {
    bool has_rows = facts->shown_vitals || (facts->shows_counters && format != FORMAT_CSV_WIDE);
    return has_rows ? facts->shown_vitals : ALL_VITALS;
}

static void write_rows(exporter *self, recording_file *input, const writer_config *config) {
    stream rows = {0};
    stream_subscribe(&rows, (observer){.context = self,
                                       .on_target = on_target,
                                       .on_sample = on_sample,
                                       .on_tick = on_tick,
                                       .on_flush = on_flush});
    self->out = sink_new(self->file.fd, true);
    self->writer = sample_writer_new(config, &self->lines);
    sample_writer_header(config, &self->lines);
    recording_file_show_vitals(input, config->columns);
    while (!self->failure.kind && !sink_failure(self->out) &&
           recording_file_next(input, &rows, &self->failure) == RECORDING_PLAYED)
        continue;
    begin_file(self);
    sample_writer_finish(self->writer);
    on_flush(self);
    wait_for_reader(self, 0);
    recording_file_warn_if_cut(input);
    int failure = sink_failure(self->out);
    if (failure && failure != EPIPE)
        error_set(&self->failure, ERROR_FAILURE, "cannot write to %s: %s", self->file.path.data,
                  strerror(failure));
    sample_writer_free(self->writer);
    sink_free(self->out);
    buffer_free(&self->lines);
}

static bool check_is_not_input(const output_file *file, const recording_file *input, error *err) {
    return !recording_file_is(input, file->fd) ||
           fail(err, ERROR_USAGE, "cannot write %s: it is the recording itself", file->path.data);
}

int command_export(options *chosen) {
    exporter self = {0};
    int format = options_choose_format(chosen, sample_format_names, &self.failure);
    recording_file *input = format < 0 ? NULL : recording_file_open(chosen->input, &self.failure);
    if (!input)
        return say_error(&self.failure);
    const recording_facts *facts = recording_file_facts(input);
    writer_config config = {.format = (sample_format)format,
                            .interval_s = facts->interval_s,
                            .dotnet_times = chosen->dotnet_times,
                            .columns = choose_vitals(facts, (sample_format)format)};
    if (output_file_open(&self.file, chosen->output ? chosen->output : "-",
                         sample_format_extensions[format], false, &self.failure) &&
        check_is_not_input(&self.file, input, &self.failure) &&
        recording_file_verify(input, &self.failure))
        write_rows(&self, input, &config);
    output_file_close(&self.file, self.flowing);
    recording_file_close(input);
    return self.failure.kind ? say_error(&self.failure) : 0;
}
