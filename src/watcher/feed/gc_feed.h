/* The trace session for GC events. Each GC costs the target about 1 KB of events, which starts to
 * show above some 750 GCs a second; such a target is listened to only part of the time. */
#pragma once

#include "counters/runtime_vitals.h"
#include "watcher/feed/feed_link.h"

#define GC_FEED_MAX_RATE 750
#define GC_FEED_WINDOW_MS 200
#define GC_FEED_REST_MS 3800

typedef struct gc_feed gc_feed;

/* Keeps `state` up to date, and calls `on_collection` with the link's context. */
gc_feed *gc_feed_start(const feed_link *link, runtime_vitals *state, gc_callback on_collection);
void gc_feed_stop(gc_feed *part);
bool gc_feed_is_closed(const gc_feed *part);
void gc_feed_free(gc_feed *part);
