/* The trace session of a capture that the runtime streams to us. It copies the stream to the job's
 * output, gives up on a runtime that makes no progress, and concludes the job at its end. */
#pragma once

#include "capture/method.h"

/* Times are 0 until they have come. */
typedef struct {
    int64_t asked_ns, opened_ns;
    int64_t began_ns;   /* the first bytes, which a runtime sends only once it has started */
    int64_t stopped_ns; /* by our stop, or else by the stream's end */
    bool was_stopped;   /* by us */
    bool saw_event, saw_end_mark;
    bool was_cut;     /* the runtime closed the stream without its end mark */
    bool target_died; /* as far as we can see */
    bool has_data;    /* the runtime neither broke nor stalled before its first event */
    uint64_t lost_events;
    error failure; /* why we hung up, or could not start */
} bulk_facts;

typedef struct {
    trace_config request; /* its providers must outlive the session */
    bool keeps_stacks;
    bool is_not_copied;        /* to the job's output */
    bool is_buffer_capped;     /* by the memory that there is */
    double most_backlog;       /* of bytes that the output has not taken yet */
    bool has_room_for_backlog; /* for the whole stream, so writes may wait for the disk */
    double stop_at_bytes;      /* so that what follows a stop still fits; may be INFINITY */
    double duration_s;         /* from the first bytes; INFINITY for no end */
    int timeout_s;             /* with no progress, while the runtime has work to do for us */
    const char *timeout_remedy, *if_not_started; /* the latter follows "so" */

    /* Set for a heap walk: a session to open and stop before the walk's own. A walk is work from
     * its start to its end, and no other session may start or stop meanwhile. */
    const trace_config *primer;

    /* Returns whether the event brings the end nearer. */
    bool (*on_event)(capture_job *job, const nettrace_event *event, uint32_t pointer_size);
    /* Sets the job's failure, if the facts amount to one. */
    void (*on_end)(capture_job *job, const bulk_facts *facts);
} bulk_config;

/* Never calls back before it returns. It resumes a runtime that waits for us, once it is open. */
void bulk_session_start(capture_job *job, const bulk_config *config);

/* NULL once it has ended. */
const bulk_facts *bulk_session_facts(const capture_job *job);

/* These suit a capture_method. The first has the runtime end the stream in good order. */
void bulk_session_stop(capture_job *job);
void bulk_session_cancel(capture_job *job, const error *why);
