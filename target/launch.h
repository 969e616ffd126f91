/* The command after "--": its diagnostic port, its crash dumps and its end. */
#pragma once

#include "ipc/wire/message.h"
#include "proc/staging_dir.h"
#include "target/child.h"

typedef struct {
    char **command;
    bool keeps_output;        /* as events, rather than on stderr; it then gets no stdin */
    const char *crash_folder; /* NULL for no crash dumps */
    dump_type crash_type;
    bool is_sheltered; /* from the signals of the keyboard, for a caller that must finish first */
} launch_config;

typedef struct {
    launch_config config;
    staging_dir port_folder;
    buffer port;
    staging_dir crashes; /* where the runtime writes crash dumps, each named by its pid */
    buffer crash_pattern;
    child *running; /* NULL before its start, and after its exit */
    pid_t pid;
    callback on_exit;
    void *context;

    bool told_to_end, killed;
    pid_t held; /* a runtime that had not started at the last poll */
    int interrupted_by;
    process_ending ending;
} launch;

/* Makes a private folder for the port. Nothing runs yet. */
launch *launch_new(const launch_config *config, error *err);

/* A command that still runs is left to itself. */
void launch_free(launch *command);

/* Call it once the port is open. */
bool launch_start(launch *command, uv_loop_t *loop, const stream *out, callback on_exit,
                  void *context, error *err);

/* Sends SIGTERM, once. `interrupted_by` is a signal that we got, which the keyboard may have sent
 * to the command too, or 0. */
void launch_end(launch *command, int interrupted_by);

/* Call it now and then after launch_end: two polls must agree. */
void launch_kill_if_held(launch *command);

/* 128+n for a signal, and 0 where we brought the end about. */
int launch_exit_code(const launch *command);
