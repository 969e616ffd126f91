/* How a process ended. */
#pragma once

#include "base/buffer.h"

/* These numbers are in recordings. */
typedef enum {
    ENDING_UNKNOWN,
    ENDING_EXIT,
    ENDING_SIGNAL,
    ENDING_OOM_KILL,
    ENDING_CAUSE_COUNT,
} ending_cause;

/* Zero is an ending of which nothing is known. */
typedef struct {
    ending_cause cause;
    int code;   /* of ENDING_EXIT */
    int signal; /* of ENDING_SIGNAL and ENDING_OOM_KILL */
} process_ending;

/* From what wait() tells: `signal` is 0 unless one ended the process. */
process_ending ending_of_wait(int code, int signal);

/* "unknown", "exit", "signal" or "oom-kill", as JSON and metrics have it. */
const char *ending_cause_name(ending_cause cause);

/* What follows the process's name: "exited with code 3". It always starts with "exited". */
void ending_describe(buffer *out, process_ending ending);
