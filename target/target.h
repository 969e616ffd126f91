/* Which process to watch; the one that was found; and what may be asked of its runtime now. */
#pragma once

#include "counters/stream.h"
#include "ipc/channel.h"
#include "proc/headroom.h"
#include "proc/identity.h"

typedef enum {
    TARGET_UNSET,
    TARGET_PID,
    TARGET_NAME,
    TARGET_PORT_LISTEN,
    TARGET_PORT_CONNECT,
    TARGET_COMMAND,
} target_kind;

typedef struct {
    target_kind kind;
    pid_t pid;
    const char *text; /* the name, or the port's path */
    char **command;
    bool wait, follow;
} target_spec;

/* A runtime crashes on being resumed if a session has ended while it was suspended. It walks its
 * heap again if a session starts or stops during a walk. A stopped one runs a request later, when a
 * session's id may be another's. So callers do not check: the target is its channel's gate, and
 * their requests wait in the queue until its phase allows them. */
typedef enum {
    RUNTIME_READY,
    RUNTIME_SUSPENDED_FOR_US,    /* before Main, until target_resume */
    RUNTIME_SUSPENDED_FOR_OTHER, /* before Main, until another tool resumes it */
    RUNTIME_RESUMING,            /* our request to resume it is on its way */
    RUNTIME_STARTING,            /* resumed, but it has not yet said that the app runs */
    RUNTIME_UNANSWERED,          /* too busy to answer so far, or with no room to be asked */
    RUNTIME_WALKING,             /* its heap, for a snapshot of ours */
} runtime_phase;

typedef struct {
    /* Through a diagnostic port we may reach a process outside our pid namespace. Of that one,
     * `process` holds only the user and the pid that it reports. */
    bool visible;
    process process;
    identity who;
    uv_loop_t *loop;
    ipc_channel *channel; /* NULL when nothing is wanted of the runtime, or it is out of reach */
    error unreached;      /* in the latter case, why */
    runtime_info runtime;

    /* Only target.c changes these. */
    runtime_phase phase;
    bool owes_resume;
    ipc_request *question, *resumption;
    int64_t next_question_ns;
} target;

/* Who would have to resume the runtime, if it still waits before Main. */
typedef enum {
    RESUMED_BY_NOBODY,
    RESUMED_BY_CLIENT, /* of the socket or the port that we use */
    RESUMED_BY_OTHER,  /* through a port that is not ours */
} resumer;

/* Once its runtime has answered. Without `resumes`, a runtime that waits is left waiting. */
void target_open_gate(target *found, resumer who, bool resumes);
/* Or before that, to hold every session back. */
void target_await_answer(target *found);
void target_close_gate(target *found);

/* Lets it go on to Main, if that is ours to do. Open first the sessions that should see its start.
 */
void target_resume(target *found);

/* Whether it has run none of the app's code yet. */
bool target_is_suspended(const target *found);

/* From the opening of a heap walk's first session, to the end of its last. */
void target_set_walking(target *found, bool is_walking);

/* False for a process that we cannot see. */
bool target_has_exited(const target *found);

/* Fails if it has exited, or is stopped or frozen. */
bool target_check_running(const target *found, error *err);

/* Whether it is at work this moment, or would be if it had a CPU. */
bool target_is_busy(const target *found);

/* Blocks. */
headroom target_read_headroom(const target *found);

/* What a stream's label points to. It may outlive the target. */
typedef struct {
    char name[PROCESS_NAME_SIZE], runtime[RUNTIME_VERSION_SIZE];
    identity_label container;
} label_texts;

/* Makes it the process that `out` is about. */
void target_announce(const target *found, label_texts *texts, stream *out);
