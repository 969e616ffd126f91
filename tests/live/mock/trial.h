/* One command against one fault, and what the user must get. */
#pragma once

#include "base/memory.h"
#include "mock/rig.h"

typedef enum {
    COLLECT,     /* over one session */
    COLLECT_ALL, /* over two */
    SERVE_ONE,
    WATCH_GATE, /* which fires on the first heap size */
    WATCH_DUMP,
    WATCH_HEAP,
    DUMP,
    HEAP_WALK,
    TRACE,
    ENDLESS_TRACE,
    PERFMAP,
} mocked_command;

enum {
    /* SIGTERM, once the command is under way, and so before a fault in stopping. */
    STOPPED_FIRST = 1 << 0,
    /* SIGTERM, once the fault has struck. */
    STOPPED = 1 << 1,
    STOPPED_TWICE = 1 << 2,
    /* clrwatch listens, and the runtime connects. */
    BY_PORT = 1 << 3,
    /* With that: it waits before Main. */
    SUSPENDED = 1 << 4,
    /* The runtime's counters never come back. */
    STAYS_SILENT = 1 << 5,
    /* The trace is kept, and said to be cut short, then and when it is read. */
    CUT = 1 << 6,
    /* It takes one of the timeouts of a minute. */
    SLOW = 1 << 7,
};

typedef struct {
    mocked_command command;
    const char *fault; /* as for rig_start */
    int code;
    const char *phrase; /* a pattern that some message matches; NULL for any */
    unsigned traits;
    int runtime;
} trial;

/* Each has a runtime and a folder of its own. They start one after another, and wait side by side.
 * A command that would go on for ever gets SIGTERM once it has shown that it still works. With
 * exit code 0 the result must be whole and right; with another there must be no file. */
void run_trials(const trial *trials, size_t count);

/* A row leaves out the fields that it does not need. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
