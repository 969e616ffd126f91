/* The .json that stands beside each capture. */
#pragma once

#include "analysis/profile/profile.h"
#include "base/buffer.h"
#include "capture/core_file.h"
#include "capture/options.h"
#include "counters/stream.h"
#include "ipc/wire/message.h"
#include "triggers/rule.h"

#define CAPTURE_NOTES_VERSION 1

/* Why a capture is taken. */
typedef struct {
    enum {
        CAUSE_NONE,
        CAUSE_RULE,
        CAUSE_BASELINE,
        CAUSE_MANUAL,
        CAUSE_CRASH,
    } tag;
    /* These are of CAUSE_RULE: the first rule that fired. */
    const rule *rule;
    double threshold, value;
    thrown_exception exception; /* it has a type only for a rule on one */
} capture_cause;

/* The rule's text, or "baseline", "manual" or "crash". */
const char *capture_cause_text(const capture_cause *cause);

typedef struct {
    target_label target;
    moment time;
    capture_kind kind;
    dump_type type;       /* of a dump */
    profile_kind profile; /* of a trace */
    capture_source source;
    gc_moment moment; /* of a dump */
    capture_cause cause;
    double vitals[VITAL_COUNT]; /* the latest of each before the dump; NaN where there is none */
    const char *path;
    double bytes, pause_ms;
    const char *shortfall;          /* why a snapshot is incomplete; else NULL */
    const heap_growth *growth;      /* NULL without a baseline to compare with */
    capture_source baseline_source; /* with that */
} capture_notes;

void capture_notes_encode(buffer *out, const capture_notes *notes);

const char *dump_type_name(dump_type type);
