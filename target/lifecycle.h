/* The life cycle of a run's target, for every command: launching or finding a process, lending it
 * to the caller, following it across restarts, and ending a launched command in order. */
#pragma once

#include "target/finder.h"
#include "target/launch.h"

typedef struct {
    target_spec spec;
    runtime_use use;
    launch_config launch; /* its command is the spec's */
    const stream *out;    /* for notes, and a command's output */
    void *context;
    /* The target is lent until lifecycle_release or lifecycle_end. */
    void (*on_found)(void *context, target *found);
    callback on_ended; /* no target will come, and nothing that we started still runs */
} lifecycle_config;

typedef enum {
    LIFECYCLE_SEARCHING,
    LIFECYCLE_LENDING,
    LIFECYCLE_AFTER_TARGET, /* the launched command outlives the runtime that was in it */
    LIFECYCLE_RELEASING,    /* a resume is on its way, or the command may yet end by itself */
    LIFECYCLE_ENDING,       /* the command was sent SIGTERM, or a crash dump is being written */
    LIFECYCLE_ENDED,
} lifecycle_state;

typedef struct lifecycle lifecycle;

/* Never calls back before it returns. */
lifecycle *lifecycle_start(uv_loop_t *loop, const lifecycle_config *config);
/* A command that still runs is left to itself. */
void lifecycle_free(lifecycle *life);

/* Whether the lent target has ended, and how. Of one that we cannot see, nothing is known. */
bool lifecycle_read_ending(const lifecycle *life, process_ending *ending);

/* Takes back a target that has gone. Under --follow the search starts again. */
void lifecycle_release(lifecycle *life);

/* Takes the target back, if one is lent, and looks for no other. A launched command has `spare_s`
 * to end by itself, which may be INFINITY, and then gets SIGTERM. `signal` is the one that asked
 * for this, or 0. It may be called again, to cut that time short. */
void lifecycle_end(lifecycle *life, int signal, double spare_s);

/* Before we exit without waiting. */
void lifecycle_abandon(lifecycle *life);

lifecycle_state lifecycle_get_state(const lifecycle *life);
bool lifecycle_command_runs(const lifecycle *life);

/* Why no target came. Its code is ERROR_NONE if one did, or if nothing has failed. */
const error *lifecycle_failure(const lifecycle *life);

/* Of the launched command; 0 without one. */
int lifecycle_exit_code(const lifecycle *life);

/* Where the command's runtime writes crash dumps, and as whom. NULL without a command. */
staging_dir *lifecycle_crash_dir(const lifecycle *life, uid_t *owner);
