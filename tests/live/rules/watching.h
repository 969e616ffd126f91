/* `clrwatch watch`, followed through its events. */
#pragma once

#include "support/live.h"

enum {
    GATE_FIRED = 5
};

/* For tests in which the dump's content does not matter. */
#define MINI "--dump-type", "mini"

#define WATCH(target, ...)                                                                         \
    CLRWATCH("watch", "-p", (target).pid, "--format", "jsonl", QUICKLY, __VA_ARGS__)

size_t count_events(const child *watcher, const char *kind);

/* Waits for the event of that kind with that index, counted from 0. */
json_t *await_event(child *watcher, const char *kind, size_t index);

/* The kinds of all events so far, joined by spaces. */
const char *event_kinds(const child *watcher);

double unix_seconds(const json_t *event);
double seconds_between(const json_t *earlier, const json_t *later);

/* The .json beside the dump that a `captured` event names. */
json_t *notes_of(const json_t *captured);

/* Both the runtime's diagnostics socket and the app itself answer. Ends the app. */
void check_still_answers(const app *target);
