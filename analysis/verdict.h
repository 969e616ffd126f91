/* Is it a leak, and of which kind? docs/verdict.md gives the reasoning. */
#pragma once

#include "base/format.h"
#include "counters/history.h"

/* From these on, the verdict adds a note and the view marks the figure. */
#define SATURATED_PERCENT 90
#define HIGH_PAUSE_PERCENT 5

typedef enum {
    KIND_MANAGED_LEAK,
    KIND_NATIVE_LEAK,
    KIND_MALLOC_RETENTION,
    KIND_ASSEMBLY_LEAK,
    KIND_THREAD_LEAK,
    KIND_HANDLE_LEAK,
    KIND_MAPPING_LEAK,
    KIND_STARVATION,
    KIND_DEADLOCK,
    KIND_VIRTUAL_GROWTH,
    KIND_FRAGMENTATION,
    KIND_SPIKE,
    /* These two are only ever the verdict, never a finding. */
    KIND_STEADY,
    KIND_UNDECIDED,
    /* These are only ever notes. */
    KIND_LARGEST_HOLDER,
    KIND_SATURATED_THREAD,
    KIND_GC_PAUSE,
    KIND_COUNT,
} finding_kind;

typedef struct {
    const char *name;  /* managed-leak */
    const char *title; /* Managed leak */
    const char *unit;  /* of what grows: B, threads...; empty where nothing does */
} kind_info;
extern const kind_info finding_kinds[KIND_COUNT];

/* Texts are whole sentences, except `limit` and `next_step`. Only an investigation's quote the
 * target. */
typedef struct {
    finding_kind kind;
    double rate;            /* in its unit per second; NaN where nothing grows */
    int64_t from_ns, to_ns; /* when it was seen */
    double seconds_left;    /* at this rate; NaN if no limit is known */
    char limit[96];         /* "the memory limit of 2 GB"; empty if none is known */
    bool is_jump;           /* of a spike: it has not come back */
    bool is_urgent;         /* it leads, though it may have no rate */
    char claim[120];        /* for the summary, in place of the usual one of its kind */
    char evidence[640];
    char advice[320];              /* what to look for */
    char next_step[200];           /* the command to run */
    const struct culprit *culprit; /* only an investigation finds one */
} finding;

typedef struct {
    finding_kind kind;
    char summary[640];             /* the verdict in a sentence or two */
    char missing[1200];            /* what could not be judged, and why */
    char next_step[200];           /* the leading finding's, or how to decide; may be empty */
    char ending[240];              /* how the process ended; empty while it runs */
    const char *ran_out;           /* a headline if it ended for lack of memory; else NULL */
    finding findings[KIND_STEADY]; /* the leading one first */
    finding notes[KIND_COUNT - KIND_LARGEST_HOLDER];
    size_t finding_count, note_count;
} verdict;

#define KIND_BIT(kind) (1U << (kind))

void verdict_judge(const history *past, verdict *result);

/* NULL if there is none of that kind. */
const finding *verdict_find(const verdict *judged, finding_kind kind);

/* "9.1 MB/s" or "2.5 threads/s"; slow ones by the minute or the hour. */
short_text finding_rate_text(const finding *found);
