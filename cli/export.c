#include "base/file.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/recording_file.h"
#include "cli/sample_output.h"
#include "cli/trace_counters.h"
#include "counters/recording/header.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_BACKLOG = 256 << 10,
    WAIT_STEP_MS = 1000,
};

typedef struct {
    recording_file *recording; /* the input is one of these two */
    trace_counters *trace;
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
    if (self->flowing || self->failure.code)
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
static vital_set choose_vitals(const recording_file *file, sample_format format) {
    const recording_facts *facts = recording_file_facts(file);
    bool has_rows = facts->shown_vitals || (facts->shows_counters && format != FORMAT_CSV_WIDE);
    return has_rows ? facts->shown_vitals : recording_file_named_vitals(file);
}

static bool play_next(exporter *self, stream *rows) {
    return self->trace
               ? trace_counters_next(self->trace, rows)
               : recording_file_next(self->recording, rows, &self->failure) == RECORDING_PLAYED;
}

static void write_rows(exporter *self, const writer_config *config) {
    stream rows = {0};
    stream_subscribe(&rows, (observer){.context = self,
                                       .on_target = on_target,
                                       .on_sample = on_sample,
                                       .on_tick = on_tick,
                                       .on_flush = on_flush});
    self->out = sink_new(self->file.fd, true);
    self->writer = sample_writer_new(config, &self->lines);
    sample_writer_header(config, &self->lines);
    while (!self->failure.code && !sink_failure(self->out) && play_next(self, &rows))
        continue;
    begin_file(self);
    sample_writer_finish(self->writer);
    on_flush(self);
    wait_for_reader(self, 0);
    if (self->recording)
        recording_file_warn_if_cut(self->recording);
    int failure = sink_failure(self->out);
    if (failure && failure != EPIPE)
        error_set(&self->failure, ERROR_IO, "cannot write to %s: %s", self->file.path.data,
                  strerror(failure));
    sample_writer_free(self->writer);
    sink_free(self->out);
    buffer_free(&self->lines);
}

static bool open_recording(exporter *self, const char *path, writer_config *config) {
    self->recording = recording_file_open(path, &self->failure);
    if (!self->recording)
        return false;
    const recording_facts *facts = recording_file_facts(self->recording);
    config->interval_s = facts->interval_s;
    config->columns = choose_vitals(self->recording, config->format);
    recording_file_show_vitals(self->recording, config->columns);
    return true;
}

static bool open_trace(exporter *self, const char *path, writer_config *config) {
    self->trace = trace_counters_read(path, &self->failure);
    if (!self->trace)
        return false;
    trace_counter_facts facts = trace_counters_facts(self->trace);
    config->interval_s = facts.interval_s;
    config->columns = ALL_VITALS & ~vitals_from(FROM_KERNEL);
    return facts.has_vitals || config->format != FORMAT_CSV_WIDE ||
           fail(&self->failure, ERROR_BAD_INPUT,
                "csv-wide holds only vitals, and the trace lacks the counters that they come "
                "from") ||
           with_remedy(&self->failure,
                       "use --format csv, or trace with --providers " TRACE_COUNTERS_EXAMPLE);
}

static bool is_open_on(int fd, const char *path) {
    struct stat named;
    struct stat opened;
    return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &named) : stat(path, &named)) == 0 &&
           fstat(fd, &opened) == 0 && file_status_is_same(&named, &opened);
}

static bool check_is_not_input(exporter *self, const char *path) {
    bool is_input = self->trace ? is_open_on(self->file.fd, path)
                                : recording_file_is(self->recording, self->file.fd);
    return !is_input || fail(&self->failure, ERROR_USAGE, "cannot write %s: it is the %s itself",
                             self->file.path.data, self->trace ? "trace" : "recording");
}

int command_export(options *chosen) {
    exporter self = {0};
    sample_format format = (sample_format)chosen->format;
    writer_config config = {.format = format, .dotnet_times = chosen->dotnet_times};
    if (trace_counters_is_trace(chosen->input) ? open_trace(&self, chosen->input, &config)
                                               : open_recording(&self, chosen->input, &config)) {
        if (output_file_open(&self.file, chosen->output ? chosen->output : "-",
                             sample_format_extensions[format], false, &self.failure) &&
            check_is_not_input(&self, chosen->input) &&
            (self.trace || recording_file_verify(self.recording, &self.failure)))
            write_rows(&self, &config);
        output_file_close(&self.file, self.flowing);
    }
    recording_file_close(self.recording);
    trace_counters_free(self.trace);
    return self.failure.code ? say_error(&self.failure) : 0;
}
