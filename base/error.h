/* What went wrong, in the user's terms: one line of cause and, where there is one, a remedy. */
#pragma once

#include <stdbool.h>

/* The cause of a failure, for code to branch on. Only cli/ turns one into an exit code. */
typedef enum {
    ERROR_NONE,
    ERROR_USAGE, /* the command line or a rule is wrong */

    ERROR_IO,          /* a file or a socket of ours cannot be read or written */
    ERROR_BAD_INPUT,   /* a file is damaged, of another kind, or lacks what was asked of it */
    ERROR_UNSUPPORTED, /* the runtime cannot do that */
    ERROR_NO_DATA,     /* a rule never had a value */

    ERROR_NOT_FOUND,   /* no .NET process fits the description */
    ERROR_DENIED,      /* we may not look into the process */
    ERROR_EXITED,      /* it has gone */
    ERROR_STOPPED,     /* by a signal, a debugger or a frozen cgroup */
    ERROR_UNREACHABLE, /* its runtime has no socket, does not answer, or refuses */
    ERROR_HUNG_UP,     /* its runtime closed the connection in place of an answer */
    ERROR_BAD_STREAM,  /* its runtime sends a trace that cannot be decoded */

    ERROR_CANNOT_CAPTURE, /* something that a capture needs is missing, or busy */
    ERROR_NO_ROOM,        /* on the disk, or in memory */
    ERROR_OVER_CAP,       /* of --max-dump-bytes, so that no later try could succeed */
    ERROR_INCOMPLETE,     /* the runtime began a capture, and did not finish it */
    ERROR_INTERRUPTED,    /* we gave a capture up */
} error_code;

typedef struct {
    error_code code;
    char cause[1024];
    char remedy[320];
} error;

void error_set(error *err, error_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void error_set_remedy(error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Puts "CONTEXT: " before the cause. */
void error_add_context(error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Both yield false, for `return fail(...)`. */
#define fail(err, code, ...) (error_set(err, code, __VA_ARGS__), false)
#define with_remedy(err, ...) (error_set_remedy(err, __VA_ARGS__), false)
