/* What the sessions for counters have in common, and how each reports to their owner. */
#pragma once

#include "counters/requests.h"
#include "ipc/session.h"
#include "target/target.h"

/* The runtime takes this memory only while we are behind. */
#define SESSION_BUFFER_MB 16

typedef struct {
    const selection *shown;
    const selection *needed; /* also holds what rules ask for */
    double interval_s;
    int max_time_series, max_histograms;
    bool follows_requests;
    bool omits_meters; /* the target has no room for them */
} counter_config;

typedef struct {
    const target *watched;
    counter_config config;
    series_table *table;
    const stream *out;
    bool holds_runtime_counters; /* no session may ask for them at first */
    request_tally *requests;     /* NULL unless they are followed */
    bool is_for_latency; /* the user asked for no Meter, so what befalls them is no warning */
    void *context;
    callback on_open;                                  /* once for each part */
    callback on_meters_heard;                          /* the runtime has set its Meters up */
    void (*on_batch)(void *context, bool lost_events); /* after a run of samples */
    /* The part has no session any more. `broken` means that this was not meant to happen. */
    void (*on_close)(void *context, bool broken, const error *failure);
} session_link;
