/* An investigation on one screen, with the culprit first. */
#include "output/report.h"

#include "base/text.h"
#include "output/paragraph.h"

#include <math.h>

static void add_methods(buffer *out, const culprit *blamed) {
    for (size_t i = 0; i < blamed->method_count; i++) {
        const culprit_method *method = &blamed->methods[i];
        buffer line = {0};
        buffer_add_text(&line, method->name);
        source_line_add_text(&line, (source_line){method->file, method->line});
        paragraph_add(out, i && method[-1].role == method->role ? "" : method->role, line.data,
                      false);
        buffer_free(&line);
    }
}

static void add_culprit(buffer *out, const culprit *blamed) {
    if (blamed->holder)
        paragraph_add(out, "Holder", blamed->holder, false);
    if (blamed->type)
        paragraph_add(out, "Type", blamed->type, false);
    add_methods(out, blamed);
    for (size_t i = 0; i < blamed->path_count; i++)
        buffer_printf(out, "%s%s\n", i ? "" : "\n", blamed->path[i].row);
    if (blamed->holder || blamed->type || blamed->method_count)
        buffer_add_char(out, '\n');
}

static void add_lead(buffer *out, const verdict *judged, const finding *found) {
    buffer_add_char(out, '\n');
    if (found != judged->findings || found->kind != judged->kind)
        buffer_printf(out, "%s\n", finding_kinds[found->kind].title);
    add_culprit(out, found->culprit);
    paragraph_add(out, "Evidence", found->evidence, true);
    if (found->advice[0])
        paragraph_add(out, "Advice", found->advice, true);
}

static void add_briefly(buffer *out, const finding *found) {
    const culprit *blamed = found->culprit;
    const char *name = blamed->holder         ? blamed->holder
                       : blamed->method_count ? blamed->methods[0].name
                                              : blamed->type;
    buffer line = {0};
    buffer_add_text(&line, finding_kinds[found->kind].title);
    if (!isnan(found->rate))
        buffer_printf(&line, ", %s", finding_rate_text(found).text);
    if (name)
        buffer_printf(&line, ": %s", name);
    paragraph_add(out, "Also", line.data, true);
    buffer_free(&line);
}

static void add_steps(buffer *out, const evidence *known) {
    double longest_ms = 0;
    for (size_t i = 0; i < known->step_count; i++)
        longest_ms = fmax(longest_ms, known->steps[i].pause_ms);
    if (!known->is_of_files)
        buffer_printf(out, "\n%zu snapshot%s; the longest pause was %s.\n", known->heap.count,
                      known->heap.count == 1 ? "" : "s", format_duration(longest_ms / 1000).text);
}

void investigation_add_text(buffer *out, const report *content) {
    const verdict *judged = content->judged;
    report_add_opening(out, content);
    const finding *lead = judged->finding_count                               ? judged->findings
                          : content->known->is_of_files && judged->note_count ? judged->notes
                                                                              : NULL;
    if (lead)
        add_lead(out, judged, lead);
    for (size_t i = 1; i < judged->finding_count; i++)
        add_briefly(out, &judged->findings[i]);
    for (size_t i = 0; i < judged->note_count; i++)
        if (&judged->notes[i] != lead)
            add_briefly(out, &judged->notes[i]);
    if (judged->missing[0])
        paragraph_add(out, "Left open", judged->missing, true);
    if (judged->next_step[0])
        paragraph_add(out, "Next", judged->next_step, false);
    add_steps(out, content->known);
}
