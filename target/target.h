/* Which process to watch, and the one that was found. */
#pragma once

#include "counters/stream.h"
#include "ipc/channel.h"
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

typedef struct {
    /* Through a diagnostic port we may reach a process outside our pid namespace. Of that one,
     * `process` holds only the user and the pid that it reports. */
    bool visible;
    process process;
    identity who;
    ipc_channel *channel; /* NULL when nothing is wanted of the runtime */
    runtime_info runtime;
    bool may_be_suspended;  /* at start-up, until it is resumed */
    bool awaits_other_tool; /* to resume it, through a port that is not ours */
} target;

/* Borrows its texts. */
target_label target_label_of(const target *found, moment now);

/* Fails if it has exited, or is stopped or frozen. */
bool target_check_running(const target *watched, error *err);

/* Whether no session may be opened yet, even by a caller that `resumes` it: one that ends before
 * its runtime has started crashes that runtime when it does. */
bool target_stays_suspended(const target *watched, bool resumes);

/* What stands between "waiting for" and the spec's text. */
const char *target_waiting_phrase(const target_spec *spec);
