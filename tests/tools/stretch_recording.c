/* Usage: stretch_recording FILE SECONDS > LONGER
 *
 * Plays a short recording again and again, each time later, into the encoder that clrwatch uses.
 * That gives the file which a run of SECONDS would have left. */
#include "cli/recording_file.h"
#include "counters/recording/encoder.h"
#include "counters/recording/header.h"
#include "watcher/smaps_sampler.h"

#include <stdio.h>
#include <stdlib.h>

/* The runtime has not spoken yet in these, so they would make the file look small. */
#define SKIPPED_TICKS 2

typedef struct {
    stream out;
    uint32_t checksum;
    buffer bytes;
    int64_t interval_ns, shift_ns, last_tick_ns, next_map_ns;
    size_t ticks_of_pass, ticks;
    bool has_target;
} stretcher;

static void write_bytes(stretcher *self) {
    fwrite(self->bytes.data, 1, self->bytes.size, stdout);
    buffer_truncate(&self->bytes, 0);
}

static void write_record(void *context, const recording_record *record) {
    stretcher *self = context;
    envelope_add(&self->bytes, record->body, &self->checksum);
    write_bytes(self);
}

static bool is_passing(const stretcher *self) {
    return self->ticks_of_pass >= SKIPPED_TICKS;
}

static moment shifted(const stretcher *self, moment time) {
    return (moment){time.steady_ns + self->shift_ns, time.unix_ms + self->shift_ns / NS_PER_MS};
}

static void on_target(void *context, const target_label *label, moment time) {
    stretcher *self = context;
    if (!self->has_target)
        stream_target(&self->out, *label, time);
    self->has_target = true;
}

static void on_sample(void *context, const sample *taken) {
    stretcher *self = context;
    sample later = *taken;
    later.time = shifted(self, taken->time);
    if (is_passing(self))
        stream_sample(&self->out, &later);
}

static void on_vitals(void *context, const double values[VITAL_COUNT], moment time, bool is_tick) {
    stretcher *self = context;
    if (is_passing(self))
        stream_vitals(&self->out, values, shifted(self, time), is_tick);
}

static void on_collection(void *context, const gc_record *collection) {
    stretcher *self = context;
    gc_record later = *collection;
    later.end_ns += self->shift_ns;
    if (is_passing(self))
        stream_collection(&self->out, &later);
}

/* A long run takes maps less often than its first minute does. */
static void on_map(void *context, const memory_map *map, moment time) {
    stretcher *self = context;
    moment later = shifted(self, time);
    if (!is_passing(self) || later.steady_ns < self->next_map_ns)
        return;
    stream_map(&self->out, map, later);
    self->next_map_ns =
        later.steady_ns +
        smaps_sampler_gap_ns(MAPS_OFTEN, (int64_t)self->ticks * self->interval_ns, 0);
}

static void on_tick(void *context, tick_kind kind, moment time) {
    stretcher *self = context;
    if (is_passing(self))
        stream_tick(&self->out, kind, shifted(self, time));
    if (kind == TICK_OF_RUNTIME)
        return;
    if (is_passing(self)) {
        self->ticks++;
        self->last_tick_ns = time.steady_ns + self->shift_ns;
    } else if (self->ticks) {
        self->shift_ns = self->last_tick_ns - time.steady_ns;
    }
    self->ticks_of_pass++;
}

static void on_flush(void *context) {
    stream_flush(&((stretcher *)context)->out);
}

static double seconds_written(const stretcher *self) {
    return (double)self->ticks * ns_to_seconds(self->interval_ns);
}

static bool play_once(stretcher *self, const char *path, double seconds, error *err) {
    recording_file *file = recording_file_open(path, err);
    if (!file)
        return false;
    if (!self->interval_ns) {
        self->interval_ns = seconds_to_ns(recording_file_facts(file)->interval_s);
        self->checksum = recording_header_encode(&self->bytes, recording_file_facts(file));
        write_bytes(self);
    }
    stream in = {0};
    stream_subscribe(&in, (observer){self, on_target, on_sample, on_vitals, on_collection, on_map,
                                     NULL, on_tick, NULL, on_flush, NULL});
    size_t ticks_before = self->ticks;
    self->ticks_of_pass = 0;
    while (seconds_written(self) < seconds &&
           recording_file_next(file, &in, err) == RECORDING_PLAYED)
        continue;
    recording_file_close(file);
    return !err->code &&
           (self->ticks > ticks_before || fail(err, ERROR_BAD_INPUT, "%s is too short", path));
}

int main(int count, char **arguments) {
    if (count != 3) {
        fputs("usage: stretch_recording FILE SECONDS > LONGER\n", stderr);
        return 2;
    }
    double seconds = strtod(arguments[2], NULL);
    stretcher self = {0};
    error failure = {0};
    recording_encoder *encoder = recording_encoder_new(write_record, &self);
    stream_subscribe(&self.out, recording_encoder_observer(encoder));
    while (seconds_written(&self) < seconds && play_once(&self, arguments[1], seconds, &failure))
        continue;
    recording_encoder_drain(encoder);
    write_record(&self, &(recording_record){.body = RECORDING_END_BODY});
    recording_encoder_free(encoder);
    buffer_free(&self.bytes);
    if (fflush(stdout) != 0 || ferror(stdout))
        error_set(&failure, ERROR_IO, "cannot write to stdout");
    if (failure.code)
        fprintf(stderr, "stretch_recording: %s\n", failure.cause);
    return (int)failure.code;
}
