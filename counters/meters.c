#include "counters/meters.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/utf16.h"

#include <math.h>
#include <uthash.h>

/* The texts come first: each has a buffer in the decoder. */
enum {
    METER,
    INSTRUMENT,
    UNIT,
    TAGS,
    METER_TAGS,
    INSTRUMENT_TAGS,
    QUANTILES,
    ERROR_MESSAGE,
    TEXT_COUNT,
    SESSION = TEXT_COUNT,
    INSTRUMENT_ID,
    COUNT,
    SUM,
    RATE,
    VALUE,
    LAST_VALUE,
    START,
    END,
    RUNNING_SESSION,
    CLIENT,
    EXPECTED_HISTOGRAMS,
    EXPECTED_SERIES,
    EXPECTED_INTERVAL,
    FIELD_COUNT,
};

static const char *const field_names[FIELD_COUNT] = {
    [METER] = "meterName",
    [INSTRUMENT] = "instrumentName",
    [UNIT] = "unit",
    [TAGS] = "tags",
    [METER_TAGS] = "meterTags",
    [INSTRUMENT_TAGS] = "instrumentTags",
    [QUANTILES] = "quantiles",
    [ERROR_MESSAGE] = "errorMessage",
    [SESSION] = "sessionId",
    [INSTRUMENT_ID] = "instrumentId",
    [COUNT] = "count",
    [SUM] = "sum",
    [RATE] = "rate",
    [VALUE] = "value",
    [LAST_VALUE] = "lastValue",
    [START] = "intervalStartTime",
    [END] = "intervalEndTime",
    [RUNNING_SESSION] = "runningSessionId",
    [CLIENT] = "clientId",
    [EXPECTED_HISTOGRAMS] = "expectedMaxHistograms",
    [EXPECTED_SERIES] = "expectedMaxTimeSeries",
    [EXPECTED_INTERVAL] = "expectedRefreshInterval",
};

enum {
    EVENT_COLLECTION_START = 2,
    EVENT_COLLECTION_STOP = 3,
    EVENT_COUNTER = 4,
    EVENT_GAUGE = 5,
    EVENT_HISTOGRAM = 6,
    EVENT_INSTRUMENT = 7,
    EVENT_ERROR = 9,
    EVENT_ALL_INSTRUMENTS = 10,
    EVENT_SERIES_LIMIT = 12,
    EVENT_HISTOGRAM_LIMIT = 13,
    EVENT_CALLBACK_ERROR = 14,
    EVENT_NOT_SHARED = 15,
    EVENT_UP_DOWN_COUNTER = 16,
    EVENT_OTHER_SETTINGS = 17,
};

#define MAX_TEXT_BYTES ((size_t)2 * SERIES_MAX_TEXT)
#define MAX_QUANTILES 16
#define MAX_SHARED_INTERVAL_S 1e7

/* The tags of a Meter and of an instrument come once, when the instrument is announced. */
typedef struct tagged_instrument {
    char *key, *meter_tags, *instrument_tags;
    UT_hash_handle hh;
} tagged_instrument;

struct meter_decoder {
    series_table *table;
    meter_client client;
    sample_callback on_sample;
    void *context;
    resampler pace;
    bool at_our_pace;
    tagged_instrument *tagged;
    size_t tagged_bytes;
    moment tick_time; /* 0 before the first tick */
    double tick_span_s;
    field_value fields[FIELD_COUNT];
    buffer texts[TEXT_COUNT];
    buffer scratch;
    buffer display_name; /* empty but for a histogram's count and sum */
    meter_histogram histogram;
    /* Each tick sends its readings in the same order, so each is taken for the one that had its
     * place in the last tick, if its texts agree. */
    struct {
        uint32_t *items; /* ids of series */
        size_t count, capacity;
    } readings;
    size_t next_reading;
};

bool meters_may_serve(const selection_entry *entry, unsigned runtime_major) {
    if (entry->event_counters_only)
        return false;
    if (strcmp(entry->provider, RUNTIME_PROVIDER) != 0)
        return true;
    return runtime_major >= 9 && (!entry->name || text_starts_with(entry->name, "dotnet."));
}

bool meters_counter_is_level(const series *measured) {
    return measured->source == SOURCE_METER && measured->kind == SERIES_INCREASE &&
           (strcmp(measured->name, "dotnet.thread_pool.thread.count") == 0 ||
            strcmp(measured->name, "dotnet.thread_pool.queue.length") == 0);
}

double meters_reading(const sample *taken) {
    return meters_counter_is_level(taken->series) && !isnan(taken->total)
               ? taken->total
               : sample_per_second(taken);
}

void meters_arguments(buffer *out, const meter_client *client, const selection *wanted,
                      unsigned runtime_major) {
    buffer_printf(out, "SessionId=%s;Metrics=\"", client->session_id);
    const char *separator = "";
    for (size_t i = 0; i < wanted->count; i++) {
        const selection_entry *entry = &wanted->items[i];
        if (!meters_may_serve(entry, runtime_major))
            continue;
        buffer_printf(out, "%s%s", separator, entry->provider);
        if (entry->name)
            buffer_printf(out, "\\%s", entry->name);
        separator = ",";
    }
    buffer_printf(out, "\";RefreshInterval=%.0fe-3;MaxTimeSeries=%d;MaxHistograms=%d;ClientId=%s",
                  client->settings.interval_s * 1000, client->settings.max_time_series,
                  client->settings.max_histograms, client->client_id);
}

meter_decoder *meter_decoder_new(series_table *table, const meter_client *client, double interval_s,
                                 sample_callback on_sample, void *context) {
    meter_decoder *decoder = must_alloc(sizeof *decoder);
    decoder->table = table;
    decoder->client = *client;
    decoder->on_sample = on_sample;
    decoder->context = context;
    decoder->at_our_pace = client->settings.interval_s == interval_s;
    /* At our own pace every tick is a sample, even a short one that follows a late one. */
    decoder->pace.interval_s = client->settings.interval_s < interval_s ? interval_s : 0;
    return decoder;
}

void meter_decoder_free(meter_decoder *decoder) {
    if (!decoder)
        return;
    tagged_instrument *instrument = decoder->tagged;
    HASH_CLEAR(hh, decoder->tagged);
    while (instrument) {
        tagged_instrument *next = instrument->hh.next;
        free(instrument->key);
        free(instrument->meter_tags);
        free(instrument->instrument_tags);
        free(instrument);
        instrument = next;
    }
    for (size_t i = 0; i < TEXT_COUNT; i++)
        buffer_free(&decoder->texts[i]);
    buffer_free(&decoder->scratch);
    buffer_free(&decoder->display_name);
    resampler_free(&decoder->pace);
    free(decoder->readings.items);
    free(decoder);
}

static const char *text_of(const meter_decoder *decoder, int field) {
    return buffer_text(&decoder->texts[field]);
}

static double number_of(const meter_decoder *decoder, int field) {
    return field_number(decoder->fields[field]);
}

static bool field_is(const meter_decoder *decoder, int field, const char *text) {
    return utf16_equals(field_text(decoder->fields[field]), text);
}

/* Leaves the instrument's key in `scratch`. */
static tagged_instrument *find_tagged(meter_decoder *decoder) {
    buffer_truncate(&decoder->scratch, 0);
    buffer_printf(&decoder->scratch, "%s\\%s\\%.0f", text_of(decoder, METER),
                  text_of(decoder, INSTRUMENT), number_of(decoder, INSTRUMENT_ID));
    tagged_instrument *found = NULL;
    HASH_FIND(hh, decoder->tagged, decoder->scratch.data, (unsigned)decoder->scratch.size, found);
    return found;
}

static void note_instrument(meter_decoder *decoder) {
    size_t size = decoder->texts[METER_TAGS].size + decoder->texts[INSTRUMENT_TAGS].size;
    if (size == 0 || decoder->tagged_bytes > SERIES_MAX_TOTAL_TEXT || find_tagged(decoder))
        return;
    tagged_instrument *added = must_alloc(sizeof *added);
    added->key = must_strdup(decoder->scratch.data);
    added->meter_tags = must_strdup(text_of(decoder, METER_TAGS));
    added->instrument_tags = must_strdup(text_of(decoder, INSTRUMENT_TAGS));
    decoder->tagged_bytes += sizeof *added + decoder->scratch.size + size;
    HASH_ADD_KEYPTR(hh, decoder->tagged, added->key, (unsigned)decoder->scratch.size, added);
}

static void decode_texts(meter_decoder *decoder) {
    for (int i = 0; i < TEXT_COUNT; i++) {
        /* Copy just enough of an overlong text for the series table to refuse it. */
        span text = field_text(decoder->fields[i]);
        text.size = text.size < MAX_TEXT_BYTES ? text.size : MAX_TEXT_BYTES;
        buffer_truncate(&decoder->texts[i], 0);
        utf16_decode(&decoder->texts[i], text);
    }
}

/* A client that joins in the middle of a tick skips the rest of it. */
static bool can_use(const meter_decoder *decoder, double value) {
    return isfinite(value) && decoder->tick_time.steady_ns;
}

/* NULL if the table refuses it. */
static const series *intern(meter_decoder *decoder, series_kind kind) {
    const tagged_instrument *tagged = decoder->tagged ? find_tagged(decoder) : NULL;
    return series_intern(decoder->table,
                         &(series){.source = SOURCE_METER,
                                   .kind = kind,
                                   .provider = text_of(decoder, METER),
                                   .name = text_of(decoder, INSTRUMENT),
                                   .display_name = buffer_text(&decoder->display_name),
                                   .unit = text_of(decoder, UNIT),
                                   .tags = text_of(decoder, TAGS),
                                   .meter_tags = tagged ? tagged->meter_tags : NULL,
                                   .instrument_tags = tagged ? tagged->instrument_tags : NULL});
}

static sample make_sample(const meter_decoder *decoder, const series *measured, double value) {
    return (sample){.series = measured,
                    .time = decoder->tick_time,
                    .value = value,
                    .span_s = decoder->tick_span_s,
                    .total = NAN,
                    .at_our_pace = decoder->at_our_pace};
}

static void publish(meter_decoder *decoder, const series *measured, double value, double total) {
    sample taken = make_sample(decoder, measured, value);
    taken.total = isfinite(total) ? total : NAN;
    if (measured && resampler_add(&decoder->pace, &taken, 1))
        decoder->on_sample(decoder->context, &taken);
}

/* An instrument's own tags are not in its readings, so with any of those nothing can be told. */
static bool is_named_by_event(const meter_decoder *decoder, const series *guess, series_kind kind) {
    return guess && guess->source == SOURCE_METER && !decoder->tagged && guess->kind == kind &&
           field_is(decoder, TAGS, guess->tags) && field_is(decoder, INSTRUMENT, guess->name) &&
           field_is(decoder, METER, guess->provider) && field_is(decoder, UNIT, guess->unit);
}

static void publish_reading(meter_decoder *decoder, series_kind kind, double value, double total) {
    if (!can_use(decoder, value))
        return;
    decoder->next_reading %= SERIES_MAX_COUNT;
    if (decoder->next_reading == decoder->readings.count)
        (void)ARRAY_PUSH(&decoder->readings);
    uint32_t *id = &decoder->readings.items[decoder->next_reading++];
    const series *measured = series_by_id(decoder->table, *id);
    if (!is_named_by_event(decoder, measured, kind)) {
        decode_texts(decoder);
        measured = intern(decoder, kind);
        *id = measured ? measured->id : 0;
    }
    publish(decoder, measured, value, total);
}

/* Both are of this tick alone. Before .NET 8 the event has neither field, and nothing is sent. */
static void publish_statistic(meter_decoder *decoder, histogram_statistic statistic, int field) {
    double value = number_of(decoder, field);
    if (!can_use(decoder, value))
        return;
    buffer_printf(&decoder->display_name, "%s%s", text_of(decoder, INSTRUMENT),
                  statistic_suffix(statistic));
    publish(decoder, intern(decoder, SERIES_INCREASE), value, NAN);
    buffer_truncate(&decoder->display_name, 0);
}

/* "0.5=4.5;0.95=9.5" becomes a series for each quantile, tagged as dotnet-counters tags it.
 * Quantiles cannot be merged, and an idle tick has none, so they are not resampled. */
static void publish_quantiles(meter_decoder *decoder) {
    buffer *tags = &decoder->texts[TAGS];
    buffer *quantiles = &decoder->texts[QUANTILES];
    size_t own_tags = tags->size;
    decoder->histogram = (meter_histogram){text_of(decoder, METER), text_of(decoder, INSTRUMENT),
                                           number_of(decoder, COUNT), NAN, NAN};
    for (size_t i = 0; i < quantiles->size; i++)
        if (quantiles->data[i] == ',')
            quantiles->data[i] = '.';
    char *rest = quantiles->size ? quantiles->data : NULL;
    for (int count = 0; rest && count < MAX_QUANTILES; count++) {
        char *equals = NULL;
        char *end = NULL;
        double quantile = strtod(strsep(&rest, ";"), &equals);
        double value = *equals == '=' ? strtod(equals + 1, &end) : NAN;
        if (!end || *end || end == equals + 1)
            continue;
        if (quantile == 0.5)
            decoder->histogram.median = value;
        else if (quantile == 0.95)
            decoder->histogram.p95 = value;
        buffer_truncate(tags, own_tags);
        buffer_printf(tags, "%sPercentile=%g", own_tags ? "," : "", quantile * 100);
        sample taken = make_sample(
            decoder, can_use(decoder, value) ? intern(decoder, SERIES_LEVEL) : NULL, value);
        if (taken.series)
            decoder->on_sample(decoder->context, &taken);
    }
}

/* The event holds planned times, not actual ones, so they are used only for the first tick. */
static void start_tick(meter_decoder *decoder, moment time) {
    double span_s = decoder->tick_time.steady_ns
                        ? ns_to_seconds(time.steady_ns - decoder->tick_time.steady_ns)
                        : number_of(decoder, END) - number_of(decoder, START);
    decoder->tick_span_s =
        span_s > 0 && isfinite(span_s) ? span_s : decoder->client.settings.interval_s;
    decoder->tick_time = time;
    decoder->next_reading = 0;
}

static meter_news read_other_settings(const meter_decoder *decoder) {
    double interval_s = number_of(decoder, EXPECTED_INTERVAL);
    double max_series = number_of(decoder, EXPECTED_SERIES);
    double max_histograms = number_of(decoder, EXPECTED_HISTOGRAMS);
    if (!(interval_s > 0 && interval_s < MAX_SHARED_INTERVAL_S && fabs(max_series) <= INT32_MAX &&
          fabs(max_histograms) <= INT32_MAX))
        return (meter_news){.kind = METER_REFUSED};
    return (meter_news){.kind = METER_OTHER_SETTINGS,
                        .settings = {interval_s, (int)max_series, (int)max_histograms}};
}

static meter_news_kind read_own_event(meter_decoder *decoder, uint32_t id, moment time) {
    switch (id) {
    case EVENT_COLLECTION_START:
        start_tick(decoder, time);
        break;
    case EVENT_COLLECTION_STOP:
        return METER_TICK_ENDED;
    case EVENT_COUNTER:
        publish_reading(decoder, SERIES_INCREASE, number_of(decoder, RATE),
                        number_of(decoder, VALUE));
        break;
    case EVENT_GAUGE:
        publish_reading(decoder, SERIES_LEVEL, number_of(decoder, LAST_VALUE), NAN);
        break;
    case EVENT_UP_DOWN_COUNTER:
        publish_reading(decoder, SERIES_LEVEL, number_of(decoder, VALUE), NAN);
        break;
    case EVENT_HISTOGRAM:
        decode_texts(decoder);
        publish_statistic(decoder, STATISTIC_COUNT, COUNT);
        publish_statistic(decoder, STATISTIC_SUM, SUM);
        publish_quantiles(decoder);
        return METER_HISTOGRAM;
    case EVENT_INSTRUMENT:
        decode_texts(decoder);
        note_instrument(decoder);
        return METER_ANNOUNCED;
    case EVENT_ERROR:
    case EVENT_CALLBACK_ERROR:
        decode_texts(decoder);
        return METER_ERROR;
    case EVENT_ALL_INSTRUMENTS:
        return METER_ALL_ANNOUNCED;
    case EVENT_SERIES_LIMIT:
        return METER_SERIES_LIMIT;
    case EVENT_HISTOGRAM_LIMIT:
        return METER_HISTOGRAM_LIMIT;
    default:
        break;
    }
    return METER_NOTHING;
}

/* Every client gets every client's events, refusals included. */
meter_news meter_decode(meter_decoder *decoder, const nettrace_event *event, moment time) {
    const meter_news nothing = {.kind = METER_NOTHING};
    uint32_t id = event->metadata->event_id;
    if (strcmp(event->metadata->provider, METERS_PROVIDER) != 0 ||
        !metadata_read_fields(event->metadata, event->payload, field_names, FIELD_COUNT,
                              decoder->fields))
        return nothing;
    if (id == EVENT_NOT_SHARED && !field_is(decoder, RUNNING_SESSION, decoder->client.session_id))
        return (meter_news){.kind = METER_REFUSED};
    if (id == EVENT_OTHER_SETTINGS && field_is(decoder, CLIENT, decoder->client.client_id))
        return read_other_settings(decoder);
    if (!field_is(decoder, SESSION, decoder->client.session_id))
        return nothing;
    meter_news_kind kind = read_own_event(decoder, id, time);
    return (meter_news){.kind = kind,
                        .text = text_of(decoder, kind == METER_ERROR ? ERROR_MESSAGE : METER),
                        .histogram = decoder->histogram};
}
