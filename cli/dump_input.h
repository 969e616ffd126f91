/* The dump that a command reads: its FILE, or one that is taken of its target for the purpose. */
#pragma once

#include "cli/options.h"
#include "memory/clr/runtime.h"

typedef struct {
    image *space;
    clr_runtime *clr;
    char name[PROCESS_NAME_SIZE]; /* these two only of a target */
    int pid;
} dump_input;

/* By its content. False for stdin, and for what cannot be read. */
bool dump_input_is_dump(const char *path);

bool dump_input_open_file(dump_input *input, const char *path, error *err);
/* Returns the exit code, having said any failure. A target's dump is gone from the disk by then. */
int dump_input_open(dump_input *input, const options *chosen);

/* For a command that has taken the dump itself. */
typedef struct {
    int fd, pid;
    identity who;
    bool shares_limit; /* of memory, with us */
} taken_dump;

taken_dump dump_input_take(int fd, const target *found);
/* Closes the descriptor. `code` is the exit code so far, and nothing is opened unless it is 0. */
int dump_input_open_taken(dump_input *input, taken_dump taken, int code, const options *chosen);

/* Says whether files of this machine stood in for parts of it. Accepts a zeroed one. */
void dump_input_close(dump_input *input);
