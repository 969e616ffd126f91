/* What a kind of capture supplies, and what its job gives it. Only capture/ includes this. */
#pragma once

#include "capture/destination.h"
#include "capture/job.h"

#include <stdatomic.h>

typedef enum {
    JOB_CHECKING, /* on the thread pool */
    JOB_RUNNING,
    JOB_CONCLUDING, /* on the thread pool */
} job_stage;

typedef struct capture_method capture_method;

struct capture_job {
    target *watched;
    uv_loop_t *loop;
    capture_request request;
    capture_callbacks callbacks;
    job_stage stage;
    int64_t since_ns;
    bool is_finishing_early;
    error cancellation;     /* that came during the checks */
    atomic_bool is_dropped; /* by one that came later */

    /* For another source to start from. */
    char *asked_path;
    bool is_unwanted;     /* so that none is tried */
    capture_result first; /* of the source that was given up; it has no failure before that */

    capture_source source;
    const capture_method *method;
    bool has_begun;
    void *state;                  /* the kind's own: zeroed, and freed with the job */
    struct bulk_session *session; /* while one is open */

    /* The pool's, except in JOB_RUNNING. */
    buffer path;
    temp_file file;        /* once capture_open_file has made it */
    bool file_is_scratch;  /* it is only read by us, so it has no cap and is not published */
    bool is_beyond_source; /* so that the kind is neither checked nor concluded */
    error warning;         /* of the checks */
    capture_result result;
    bool repeats; /* set by `conclude`: drop what came, and begin again with the checks */
};

struct capture_method {
    const char *extension;
    const char *activity; /* as capture_progress has it */
    const char *cost;     /* may be NULL */
    size_t state_size;

    /* On the pool. Whether the capture can be taken without harm. */
    bool (*check)(capture_job *job, error *err);
    /* Asks the target. What follows ends in capture_conclude. */
    void (*start)(capture_job *job);
    /* On the pool, also after a failure. Analyses what came, and frees what the state holds. */
    void (*conclude)(capture_job *job);
    /* In any stage, so it must keep to what the pool does not write. */
    void (*describe)(capture_job *job, capture_progress *progress);

    /* In JOB_RUNNING. NULL for a kind that cannot. */
    void (*finish_early)(capture_job *job);
    void (*cancel)(capture_job *job, const error *why);
};

#define AS_DECLARATION(constant, noun, ...) extern const capture_method noun##_method;
CAPTURE_KINDS(AS_DECLARATION)
#undef AS_DECLARATION
/* For SOURCE_MEMORY. */
extern const capture_method outside_dump_method, outside_snapshot_method, outside_stacks_method;
/* For a profile from the kernel's sampler, with any source. */
extern const capture_method native_trace_method;

/* For the checks of a kind whose file we write ourselves. The job publishes it at the end. */
bool capture_open_file(capture_job *job, error *err);
bool capture_check_file(const capture_job *job, double size, error *err); /* for room */

void capture_note(const capture_job *job, const char *text);
void capture_warn(const capture_job *job, const error *warning);

/* The target's part is over. The capture is done unless `result.failure` is set. */
void capture_conclude(capture_job *job);
