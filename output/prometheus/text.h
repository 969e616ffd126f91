/* Prometheus' text format, version 0.0.4. */
#pragma once

#include "base/buffer.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

typedef enum {
    METRIC_GAUGE,
    METRIC_COUNTER,
    METRIC_SUMMARY,
} metric_type;

/* What stands once above all the lines of one name. `help` may hold anything. */
void prometheus_add_family(buffer *out, const char *name, metric_type type, const char *help);

/* Appends name="value" to a list of labels, after a comma if it has some. `value` may hold
 * anything. */
void prometheus_add_label(buffer *labels, const char *name, const char *value);

/* Either list of labels may be empty. */
void prometheus_add_line(buffer *out, const char *name, const char *labels, const char *more_labels,
                         double value);

/* A family of one line with no labels. Nothing, if `value` is not finite. */
void prometheus_add_single(buffer *out, const char *name, metric_type type, const char *help,
                           double value);

/* Writes HELP and TYPE with the first line, so that a family with no lines writes nothing. */
typedef struct {
    buffer *out;
    const char *name, *help;
    metric_type type;
    bool has_header;
} family_writer;

void family_write_line(family_writer *writer, const char *labels, const char *more, double value);
