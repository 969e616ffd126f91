/* The kinds of capture. A row here and a file in capture/kinds/ are all that a new one needs. */
#pragma once

#include <stdbool.h>

/* Each row has the kind's constant; its noun, which also names its capture_method; whether taking
 * one moves the target's memory figures; and the option for its rules, with its help.
 *
 * A row's place is its number in recordings, so a new one goes last. Captures that are due together
 * go in this order too: a snapshot's GC destroys garbage that a dump should show. */
#define CAPTURE_KINDS(ROW)                                                                         \
    ROW(DUMP, dump, true, "dump-when", "Take a dump, as in 'heap > 500MB'; repeatable")            \
    ROW(HEAP, snapshot, true, "heap-when", "Take a heap snapshot; forces a gen 2 GC; repeatable")  \
    ROW(TRACE, trace, false, "trace-when", "Take a CPU trace of 10 s; repeatable")

#define AS_CONSTANT(constant, ...) CAPTURE_OF_##constant,
typedef enum {
    CAPTURE_KINDS(AS_CONSTANT) CAPTURE_KIND_COUNT,
    CAPTURE_NONE = CAPTURE_KIND_COUNT,
} capture_kind;
#undef AS_CONSTANT

/* "dump", "snapshot"...; "capture" for a kind from a later release's recording. */
const char *capture_noun(capture_kind kind);
bool capture_moves_memory(capture_kind kind);
