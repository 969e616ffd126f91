/* Decodes System.Diagnostics.Metrics, and writes the arguments that ask for it. */
#pragma once

#include "base/buffer.h"
#include "counters/resampler.h"
#include "counters/selection.h"
#include "ipc/wire/nettrace.h"

#define METERS_PROVIDER "System.Diagnostics.Metrics"
#define METERS_KEYWORDS 2
#define METERS_MIN_INTERVAL_S 0.1
#define METERS_SHARED_SESSION "SHARED"
#define METERS_MAX_ID 39 /* bytes in a session's or a client's id */

/* Clients can share the runtime's one collection only if these are equal. */
typedef struct {
    double interval_s;
    int max_time_series, max_histograms;
} meter_settings;

typedef struct {
    char session_id[METERS_MAX_ID + 1];
    char client_id[METERS_MAX_ID + 1];
    meter_settings settings;
} meter_client;

/* Whether a runtime of this version could have a Meter for the entry. */
bool meters_may_serve(const selection_entry *entry, unsigned runtime_major);

/* .NET 9 and 10 declare two levels of the thread pool as counters. Their samples stay increases,
 * as dotnet-counters has them, and the level is a sample's `total`. */
bool meters_counter_is_level(const series *measured);

/* What a threshold is compared with: a level, even one of those two, or an increase per second. */
double meters_reading(const sample *taken);

void meters_arguments(buffer *out, const meter_client *client, const selection *wanted,
                      unsigned runtime_major);

typedef enum {
    METER_NOTHING,
    METER_ANNOUNCED,     /* the Meter called `text` has an instrument */
    METER_ALL_ANNOUNCED, /* all that existed at the session's start */
    METER_HISTOGRAM,     /* see `histogram`; its samples were sent too */
    METER_TICK_ENDED,
    METER_SERIES_LIMIT, /* the runtime's limits, from the settings */
    METER_HISTOGRAM_LIMIT,
    METER_ERROR,          /* see `text`; an instrument's callback threw, for example */
    METER_REFUSED,        /* another client has the Meters to itself */
    METER_OTHER_SETTINGS, /* they can be shared, with `settings` */
} meter_news_kind;

/* One series of a histogram, over one tick. What the runtime does not give is NaN. */
typedef struct {
    const char *meter, *instrument;
    double count, median, p95;
} meter_histogram;

typedef struct {
    meter_news_kind kind;
    const char *text; /* borrowed until the next call */
    meter_settings settings;
    meter_histogram histogram;
} meter_news;

typedef struct meter_decoder meter_decoder;

/* Gives one sample for each `interval_s`, whatever the client's own interval is. Only a
 * histogram's quantiles come at the client's pace. */
meter_decoder *meter_decoder_new(series_table *table, const meter_client *client, double interval_s,
                                 sample_callback on_sample, void *context);
void meter_decoder_free(meter_decoder *decoder);

meter_news meter_decode(meter_decoder *decoder, const nettrace_event *event, moment time);
