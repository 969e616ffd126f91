/* Names each capture of a run, writes its notes and the last ten minutes beside it, reports it and
 * runs the hook. */
#pragma once

#include "capture/hooks.h"
#include "capture/job.h"
#include "capture/notes.h"
#include "capture/rotation.h"
#include "counters/recording/recent.h"
#include "proc/staging_dir.h"

typedef void (*published_callback)(void *context, const stream_event *captured);

/* Set the first four fields, clear `vitals`, and zero the rest. */
typedef struct {
    const stream *out;
    const char *folder;
    const capture_options *options;
    hook_runner hooks;

    double vitals[VITAL_COUNT]; /* the latest of each; the owner keeps them up to date */
    recent_past *recent;        /* the owner sets it before the first capture */

    /* Of the capture under way. */
    capture_notes notes;
    buffer path, recording;
    char shortfall[200];
    error failures[2];
    rotation_result rotation;
    published_callback on_published;
    void *context;
} publisher;

void publisher_free(publisher *self);

/* Begins the notes on a capture that starts now, and returns its path. `number` counts from 1, and
 * is 0 for a cause that comes once. */
const char *publisher_begin(publisher *self, capture_kind kind, capture_cause cause, int number);

/* Borrows `growth` until `on_published`, which must announce the capture, then or later. */
void publisher_publish(publisher *self, const capture_result *result, const heap_growth *growth,
                       published_callback on_published, void *context);
/* Sends the event, and runs the hook. */
void publisher_announce(publisher *self, const stream_event *captured);
void publisher_report_miss(const publisher *self, capture_status status, const error *failure);

/* Publishes what a launched command's crashes left in `crashes`, which is forgotten and so kept if
 * one cannot be. `name` stands in where we never attached. Blocks. False if one was missed. */
bool publisher_collect_crashes(publisher *self, staging_dir *crashes, const char *name,
                               uid_t owner);
