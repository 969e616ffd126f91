#include "counters/requests.h"

#include <math.h>

static const request_load unknown = {NAN, NAN, NAN, NAN};

request_tally request_tally_make(const stream *out, double interval_s) {
    return (request_tally){.out = out, .interval_s = interval_s, .load = unknown};
}

static void send_load(request_tally *tally) {
    request_load load = tally->load;
    moment time = tally->time;
    /* If another tool set a slower Meter interval, its latency is reused while requests come. */
    bool is_slower = tally->meter_interval_s > tally->interval_s;
    bool is_fresh = ns_to_seconds(time.steady_ns - tally->closed_ns) <
                    1.5 * fmax(tally->meter_interval_s, tally->interval_s);
    if (tally->closed.count > 0 && isfinite(tally->closed.median_sum + tally->closed.p95_sum) &&
        is_fresh && (!is_slower || load.per_second > 0)) {
        load.median_s = tally->closed.median_sum / tally->closed.count;
        load.p95_s = tally->closed.p95_sum / tally->closed.count;
    }
    if (!is_slower)
        tally->closed = (latency_sums){0};
    tally->load = unknown;
    tally->time = (moment){0};
    stream_requests(tally->out, &load, time);
}

/* Whether the Meter's next tick will be nearer to this time than its last was. */
static bool awaits_meter(const request_tally *tally, int64_t time_ns) {
    double intervals = ns_to_seconds(time_ns - tally->closed_ns) / tally->interval_s;
    return tally->closed_ns && tally->meter_interval_s == tally->interval_s && intervals > 0.5 &&
           intervals < 1.5;
}

void request_tally_note_counter(request_tally *tally, const sample *taken) {
    bool is_rate = strcmp(taken->series->name, "requests-per-second") == 0;
    if (!is_rate && strcmp(taken->series->name, "current-requests") != 0)
        return;
    if (tally->time.steady_ns)
        send_load(tally);
    *(is_rate ? &tally->load.per_second : &tally->load.active) = fmax(sample_per_second(taken), 0);
    if (isnan(tally->load.per_second) || isnan(tally->load.active))
        return;
    tally->time = taken->time;
    if (!awaits_meter(tally, taken->time.steady_ns))
        send_load(tally);
}

void request_tally_note_histogram(request_tally *tally, const meter_histogram *histogram) {
    if (strcmp(histogram->meter, HOSTING_PROVIDER) != 0 ||
        strcmp(histogram->instrument, HOSTING_DURATION) != 0 || !(histogram->count > 0) ||
        !isfinite(histogram->count * (histogram->median + histogram->p95)))
        return;
    tally->open.count += histogram->count;
    tally->open.median_sum += histogram->count * histogram->median;
    tally->open.p95_sum += histogram->count * histogram->p95;
}

void request_tally_end_meter_tick(request_tally *tally, int64_t time_ns, double meter_interval_s) {
    /* Another tool's faster ticks add up to one of ours. */
    if (meter_interval_s >= tally->interval_s)
        tally->closed = (latency_sums){0};
    tally->closed.count += tally->open.count;
    tally->closed.median_sum += tally->open.median_sum;
    tally->closed.p95_sum += tally->open.p95_sum;
    tally->open = (latency_sums){0};
    tally->closed_ns = time_ns;
    tally->meter_interval_s = meter_interval_s;
    if (tally->time.steady_ns)
        send_load(tally);
}
