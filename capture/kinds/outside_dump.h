/* The copy of a target's memory, as the captures that are read out of one share it. */
#pragma once

#include "capture/method.h"
#include "memory/clr/runtime.h"
#include "memory/image/core_writer.h"

#include <signal.h>

/* Their state begins with this. */
typedef struct {
    core_writer writer;
    int tries;
    error failure;
    bool was_started, needs_guard;
    bool stores_in_memory; /* a snapshot, whose folder is kept there */
    bool defers_child_signal;
    struct sigaction on_child_signal;
} outside_dump;

/* For a copy that is not kept: its file is in `folder`, or in a temporary one if that is NULL, and
 * has no name from the start. */
bool outside_dump_check_scratch(capture_job *job, const char *folder, error *err);

/* For `conclude`, once. NULL after a failure, in a preflight, or if the copy is to be taken again.
 * Give the result to outside_dump_close. */
clr_runtime *outside_dump_open_scratch(capture_job *job);
void outside_dump_close(clr_runtime *clr);

/* These suit a capture_method. */
void outside_dump_start(capture_job *job);
void outside_dump_describe(capture_job *job, capture_progress *progress);
void outside_dump_cancel(capture_job *job, const error *why);
