/* All that comes from the runtime: its EventCounters, GC events and Meters, each in a trace
 * session that is opened only if something uses it. */
#pragma once

#include "watcher/feed/feed_link.h"

typedef struct feed feed;

/* None may free the feed. */
typedef struct {
    void *context;
    callback on_ready; /* every session is open */
    void (*on_counter)(void *context, const sample *taken, bool shown);
    /* At each tick, and for the rules' sake at each GC. `values` has NaN for what is absent. */
    void (*on_vitals)(void *context, const double values[VITAL_COUNT], moment time, bool is_tick);
    callback on_batch;
    /* A session has closed. `broken` means that this was not meant to happen. */
    void (*on_close)(void *context, bool broken, const error *failure);
} feed_callbacks;

bool feed_is_needed(const selection *needed);

/* Never calls back before it returns. */
feed *feed_start(const target *watched, const feed_config *config, series_table *table,
                 const stream *out, feed_callbacks callbacks);

/* Whether it already brings all of `more`. */
bool feed_covers(const feed *source, const selection *more);

/* Asks the runtime to end every session; what it still holds is delivered. */
void feed_stop(feed *source);
bool feed_is_closed(const feed *source);

/* Hangs up on what is still open. Accepts NULL. */
void feed_free(feed *source);

/* Three intervals of the slowest session: longer than that is silence. */
double feed_patience_s(const feed *source);

/* Warns of each provider or counter to be shown that has given no sample so far. */
void feed_warn_of_silence(const feed *source);
