/* The .json that stands beside each capture. */
#pragma once

#include "base/buffer.h"
#include "counters/stream.h"
#include "ipc/wire/message.h"

#define DUMP_NOTES_VERSION 1

typedef struct {
    target_label target;
    moment time;
    capture_kind kind;
    dump_type type;   /* of a dump */
    const char *rule; /* the first that fired; "baseline", "manual" or "crash" where none did */
    double threshold, value;
    double vitals[VITAL_COUNT]; /* the latest of each before the dump; NaN where there is none */
    const char *path;
    double bytes, pause_ms;
    const char *shortfall;     /* why a snapshot is incomplete; else NULL */
    const heap_growth *growth; /* NULL without a baseline to compare with */
} dump_notes;

void dump_notes_encode(buffer *out, const dump_notes *notes);

const char *dump_type_name(dump_type type);
