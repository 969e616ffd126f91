/* Samples as text, in each of collect's formats. Does no I/O: lines gather in a buffer. */
#pragma once

#include "base/buffer.h"
#include "counters/stream.h"

typedef enum {
    FORMAT_CSV,
    FORMAT_CSV_WIDE,
    FORMAT_JSON,
    FORMAT_JSONL,
    FORMAT_PLAIN, /* monitor, without a terminal */
} sample_format;

typedef struct {
    sample_format format;
    double interval_s;
    bool dotnet_times;
    vital_set columns; /* of csv-wide */
    bool show_deltas;  /* in plain lines */
} writer_config;

typedef struct sample_writer sample_writer;

sample_writer *sample_writer_new(const writer_config *config, buffer *out);
void sample_writer_free(sample_writer *writer);

/* The line that a file of this format starts with, if it has one. */
void sample_writer_header(const writer_config *config, buffer *out);

void sample_writer_target(sample_writer *writer, const target_label *target, moment time);
void sample_writer_sample(sample_writer *writer, const sample *taken);
void sample_writer_tick(sample_writer *writer, tick_kind kind, moment time);

/* Writes the rows that are held back, and the end of a JSON document. */
void sample_writer_finish(sample_writer *writer);
