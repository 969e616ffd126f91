/* Decodes the EventCounters of any provider. */
#pragma once

#include "base/buffer.h"
#include "counters/resampler.h"
#include "ipc/wire/nettrace.h"

typedef struct {
    series_table *table;
    uint32_t next_id;
    char our_pace[32];
    resampler pace;
    buffer texts[4];
} event_counter_decoder;

/* True when `event` is a counter that completes an interval. */
bool event_counters_decode(event_counter_decoder *decoder, const nettrace_event *event, moment time,
                           sample *taken);
void event_counters_free(event_counter_decoder *decoder);

/* The provider's arguments that ask for counters. The runtime parses the interval in the app's
 * locale, where 0.5 may mean 5, so it is sent as 500e-3. */
void event_counters_arguments(buffer *out, double interval_s);
