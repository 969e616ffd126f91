/* Puts the runtime's GC events together into one record for each collection. */
#pragma once

#include "base/format.h"
#include "ipc/wire/nettrace.h"

#define GC_PROVIDER "Microsoft-Windows-DotNETRuntime"
#define GC_KEYWORD 0x1
#define GC_MAX_QUEUED_EVENTS 8192

/* Sizes are in bytes. `before` is NaN if the session began too late to see it. */
typedef struct {
    uint32_t number, generation, reason;
    bool background;
    int64_t end_ns;
    int64_t pause_ns;
    double before, after, promoted;
} gc_record;

typedef void (*gc_callback)(void *context, const gc_record *collection);

typedef struct gc_tracker gc_tracker;

gc_tracker *gc_tracker_new(gc_callback on_collection, void *context);
void gc_tracker_free(gc_tracker *tracker);

/* The runtime sends one thread's events after another's, so they are queued, and put in order by
 * `gc_tracker_flush` once the runtime has sent all it had. */
void gc_tracker_add(gc_tracker *tracker, const nettrace_event *event);
void gc_tracker_flush(gc_tracker *tracker);

/* How long the app has stood still for GC since the last call. */
int64_t gc_tracker_take_pause_ns(gc_tracker *tracker);

/* Words for a collection, short enough for a table. */
const char *gc_reason_text(uint32_t reason);
short_text gc_pause_text(int64_t pause_ns);
