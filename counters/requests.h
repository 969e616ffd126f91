/* The request load of an ASP.NET Core app, once an interval. The rate and the active requests come
 * from its EventCounters, which no other tool or limit can take away, and the latency from its
 * Meter. The two tick at different moments, so each reading is paired with the other's nearest. */
#pragma once

#include "counters/meters.h"
#include "counters/stream.h"

#define HOSTING_PROVIDER "Microsoft.AspNetCore.Hosting"
#define HOSTING_DURATION "http.server.request.duration"
#define HOSTING_FIRST_MAJOR_WITH_METER 8

typedef struct {
    double count, median_sum, p95_sum; /* the sums are weighed by the counts */
} latency_sums;

typedef struct {
    const stream *out;
    double interval_s;
    request_load load; /* the fields that have arrived so far */
    moment time;       /* of a load that waits for its latency; 0 if there is none */
    latency_sums open, closed;
    int64_t closed_ns; /* when the Meter last ticked; 0 if it has not */
    double meter_interval_s;
} request_tally;

request_tally request_tally_make(const stream *out, double interval_s);

/* Takes the EventCounters of HOSTING_PROVIDER. */
void request_tally_note_counter(request_tally *tally, const sample *taken);

/* Takes any histogram. */
void request_tally_note_histogram(request_tally *tally, const meter_histogram *histogram);
void request_tally_end_meter_tick(request_tally *tally, int64_t time_ns, double meter_interval_s);
