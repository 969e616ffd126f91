/* The Stuck app, and reports of its stacks. */
#pragma once

#include "support/live.h"

#define RUN_STACKS(...) CLRWATCH("stacks", "--format", "json", __VA_ARGS__)
/* In the environment, they make small dumps. The name differs between releases. */
#define SMALL_STACKS "DOTNET_DefaultStackSize=80000", "DOTNET_Thread_DefaultStackSize=80000"

app stuck_start(int runtime, bool is_server_gc, const char *const *commands);

/* Of a run that must be complete. */
json_t *stacks_report(child *run);

double thread_named(const json_t *report, const char *name);
json_t *group_of_thread(const json_t *report, double id);
/* The names in the `frames` of a group, an exception or a chain, each followed by a space. */
const char *frames_of(const json_t *item, bool only_the_apps);
/* The one item of `list` whose frames of the app's are those; the test fails without it. */
json_t *item_with_frames(const json_t *report, const char *list, const char *frames);

/* Each thread that waits has the frames that SOS gives it. Returns how many were compared. */
size_t check_against_sos(const json_t *report, const char *dump);
