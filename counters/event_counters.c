#include "counters/event_counters.h"

#include "base/memory.h"
#include "base/utf16.h"

#include <math.h>
#include <stdio.h>

/* The texts come first, and in the order of the decoder's buffers. */
enum {
    NAME,
    DISPLAY_NAME,
    UNIT,
    TAGS,
    MEAN,
    COUNT,
    INCREMENT,
    INTERVAL,
    PACE,
    FIELD_COUNT,
};

static const char *const field_names[FIELD_COUNT] = {"Name",      "DisplayName", "DisplayUnits",
                                                     "Metadata",  "Mean",        "Count",
                                                     "Increment", "IntervalSec", "Series"};

static const series *intern(event_counter_decoder *decoder, const char *provider, series_kind kind,
                            const field_value *fields) {
    for (size_t i = 0; i < ARRAY_LEN(decoder->texts); i++) {
        buffer_truncate(&decoder->texts[i], 0);
        utf16_decode(&decoder->texts[i], field_text(fields[i]));
    }
    return series_intern(decoder->table,
                         &(series){.source = SOURCE_EVENT_COUNTER,
                                   .kind = kind,
                                   .provider = provider,
                                   .name = decoder->texts[NAME].data,
                                   .display_name = decoder->texts[DISPLAY_NAME].data,
                                   .unit = decoder->texts[UNIT].data,
                                   .tags = decoder->texts[TAGS].data});
}

static bool is_named_by(const series *guess, const char *provider, series_kind kind,
                        const field_value *fields) {
    return guess->kind == kind && utf16_equals(field_text(fields[NAME]), guess->name) &&
           utf16_equals(field_text(fields[DISPLAY_NAME]), guess->display_name) &&
           utf16_equals(field_text(fields[UNIT]), guess->unit) &&
           utf16_equals(field_text(fields[TAGS]), guess->tags) &&
           strcmp(guess->provider, provider) == 0;
}

/* Each tick sends the counters in the same order, so the series after the last one is tried
 * first. */
static const series *find_series(event_counter_decoder *decoder, const char *provider,
                                 series_kind kind, const field_value *fields) {
    const series *found = series_by_id(decoder->table, decoder->next_id);
    if (!found || found->source != SOURCE_EVENT_COUNTER ||
        !is_named_by(found, provider, kind, fields))
        found = intern(decoder, provider, kind, fields);
    decoder->next_id = found ? found->id + 1 : 0;
    return found;
}

bool event_counters_decode(event_counter_decoder *decoder, const nettrace_event *event, moment time,
                           sample *taken) {
    field_value fields[FIELD_COUNT];
    if (strcmp(event->metadata->name, "EventCounters") != 0 ||
        !metadata_read_fields(event->metadata, event->payload, field_names, FIELD_COUNT, fields))
        return false;
    bool is_sum = fields[INCREMENT].type != 0;
    double value = field_number(fields[is_sum ? INCREMENT : MEAN]);
    double span_s = field_number(fields[INTERVAL]);
    if (!isfinite(value) || !isfinite(span_s) || span_s < 0 || !field_text(fields[NAME]).size)
        return false;

    series_kind kind = is_sum ? SERIES_INCREASE : SERIES_LEVEL;
    const series *measured = find_series(decoder, event->metadata->provider, kind, fields);
    if (!measured)
        return false;
    *taken =
        (sample){.series = measured, .time = time, .value = value, .span_s = span_s, .total = NAN};
    if (!decoder->our_pace[0])
        snprintf(decoder->our_pace, sizeof decoder->our_pace, "Interval=%.0f",
                 decoder->pace.interval_s * 1000);
    taken->at_our_pace = utf16_equals(field_text(fields[PACE]), decoder->our_pace);
    return resampler_add(&decoder->pace, taken, is_sum ? 1 : fmax(field_number(fields[COUNT]), 0));
}

void event_counters_free(event_counter_decoder *decoder) {
    resampler_free(&decoder->pace);
    for (size_t i = 0; i < ARRAY_LEN(decoder->texts); i++)
        buffer_free(&decoder->texts[i]);
}

void event_counters_arguments(buffer *out, double interval_s) {
    buffer_printf(out, "EventCounterIntervalSec=%.0fe-3", interval_s * 1000);
}
