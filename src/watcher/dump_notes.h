/* The .json that stands beside each dump. */
#pragma once

#include "base/buffer.h"
#include "counters/stream.h"
#include "ipc/wire/message.h"

#define DUMP_NOTES_VERSION 1

typedef struct {
    target_label target;
    moment time;
    dump_type type;
    const char *rule; /* the first that fired; "baseline", "manual" or "crash" where none did */
    double threshold, value;
    double vitals[VITAL_COUNT]; /* the latest of each before the dump; NaN where there is none */
    const char *path;
    double bytes, pause_ms;
} dump_notes;

void dump_notes_encode(buffer *out, const dump_notes *notes);

const char *dump_type_name(dump_type type);
