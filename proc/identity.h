/* What a process is called, whose it is and where it runs. */
#pragma once

#include "base/cursor.h"
#include "base/label_sizes.h"
#include "proc/process.h"

#define IDENTITY_MAX_COMMAND 4096

typedef struct {
    char name[PROCESS_NAME_SIZE];       /* the entry assembly without ".dll", else the executable */
    char executable[PROCESS_NAME_SIZE]; /* file name only */
    char invoked_as[PROCESS_NAME_SIZE]; /* argv[0], which differs when the executable is behind a
                                           link */
    char command[IDENTITY_MAX_COMMAND];
} identity;

void identity_read(const process *target, identity *who);

/* `arguments` is /proc/PID/cmdline. `executable` is NULL when we may not read it. */
void identity_parse(span arguments, const char *executable, identity *who);

/* In any letter case, with or without ".dll". */
bool identity_matches(const identity *who, const char *name);

typedef struct {
    char text[72];
} identity_label;

/* The user's name, else the number. */
identity_label identity_user(uid_t uid);

/* The container's id as the engine shortens it, else "pidns:N"; empty outside a container. */
identity_label identity_container(const process *target);
identity_label identity_container_in_cgroups(const char *cgroups);
