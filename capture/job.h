/* One capture of any kind, from its checks to its file: start, progress, cancel and result. */
#pragma once

#include "analysis/heap/contents.h"
#include "capture/nettrace/profile_decoder.h"
#include "capture/options.h"
#include "target/target.h"

typedef enum {
    OUTPUT_NONE, /* for one that is only analysed */
    OUTPUT_FILE,
    OUTPUT_STDOUT,
} capture_output;

typedef struct {
    capture_kind kind;
    capture_options options;
    capture_output output;
    const char *path;  /* for OUTPUT_FILE; copied */
    bool is_preflight; /* only the checks run, and the result is CAPTURE_SKIPPED */
    bool analyses;     /* the result has the heap's graph or the profile, or a dump is to be read */
    bool is_dropped_late; /* by a cancellation that comes once the runtime has sent all of it */
    uint32_t buffer_mb;   /* of the runtime; 0 for the kind's own choice */
    double duration_s;    /* of a trace: 0 for the default, and INFINITY for no end */
    profile_options profile;
    const char *providers; /* as --providers gives them; borrowed, and may be NULL */
    heap_store store;      /* gets the graph of a heap that is analysed, on the thread pool */
} capture_request;

typedef enum {
    CAPTURE_SKIPPED, /* a check failed, and the target was not asked */
    CAPTURE_FAILED,
    CAPTURE_DONE, /* though it may have a shortfall */
} capture_status;

typedef struct {
    capture_status status;
    error failure;
    bool was_under_way; /* the runtime had begun on it, so a failure is not one to reach that */
    const char *path;   /* NULL without a file */
    double bytes, seconds;
    double pause_ms;       /* NaN for a kind that does not stop the target */
    const char *shortfall; /* why it is incomplete; else NULL */
    bool target_ended;     /* by exiting, the target ended it before its time */
    bool is_readable_dump; /* one whose heap we can read */
    heap_summary *heap;    /* these are the callee's, and may be NULL */
    profile *profile;
} capture_result;

typedef struct {
    bool is_running;
    int64_t since_ns;
    double written, expected; /* bytes; NaN while unknown, and `expected` is an upper estimate */
    double share;             /* from 0 to 1; NaN while unknown */
    const char *activity;     /* "Dumping" */
    char detail[80];          /* to follow that */
    char line[120];           /* to stand alone; empty for nothing to say */
} capture_progress;

typedef struct {
    void *context;
    void (*on_warning)(void *context, const error *warning);
    void (*on_done)(void *context, const capture_result *result); /* the job ends with it */
    void (*on_note)(void *context, const char *text); /* what it will cost; may be NULL */
} capture_callbacks;

typedef struct capture_job capture_job;

/* Whether a runtime of its kind can give that at all. Every job checks this first. */
bool capture_check_runtime(const target *watched, const capture_request *request, error *err);

/* `watched` must live until `on_done`, which never comes before this returns. */
capture_job *capture_start(target *watched, const capture_request *request,
                           capture_callbacks callbacks);
capture_progress capture_get_progress(capture_job *job);

/* Each returns false, and does nothing, for a kind that cannot. `on_done` comes in any case. */

/* Ends it as soon as that gives a whole file. */
bool capture_finish_early(capture_job *job);
/* Hangs up on the runtime, unless that has sent all of it. `why` may be NULL. */
bool capture_cancel(capture_job *job, const char *why);

/* The `why` before Ctrl-Z takes effect. */
#define CANCEL_FOR_SUSPENSION                                                                      \
    "we were suspended, and a runtime whose stream is not read cannot exit"

typedef struct {
    char text[96];
} capture_phrase;

/* After a signal: "the snapshot to end". */
capture_phrase capture_awaited(const capture_job *job);
/* What our exit would leave on the disk now; empty for nothing. */
capture_phrase capture_left_behind(const capture_job *job);

const char *capture_extension(capture_kind kind);
/* To the target, for saying beforehand. May be NULL. */
const char *capture_cost(capture_kind kind);
