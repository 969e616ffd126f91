/* A hidden folder of our making, in which a file is written before it gets its name. The target
 * may be another user and not to be trusted: it is lent this folder, and nothing else. */
#pragma once

#include "proc/process.h"

#define STAGING_PREFIX ".clrwatch-"

typedef struct {
    int parent, folder; /* -1 while there is none */
    char name[32];
} staging_dir;

#define NO_STAGING_DIR ((staging_dir){.parent = -1, .folder = -1})

/* Both set errno. `parent` stays the caller's, and is first swept of what killed runs left. */
bool staging_dir_create(staging_dir *made, int parent);
bool staging_dir_lend(const staging_dir *made, const process *user);

/* Takes the folder back, and opens a plain file that `owner` wrote there. -1 if there is none. */
int staging_dir_open_file(const staging_dir *made, const char *name, uid_t owner);

/* Leaves it where it is. */
void staging_dir_forget(staging_dir *made);

/* With all that is in it. */
void staging_dir_remove(staging_dir *made);
