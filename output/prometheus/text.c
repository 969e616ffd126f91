#include "output/prometheus/text.h"

#include "base/format.h"
#include "base/text.h"

#include <math.h>

/* The format has no escape for other control characters, and whoever reads it with curl has a
 * terminal: they are spelled out, as everywhere else. */
static void add_escaped(buffer *out, const char *text, bool is_quoted) {
    while (*text) {
        uint32_t character = text_next(&text);
        if (character == '\n')
            buffer_add_text(out, "\\n");
        else if (character == '\\' || (character == '"' && is_quoted))
            buffer_printf(out, "\\%c", (char)character);
        else if (text_is_control(character))
            buffer_printf(out, character < 0x100 ? "\\\\x%02x" : "\\\\u%04x", character);
        else
            text_add_codepoint(out, character);
    }
}

void prometheus_add_family(buffer *out, const char *name, metric_type type, const char *help) {
    static const char *const type_names[] = {
        [METRIC_GAUGE] = "gauge", [METRIC_COUNTER] = "counter", [METRIC_SUMMARY] = "summary"};
    buffer_printf(out, "# HELP %s ", name);
    add_escaped(out, help, false);
    buffer_printf(out, "\n# TYPE %s %s\n", name, type_names[type]);
}

void prometheus_add_label(buffer *labels, const char *name, const char *value) {
    buffer_printf(labels, "%s%s=\"", labels->size ? "," : "", name);
    add_escaped(labels, value, true);
    buffer_add_char(labels, '"');
}

void prometheus_add_line(buffer *out, const char *name, const char *labels, const char *more_labels,
                         double value) {
    buffer_add_text(out, name);
    if (labels[0] || more_labels[0]) {
        buffer_add_char(out, '{');
        buffer_add_text(out, labels);
        buffer_add_text(out, labels[0] && more_labels[0] ? "," : "");
        buffer_add_text(out, more_labels);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ' ');
    if (isinf(value))
        buffer_add_text(out, value > 0 ? "+Inf" : "-Inf");
    else
        buffer_add_text(out, format_exact(value).text);
    buffer_add_char(out, '\n');
}

void family_write_line(family_writer *writer, const char *labels, const char *more, double value) {
    if (!writer->has_header)
        prometheus_add_family(writer->out, writer->name, writer->type, writer->help);
    writer->has_header = true;
    prometheus_add_line(writer->out, writer->name, labels, more, value);
}

void prometheus_add_single(buffer *out, const char *name, metric_type type, const char *help,
                           double value) {
    if (isfinite(value))
        family_write_line(&(family_writer){out, name, help, type, false}, "", "", value);
}
