/* Child processes. Each leads its own session, and is killed and reaped when the test ends. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The exit code of a program in which a sanitizer found a fault. */
enum {
    SANITIZER_EXIT_CODE = 99
};

/* Every field may be left out. */
typedef struct {
    const char *const *environment; /* NAME=VALUE, over a small fixed environment */
    const char *folder;
    int stdin_fd;         /* default: /dev/null */
    int stdout_fd;        /* default: a file, for child_stdout */
    int stderr_fd;        /* default: a file, for child_stderr */
    const char *terminal; /* becomes the controlling terminal, and all three streams */
    uid_t user;
    /* Runs between fork and exec, so it may not allocate. False fails the start. */
    bool (*prepare)(void);
} child_options;

typedef struct {
    pid_t pid;
    const char *command;
    const char *stdout_path;
    const char *stderr_path;
    bool reaped;
    int exit_code; /* once reaped; minus the signal, if one ended it */
} child;

child *child_start(const char *const *argv, child_options options);
bool child_running(child *process);
void child_signal(child *process, int signal_number);

/* Returns the exit code. */
int child_wait(child *process);

const char *child_stdout(const child *process);
const char *child_stderr(const child *process);

/* Runs a helper program that must succeed, and returns its stdout. */
const char *run_tool(const char *const *argv);

/* The letter in /proc/PID/stat, or 0 if the process is gone. */
char process_state(pid_t pid);

/* Has teardown also kill a process that one of our children started. */
void kill_at_teardown(pid_t descendant);

const char *children_transcript(void);
void children_check_sanitizers(void);
void children_kill(void);

/* Checks and kills them all, to make room for more. What points to one is then stale. */
void children_forget(void);
