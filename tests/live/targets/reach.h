/* What must work on a target, wherever it runs. */
#pragma once

#include "support/live.h"

/* The object that `ps --format json` printed for `pid`, or NULL. */
json_t *entry_in(child *ps, pid_t pid);

/* Runs `ps`, which must list the target. */
json_t *listed(const app *target);

/* Has the Shop hold 50 MB, and checks that `collect -p` sees them in the heap and in the RSS. */
void check_collects(const app *shop);

/* `collector` writes the counters of the app Dawn to its stdout. */
void check_heard_from_the_start(child *collector);

/* Dumps into the working folder, and checks that the file is whole, ours and alone there. */
void check_dumps_here(const app *target, const char *type);

/* The events of that kind which `watch --format jsonl` has printed so far. */
json_t *events_of(const child *watcher, const char *kind);
