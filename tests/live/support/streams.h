/* Pipes and pseudo-terminals whose reading end the test controls. */
#pragma once

#include <stdbool.h>

#include "support/child.h"

typedef struct {
    int read_fd;
    int write_fd;
} pipe_ends;

typedef struct {
    int read_fd;      /* the master side */
    const char *path; /* of the other side, for child_options.terminal */
    int filler_fd;
} pseudo_terminal;

pipe_ends open_pipe(void);

/* 100 columns by 50 rows. */
pseudo_terminal open_terminal(void);

/* Writes until the terminal takes no more, as when a link stalls. */
void fill_terminal(pseudo_terminal terminal);

/* Appends what can be read at once to the file `log`, and returns the whole file. */
const char *drain(int fd, const char *log);

/* Keeps draining until `writer` has ended. */
const char *drain_until_exit(int fd, const char *log, child *writer);
