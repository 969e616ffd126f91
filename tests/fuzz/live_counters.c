/* The decoders as the counter sessions wire them up, into serve's metrics, a recording and the
 * rows. */
#include "checks.h"
#include "counters/event_counters.h"
#include "counters/recording/decoder.h"
#include "counters/recording/encoder.h"
#include "counters/requests.h"
#include "counters/runtime_vitals.h"
#include "output/prometheus/metrics_store.h"
#include "rows.h"
#include "targets.h"

#include <math.h>

typedef struct {
    stream out;
    moment now;
    series_table *table;
    event_counter_decoder counters;
    meter_decoder *meters;
    gc_tracker *tracker;
    runtime_vitals state;
    request_tally requests;
    recording_decoder *player;
} live_feed;

static void on_sample(void *context, const sample *taken) {
    stream_sample(&((live_feed *)context)->out, taken);
}

static void on_collection(void *context, const gc_record *collection) {
    live_feed *feed = context;
    require(collection->generation <= 2 && collection->pause_ns >= 0);
    runtime_vitals_note_collection(&feed->state, collection);
    stream_collection(&feed->out, collection);
}

/* Whatever a target says, the recording of it must be one that can be read. */
static void on_record(void *context, const recording_record *record) {
    stream nowhere = {0};
    require(record->body.size <= RECORDING_MAX_BODY);
    const char *fault =
        recording_decoder_play(((live_feed *)context)->player, record->body, &nowhere);
    require_of(fault, !fault);
}

static void on_requests(void *context, const request_load *load, moment time) {
    (void)context;
    (void)time;
    require(!isinf(load->per_second) && !isinf(load->median_s) && !isinf(load->p95_s));
}

static void take_counter(live_feed *feed, const sample *taken) {
    double values[VITAL_COUNT];
    double added[VITAL_COUNT];
    on_sample(feed, taken);
    if (strcmp(taken->series->provider, HOSTING_PROVIDER) == 0)
        request_tally_note_counter(&feed->requests, taken);
    if (strcmp(taken->series->provider, RUNTIME_PROVIDER) != 0 ||
        !runtime_vitals_note_counter(&feed->state, taken, values))
        return;
    runtime_vitals_increases(&feed->state, values, added);
    stream_increases(&feed->out, added);
    stream_vitals(&feed->out, values, taken->time, true);
    for (vital_id id = 0; id < VITAL_COUNT; id++) {
        sample vital = sample_of_level(series_by_id(feed->table, id), taken->time, values[id]);
        if (!isnan(vital.value))
            on_sample(feed, &vital);
    }
    stream_tick(&feed->out, TICK_ALONE, taken->time);
}

static void on_event(void *context, const nettrace_header *header, const nettrace_event *event) {
    (void)header;
    live_feed *feed = context;
    feed->now = (moment){event->time_ns, event->time_ns / NS_PER_MS};
    sample taken;
    if (event_counters_decode(&feed->counters, event, feed->now, &taken))
        take_counter(feed, &taken);
    gc_tracker_add(feed->tracker, event);
    meter_news news = meter_decode(feed->meters, event, feed->now);
    if (news.kind == METER_HISTOGRAM)
        request_tally_note_histogram(&feed->requests, &news.histogram);
    else if (news.kind == METER_TICK_ENDED)
        request_tally_end_meter_tick(&feed->requests, event->time_ns, 1);
    else if (news.kind == METER_ANNOUNCED || news.kind == METER_ERROR)
        require(news.text);
    else if (news.kind == METER_OTHER_SETTINGS)
        require(isfinite(news.settings.interval_s) && news.settings.interval_s > 0);
}

static void on_pause(void *context) {
    live_feed *feed = context;
    gc_tracker_flush(feed->tracker);
    int64_t pause_ns = gc_tracker_take_pause_ns(feed->tracker);
    require(pause_ns >= 0);
    feed->state.unreported_pause_s += ns_to_seconds(pause_ns);
    stream_flush(&feed->out);
}

static recording_decoder *new_player(double interval_s) {
    buffer start = {0};
    recording_header header;
    error failure;
    recording_header_encode(&start, &(recording_facts){interval_s, ALL_VITALS, true});
    require(recording_header_decode(buffer_span(&start), &header, &failure));
    buffer_free(&start);
    return recording_decoder_new(&header);
}

void fuzz_live_counters(span input, uint8_t choices) {
    double interval_s = choices & 0x40 ? 2 : 1;
    live_feed feed = {.table = series_table_new(), .player = new_player(interval_s)};
    feed.counters = (event_counter_decoder){.table = feed.table, .pace.interval_s = interval_s};
    meter_client client = {METERS_SHARED_SESSION, "fuzz", {1, 1000, 10}};
    feed.meters = meter_decoder_new(feed.table, &client, interval_s, on_sample, &feed);
    feed.tracker = gc_tracker_new(on_collection, &feed);
    feed.requests = request_tally_make(&feed.out, interval_s);
    runtime_vitals_init(&feed.state);
    feed.state.sees_collections = !(choices & 0x20);

    target_label label = {7, "Shop", "8.0.15", 0, NULL};
    metrics_store *all = metrics_store_new(interval_s, (bool[CAPTURE_KIND_COUNT]){true});
    process_metrics *process = process_metrics_new(all);
    process_metrics_show(process, &label, "");
    recording_encoder *encoder = recording_encoder_new(on_record, &feed);
    checked_rows rows;
    stream_subscribe(&feed.out, rows_begin(&rows, choices, interval_s));
    stream_subscribe(&feed.out, process_metrics_observer(process));
    stream_subscribe(&feed.out, recording_encoder_observer(encoder));
    stream_subscribe(&feed.out, (observer){.on_requests = on_requests});
    stream_target(&feed.out, label, feed.now);

    fuzz_read_trace(input, 1 + (size_t)fuzz_choice(input, 2),
                    (fuzz_listener){&feed, on_event, on_pause});
    on_pause(&feed);
    recording_encoder_drain(encoder);
    rows_end(&rows);
    buffer scrape = {0};
    metrics_store_write(all, feed.now.steady_ns, &scrape);
    require_metrics(&scrape);

    buffer_free(&scrape);
    recording_encoder_free(encoder);
    recording_decoder_free(feed.player);
    process_metrics_free(process);
    metrics_store_free(all);
    gc_tracker_free(feed.tracker);
    meter_decoder_free(feed.meters);
    event_counters_free(&feed.counters);
    series_table_free(feed.table);
}
