/* A hidden folder of our making, in which a file is written before it gets its name. The target
 * may be another user and not to be trusted: it is lent this folder, and nothing else. */
#pragma once

#include "proc/process.h"

#define STAGE_PREFIX ".clrwatch-"

typedef struct {
    int parent, folder; /* -1 while there is none */
    char name[32];
} stage;

#define NO_STAGE ((stage){.parent = -1, .folder = -1})

/* Both set errno. `parent` stays the caller's. */
bool stage_create(stage *made, int parent);
bool stage_lend(const stage *made, const process *user);

/* Takes the folder back, and opens a plain file that `owner` wrote there. -1 if there is none. */
int stage_open_file(const stage *made, const char *name, uid_t owner);

/* Leaves it where it is. */
void stage_forget(stage *made);

/* With all that is in it. */
void stage_remove(stage *made);
