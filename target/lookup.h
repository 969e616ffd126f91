/* One look for a target, by each way of naming it. */
#pragma once

#include "proc/process.h"

#include <sys/socket.h>

bool lookup_pid(pid_t pid, process *found, error *err);

typedef enum {
    LOOKUP_NONE,
    LOOKUP_ONE,
    LOOKUP_SEVERAL,
} lookup_result;

/* With `newest`, several matches are no error: the one that started last is taken. */
lookup_result lookup_name(const char *name, bool newest, process *found, error *err);

/* The first process under `ancestor` that has a diagnostics socket. */
bool lookup_descendant(pid_t ancestor, process *found);

/* The first that runs .NET and is a second old or more, with or without a socket. */
bool lookup_settled_descendant(pid_t ancestor, process *found);

/* These give an O_PATH descriptor of the socket, or -1. */
int lookup_running_socket(const process *found, error *err);
int lookup_port(const char *path, struct ucred *peer, error *err);

/* Commands to a stopped process would queue up, and run when it goes on. */
bool lookup_check_running(const process *found, error *err);
