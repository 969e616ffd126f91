/* What the writer and the reader of a .clrw agree on. docs/recordings.md describes it. */
#pragma once

#include "counters/selection.h"
#include "counters/stream.h"

#define RECORDING_VERSION 1
#define RECORDING_EXTENSION ".clrw"

#define RECORDING_MAX_HEADER 16384
#define RECORDING_MAX_BODY 65535                  /* of one record */
#define RECORDING_MAX_NAMES 256                   /* of vitals, and of a map's parts */
#define RECORDING_MAX_EVENT_TEXT 8192             /* each; the rest is left off */
#define RECORDING_MAX_TYPE_NAME 1024              /* likewise */
#define RECORDING_MAX_NS (INT64_C(1) << 61)       /* so that times can be added and subtracted */
#define RECORDING_MAX_MS INT64_C(253402300799999) /* the end of the year 9999 */

/* These numbers are in the files: a new kind goes last. */
typedef enum {
    ENTRY_TARGET,
    ENTRY_RESTART,
    ENTRY_VITALS,
    ENTRY_POLL,
    ENTRY_TICK,
    ENTRY_SERIES,
    ENTRY_SAMPLES,
    ENTRY_COLLECTION,
    ENTRY_MAP,
    ENTRY_EVENT,
    ENTRY_END,
    ENTRY_REQUESTS,
    ENTRY_KIND_COUNT,
} entry_kind;

/* The body of a whole file's last record: [[ENTRY_END, 0, 0]]. */
#define RECORDING_END_BODY ((span){(const uint8_t[]){0x91, 0x93, ENTRY_END, 0, 0}, 5})

_Static_assert(TICK_ALONE == 0 && TICK_OF_KERNEL == 1 && TICK_OF_RUNTIME == 2 &&
                   SOURCE_EVENT_COUNTER == 1 && SOURCE_METER == 2 && SERIES_LEVEL == 0 &&
                   SERIES_INCREASE == 1 && EVENT_ATTACHED == 0 && EVENT_EXITED == 6 &&
                   EVENT_WARNING == 8 && ENDING_EXIT == 1 && ENDING_SIGNAL == 2 &&
                   ENDING_OOM_KILL == 3,
               "recordings hold these numbers");

/* What the header says of the run. */
typedef struct {
    double interval_s;
    vital_set shown_vitals; /* those that --counters selected */
    bool shows_counters;    /* it selected others too */
} recording_facts;

static inline recording_facts recording_facts_of(double interval_s, const selection *shown) {
    return (recording_facts){interval_s, shown->vitals, shown->count > 0};
}

/* The previous value of each field that is written as a change. All start at 0. */
typedef struct {
    moment time;
    double vitals[RECORDING_MAX_NAMES];
    double span_s;
    double gc_number, gc_before, gc_after, gc_promoted;
    double map_parts[RECORDING_MAX_NAMES], limits[6], malloc[3];
} recording_baseline;
