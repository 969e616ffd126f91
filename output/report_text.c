#include "output/report.h"

#include "analysis/memory_parts.h"
#include "base/text.h"

#include <math.h>

enum {
    LINE_WIDTH = 80,
    LABEL_WIDTH = 12,
};

/* A command is never broken, so that it can be copied. */
static void add_paragraph(buffer *out, const char *label, const char *text, bool wraps) {
    buffer clean = {0};
    text_add_printable(&clean, text);
    int indent = label ? LABEL_WIDTH : 0;
    if (label)
        buffer_printf(out, "  %-*s", indent - 2, label);
    size_t column = (size_t)indent;
    for (const char *word = buffer_text(&clean); *word;) {
        size_t length = strcspn(word + 1, " ") + 1;
        if (wraps && word[0] == ' ' && column + length > LINE_WIDTH) {
            buffer_printf(out, "\n%*s", indent, "");
            column = (size_t)indent;
            word++;
            length--;
        }
        buffer_add(out, word, length);
        column += length;
        word += length;
    }
    buffer_add_char(out, '\n');
    buffer_free(&clean);
}

static void add_finding(buffer *out, const verdict *judged, const finding *found) {
    buffer_printf(out, "\n%s", finding_kinds[found->kind].title);
    if (!isnan(found->rate))
        buffer_printf(out, ", %s", finding_rate_text(found).text);
    buffer_add_char(out, '\n');
    add_paragraph(out, "Evidence", found->evidence, true);
    if (!isnan(found->seconds_left) && !judged->ran_out)
        buffer_printf(out, "  %-*s%s to %s\n", LABEL_WIDTH - 2, "Time left",
                      format_duration(found->seconds_left).text, found->limit);
    add_paragraph(out, "Look for", found->advice, true);
    add_paragraph(out, "Next", found->next_step, false);
}

static void add_memory_map(buffer *out, const history *past) {
    memory_parts parts = memory_parts_of(past);
    if (parts.basis == PARTS_UNKNOWN)
        return;
    buffer_printf(out, "\nResident memory at %s\n", format_time_iso(past->map_time.unix_ms).text);
    for (map_part part = parts.basis == PARTS_UNSPLIT ? MAP_CODE : MAP_GC_HEAP;
         part < MAP_PART_COUNT; part++)
        buffer_printf(out, "  %-16s%9s\n", map_parts[part].label,
                      format_size(parts.bytes[part]).text);
    if (memory_parts_caveat(&parts))
        add_paragraph(out, NULL, memory_parts_caveat(&parts), true);
}

static void add_heading(buffer *out, const history *past) {
    text_add_printable(out, past->name);
    buffer_printf(out, " (pid %d%s", past->pid, past->runtime[0] ? ", .NET " : "");
    text_add_printable(out, past->runtime);
    buffer_printf(out, "), %s from %s\n", format_duration(history_seconds(past)).text,
                  format_time_iso(past->first.unix_ms).text);
}

void report_add_text(buffer *out, const report *content) {
    const verdict *judged = content->judged;
    if (judged->ran_out) {
        buffer_printf(out, "%s\n", judged->ran_out);
        add_paragraph(out, NULL, judged->ending, true);
        buffer_add_char(out, '\n');
    }
    add_heading(out, content->past);
    if (judged->ending[0] && !judged->ran_out)
        add_paragraph(out, NULL, judged->ending, true);
    for (size_t i = 0; i < content->remark_count; i++)
        add_paragraph(out, NULL, content->remarks[i], true);
    buffer_printf(out, "\nVerdict: %s\n", finding_kinds[judged->kind].name);
    add_paragraph(out, NULL, judged->summary, true);
    if (judged->missing[0])
        add_paragraph(out, "Missing", judged->missing, true);
    if (!judged->finding_count && judged->next_step[0])
        add_paragraph(out, "Next", judged->next_step, false);
    for (size_t i = 0; i < judged->finding_count; i++)
        add_finding(out, judged, &judged->findings[i]);
    for (size_t i = 0; i < judged->note_count; i++)
        add_finding(out, judged, &judged->notes[i]);
    add_memory_map(out, content->past);
}
