/* Finding the diagnostics socket of a process, and saying why there is none. */
#pragma once

#include "proc/process.h"

/* An O_PATH descriptor of the socket, or -1. It keeps working if the file is deleted. */
int locate_socket(const process *target);

bool locate_has_socket(const process *target);

/* Why locate_socket found nothing. */
void locate_explain(const process *target, error *err);

/* Adds to the error for a missing process that it left a socket behind, if it did. */
void locate_explain_gone(pid_t pid, error *err);

/* The name that the runtime gives its socket in `folder`, cut as the runtime cuts it. Empty when
 * the folder's own path leaves no room. */
typedef struct {
    char text[108];
} socket_name;

socket_name locate_socket_name(const char *folder, pid_t inner_pid, uint64_t start_ticks);
