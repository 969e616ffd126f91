/* Works the runtime's vitals out of its EventCounters and its collections. */
#pragma once

#include "counters/gc_events.h"
#include "counters/sample.h"

typedef struct {
    double values[VITAL_COUNT];   /* for the tick under way; NaN where there is none */
    int64_t read_ns[VITAL_COUNT]; /* when each one's counter last came; 0 before that */
    double spans_s[VITAL_COUNT];  /* and the time that it covered */
    double collections[3];        /* running totals; the runtime counts a gen 2 GC in all three */
    double reported[3];           /* what we have reported of each generation alone */
    gc_record last_collection;    /* its `end_ns` is 0 until there is one */
    double live;                  /* NaN until a gen 2 GC */
    bool sees_collections;        /* GC events are coming, all of them */
    double unreported_pause_s;
    double sampled_pause_share; /* stands in while only some GC events are taken; else NaN */
} runtime_vitals;

void runtime_vitals_init(runtime_vitals *state);

void runtime_vitals_note_collection(runtime_vitals *state, const gc_record *collection);

/* Takes one of System.Runtime's EventCounters. At the last of a tick that the vitals use, it
 * fills `values` (NaN for what is absent) and returns true. */
bool runtime_vitals_note_counter(runtime_vitals *state, const sample *counter,
                                 double values[VITAL_COUNT]);

/* What the rates among those `values` added over their tick; NaN for the rest. */
void runtime_vitals_increases(const runtime_vitals *state, const double values[VITAL_COUNT],
                              double added[VITAL_COUNT]);
