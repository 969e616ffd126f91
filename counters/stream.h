/* What a watched process gives: samples, ticks, collections, memory maps and events. Views and
 * writers know nothing else, so a recording can stand in for the process. */
#pragma once

#include "base/error.h"
#include "counters/capture_kind.h"
#include "counters/ending.h"
#include "counters/exceptions.h"
#include "counters/gc_events.h"
#include "counters/sample.h"

typedef struct {
    int pid;
    const char *name;
    const char *runtime;   /* its version; empty if unknown */
    int64_t started_ms;    /* in Unix time; 0 if unknown */
    const char *container; /* empty outside one; NULL in a recording */
} target_label;

/* What an ASP.NET Core app served in one interval. What is unknown is NaN. */
typedef struct {
    double per_second, active;
    double median_s, p95_s; /* of the latency */
} request_load;

typedef enum {
    EVENT_ATTACHED,
    EVENT_ARMED,
    EVENT_FIRED,
    EVENT_CAPTURED,
    EVENT_SKIPPED,
    EVENT_FAILED,
    EVENT_EXITED,
    /* These are for people only, and carry `reason`. */
    EVENT_NOTE,
    EVENT_WARNING,
    EVENT_OUTPUT, /* a line from a launched command or a hook, when its output is kept */
} event_kind;

#define GROWTH_MAX_TYPES 5

/* The types that grew most between the baseline and a later snapshot. */
typedef struct {
    size_t count;
    struct {
        const char *name;
        int64_t count_delta, bytes_delta;
    } types[GROWTH_MAX_TYPES];
} heap_growth;

/* Texts are borrowed, and NULL where they do not apply. */
typedef struct {
    event_kind kind;
    moment time;
    target_label target;
    const char *rule;
    const char *unit; /* of the threshold and the value */
    double threshold, value;
    const char *path;
    double bytes, pause_ms;
    const char *reason, *remedy; /* in EVENT_CAPTURED, `reason` is why it is incomplete */
    capture_kind capture;
    const heap_growth *growth;
    process_ending ending;             /* in EVENT_EXITED */
    const thrown_exception *exception; /* of a rule on one; it has no type in EVENT_ARMED */
} stream_event;

typedef enum {
    TICK_ALONE,      /* the kernel's vitals of an interval, and none will follow from the runtime */
    TICK_OF_KERNEL,  /* the runtime's vitals for about this time are yet to come */
    TICK_OF_RUNTIME, /* they have come */
} tick_kind;

/* Any callback may be NULL. None may block. */
typedef struct {
    void *context;
    /* Before the first sample of each process. */
    void (*on_target)(void *context, const target_label *target, moment time);
    /* Those that --counters selects. */
    void (*on_sample)(void *context, const sample *taken);
    /* Every vital that was read, selected or not, and NaN for the rest. A tick's come before its
     * samples; the others are what rules poll between ticks. */
    void (*on_vitals)(void *context, const double values[VITAL_COUNT], moment time, bool is_tick);
    void (*on_collection)(void *context, const gc_record *collection);
    void (*on_map)(void *context, const memory_map *map, moment time);
    void (*on_requests)(void *context, const request_load *load, moment time);
    /* After the vitals that it stands for. */
    void (*on_tick)(void *context, tick_kind kind, moment time);
    void (*on_event)(void *context, const stream_event *event);
    /* Nothing more is coming for now: the time to write or to draw. */
    void (*on_flush)(void *context);
    /* For the runtime's vitals that are rates: what the tick added, so that totals can be exact.
     * For gc.pause that is seconds. NaN for the rest. Recordings do not keep these. */
    void (*on_increases)(void *context, const double added[VITAL_COUNT]);
} observer;

#define STREAM_MAX_OBSERVERS 8

/* Passes each call on to every observer. */
typedef struct stream {
    observer observers[STREAM_MAX_OBSERVERS];
    size_t count;
    target_label target;
    struct stream *next; /* gets all that this one does, afterwards; may be NULL */
} stream;

void stream_subscribe(stream *out, observer listener);

/* Borrows the label's texts until the next call. */
void stream_target(stream *out, target_label target, moment time);
void stream_sample(const stream *out, const sample *taken);
void stream_vitals(const stream *out, const double values[VITAL_COUNT], moment time, bool is_tick);
void stream_increases(const stream *out, const double added[VITAL_COUNT]);
void stream_collection(const stream *out, const gc_record *collection);
void stream_map(const stream *out, const memory_map *map, moment time);
void stream_requests(const stream *out, const request_load *load, moment time);
void stream_tick(const stream *out, tick_kind kind, moment time);
void stream_flush(const stream *out);

/* Adds the target, and flushes. */
void stream_emit(const stream *out, stream_event event);
