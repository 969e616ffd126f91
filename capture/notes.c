#include "capture/notes.h"

#include "base/format.h"
#include "base/json.h"
#include "counters/growth.h"

#include <math.h>

const char *dump_type_name(dump_type type) {
    static const char *const names[] = {
        [DUMP_MINI] = "mini", [DUMP_HEAP] = "heap", [DUMP_TRIAGE] = "triage", [DUMP_FULL] = "full"};
    return names[type];
}

const char *capture_cause_text(const capture_cause *cause) {
    static const char *const names[] = {
        [CAUSE_BASELINE] = "baseline", [CAUSE_MANUAL] = "manual", [CAUSE_CRASH] = "crash"};
    return cause->tag == CAUSE_RULE ? cause->rule->text : names[cause->tag];
}

void capture_notes_encode(buffer *out, const capture_notes *notes) {
    const capture_cause *cause = &notes->cause;
    buffer_add_char(out, '{');
    json_number_member(out, "version", CAPTURE_NOTES_VERSION);
    json_text_member(out, "time", format_time_iso(notes->time.unix_ms).text);
    json_number_member(out, "pid", notes->target.pid);
    json_text_member(out, "name", notes->target.name);
    json_text_member(out, "runtime", notes->target.runtime);
    json_text_member(out, "rule", capture_cause_text(cause));
    json_number_member(out, "threshold", cause->tag == CAUSE_RULE ? cause->threshold : NAN);
    json_number_member(out, "value", cause->tag == CAUSE_RULE ? cause->value : NAN);
    if (cause->exception.type[0])
        exception_add_json_members(out, &cause->exception);
    json_text_member(out, "type",
                     notes->kind == CAPTURE_OF_DUMP ? dump_type_name(notes->type)
                                                    : capture_noun(notes->kind));
    if (notes->kind == CAPTURE_OF_TRACE)
        json_text_member(out, "profile", profile_names[notes->profile]);
    json_text_member(out, "path", notes->path);
    json_number_member(out, "bytes", notes->bytes);
    json_number_member(out, "pause_ms", notes->pause_ms);
    json_text_member(out, "source", capture_source_name(notes->source));
    if (notes->kind == CAPTURE_OF_DUMP) {
        json_add_key(out, "in_gc");
        buffer_add_text(out, notes->moment == MOMENT_UNKNOWN ? "null"
                             : notes->moment == MOMENT_IN_GC ? "true"
                                                             : "false");
    } else {
        growth_add_json_members(out, notes->shortfall, notes->growth);
        if (notes->growth)
            json_text_member(out, "baseline_source", capture_source_name(notes->baseline_source));
    }
    json_add_key(out, "vitals");
    buffer_add_char(out, '{');
    for (vital_id id = 0; id < VITAL_COUNT; id++)
        if (!isnan(notes->vitals[id]))
            json_number_member(out, vitals[id].name, notes->vitals[id]);
    buffer_add_text(out, "}}\n");
}
