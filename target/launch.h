/* The command after "--": its diagnostic port, its crash dumps and its end. */
#pragma once

#include "counters/stream.h"
#include "ipc/wire/message.h"
#include "loop/loop.h"
#include "proc/staging_dir.h"

#define LAUNCH_DESCENDANT_POLL_MS 100
#define LAUNCH_HELD_LOOK_MS 1000

typedef struct launch launch;

typedef struct {
    char **command;
    bool keeps_output;        /* as events, rather than on stderr; it then gets no stdin */
    const char *crash_folder; /* NULL for no crash dumps */
    dump_type crash_type;
    bool is_sheltered; /* from the signals of the keyboard, for a caller that must finish first */
} launch_config;

/* Makes a private folder for the port. Nothing runs yet. */
launch *launch_new(const launch_config *config, error *err);
/* A command that still runs is left to itself. */
void launch_free(launch *command);

const char *launch_port(const launch *command);

/* Call it once the port is open. */
bool launch_start(launch *command, uv_loop_t *loop, const stream *out, callback on_exit,
                  void *context, error *err);
pid_t launch_pid(const launch *command);
bool launch_is_running(const launch *command);

/* Sends SIGTERM, once. `interrupted_by` is a signal that we got, which the keyboard may have sent
 * to the command too, or 0. */
void launch_end(launch *command, int interrupted_by);

/* Call it now and then after launch_end: two looks must agree. */
void launch_kill_if_held(launch *command);

/* 128+n for a signal, and 0 where we brought the end about. */
int launch_exit_code(const launch *command);

/* For a command that has ended without a runtime in sight: whether something that it started may
 * yet connect. Ask every LAUNCH_DESCENDANT_POLL_MS. If not, it fails with ERROR_UNREACHABLE. */
bool launch_awaits_descendants(launch *command, error *err);

/* Where the runtime writes crash dumps, each named by its pid. */
staging_dir *launch_crash_dir(launch *command);

void launch_remove_port(launch *command);
