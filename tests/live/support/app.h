/* .NET programs to watch. They print a `ready` line, then answer each command with one line. */
#pragma once

#include "support/child.h"

/* Every field may be left out. What is not installed skips the test. */
typedef struct {
    const char *name;        /* a folder of $CLRWATCH_DEPS/apps; default: Shop */
    int runtime;             /* major version; default: 8 */
    const char *alias;       /* run a copy, as ALIAS.dll */
    const char *dotnet_root; /* from copy_runtime */
    const char *const *arguments;
    const char *const *environment;
    uid_t user; /* give it an alias and a copied runtime, which that user may read */
} app_options;

typedef struct {
    child *process;
    const char *pid;
    const char *version; /* of the runtime, such as 8.0.15 */
    int command_fd;
} app;

/* Returns once the app is ready. */
app app_start(app_options options);

/* Returns the reply, without its line break. */
const char *app_ask(const app *target, const char *command);
double app_number(const app *target, const char *command);

/* The reply must be `ok`. */
void app_do(const app *target, const char *command);

/* Has the app return from Main, and checks that it gets all the way out. */
void app_exit(const app *target);

/* Returns an idle connection. The runtime serves one at a time, so it answers nobody meanwhile. */
int app_hold_socket(const app *target);

/* SIGSTOP; returns once it has taken effect. */
void app_freeze(const app *target);

double app_resident_bytes(const app *target);

/* Waits until the Beacon app's counters have been polled `count` more times; returns the total. */
double await_beats(const app *beacon, int count);

/* A name for `alias` that no other process on the machine has. */
const char *unique_name(const char *prefix);

/* A DOTNET_ROOT in the scratch folder, which the test may damage. */
const char *copy_runtime(int major);

/* A path under $CLRWATCH_DEPS. Skips the test if it is missing. */
const char *dependency(const char *relative);
