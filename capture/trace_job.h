/* Takes one trace. */
#pragma once

#include "capture/dump.h"
#include "capture/nettrace/profile_decoder.h"
#include "capture/trace_plan.h"

typedef struct {
    trace_plan plan;    /* the job takes it over */
    double duration_s;  /* INFINITY for no end */
    const char *path;   /* for the raw stream; NULL for none */
    int fd;             /* else it goes here, unless this is -1 */
    dump_options files; /* its type is not used */
    uint32_t buffer_mb; /* of the runtime; 0 for the default */
    bool resumes;       /* a runtime that waits before Main, once it is being traced */
    bool wants_profile;
    profile_options profile;
} trace_options;

typedef struct {
    dump_result file; /* a trace that was cut short, or lost events, is still DUMP_WRITTEN */
    profile *found;   /* the callee's; NULL unless it was wanted and the trace was taken */
    double seconds;
    const char *shortfall; /* NULL for a whole trace */
    bool target_ended;     /* it, and not we, ended the trace */
} trace_result;

typedef struct {
    void *context;
    void (*on_warning)(void *context, const error *warning);
    void (*on_done)(void *context, const trace_result *result);
} trace_callbacks;

typedef struct trace_job trace_job;

/* `watched` must live until `on_done`, which never comes before this returns. */
trace_job *trace_take(const target *watched, const trace_options *options,
                      trace_callbacks callbacks);

/* Ends it in good order once it is this long. */
void trace_shorten(trace_job *job, double duration_s);
/* Hangs up on the runtime at once, which costs the rundown and so most names. */
void trace_hang_up(trace_job *job, const char *why);

typedef struct {
    enum {
        TRACE_RECORDING,
        TRACE_STOPPING, /* the runtime lists its methods */
        TRACE_ANALYSING,
    } stage;
    double seconds, duration_s, bytes;
} trace_progress;

trace_progress trace_get_progress(const trace_job *job);
