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

    for (size_t i = 0; i < ARRAY_LEN(decoder->texts); i++) {
        buffer_truncate(&decoder->texts[i], 0);
        utf16_decode(&decoder->texts[i], field_text(fields[i]));
    }
    const series *measured =
        series_intern(decoder->table, &(series){.source = SOURCE_EVENT_COUNTER,
                                                .kind = is_sum ? SERIES_INCREASE : SERIES_LEVEL,
                                                .provider = event->metadata->provider,
                                                .name = decoder->texts[NAME].data,
                                                .display_name = decoder->texts[DISPLAY_NAME].data,
                                                .unit = decoder->texts[UNIT].data,
                                                .tags = decoder->texts[TAGS].data});
    if (!measured)
        return false;
    *taken =
        (sample){.series = measured, .time = time, .value = value, .span_s = span_s, .total = NAN};
    char our_pace[32];
    snprintf(our_pace, sizeof our_pace, "Interval=%.0f", decoder->pace.interval_s * 1000);
    taken->at_our_pace = utf16_equals(field_text(fields[PACE]), our_pace);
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
