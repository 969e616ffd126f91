/* The trace session for Meters. It shares them with other tools where the runtime allows. */
#pragma once

#include "watcher/feed/feed_link.h"

#define METER_FEED_MAX_METERS 1000

/* From .NET 9 the runtime has a Meter of its own, unless the app was built without Meters. */
#define RUNTIME_METER_WAIT_NS (1900 * NS_PER_MS)

typedef struct meter_feed meter_feed;

/* Whether this runtime could have a Meter that is needed. */
bool meter_feed_is_needed(const selection *needed, unsigned runtime_major);

/* Samples come with the link's context. */
meter_feed *meter_feed_start(const feed_link *link, sample_callback on_sample);
void meter_feed_stop(meter_feed *part);
bool meter_feed_is_closed(const meter_feed *part);
void meter_feed_free(meter_feed *part);

/* Whether a Meter has, or may yet turn out to have, this name. */
bool meter_feed_has_meter(const meter_feed *part, const char *name);

/* Ours, or that of the client whose terms we took. */
double meter_feed_interval_s(const meter_feed *part);
