/* Targets started by a command line of the test's own making. */
#pragma once

#include "support/live.h"

enum {
    NOBODY = 65534
};

/* The counter of the app Dawn: 1 if we were listening when its Main began. */
#define HEARD "Test-Dawn", "Heard"

/* What a runtime prints once it has been held at start-up for a while. */
#define STILL_SUSPENDED "configured to pause during startup"

const char *runtime_version(int major);

/* `dotnet NAME.dll`, on that runtime. */
const char *const *dotnet_command(int major, const char *name);

/* The same from copies, since other users may be unable to enter the checkout. */
const char *const *public_dotnet_command(int major, const char *name);

/* Gives `argv` a pipe for commands, and waits for nothing. */
app command_start(const char *const *argv, child_options options);

/* The same for `clrwatch ARGUMENTS -- COMMAND`. */
app launch(const char *const *arguments, const char *const *command);

/* Waits for no reply. */
void send_line(const app *target, const char *line);

/* Waits for a `ready` line on either stream, and returns the pid in it. */
pid_t await_ready(const app *target);

/* `parent` must have exactly one. */
pid_t only_child_of(pid_t parent);
