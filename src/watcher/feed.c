#include "watcher/feed.h"

#include "base/memory.h"
#include "base/text.h"
#include "counters/event_counters.h"
#include "watcher/gc_feed.h"
#include "watcher/meter_feed.h"
#include "watcher/notice.h"

#include <math.h>
#include <stdlib.h>

struct feed {
    feed_link link;
    feed_callbacks callbacks;
    trace_session *counters;
    event_counter_decoder decoder;
    runtime_vitals state;
    gc_feed *collections;
    meter_feed *meters;
    size_t opening;
    bool stopping, said_table_is_full, said_loss;
    bool *heard; /* for each entry of the shown selection */
};

bool feed_is_needed(const selection *needed) {
    return needed->count > 0 || (needed->vitals & ~vitals_from(FROM_KERNEL));
}

static void on_part_open(void *context) {
    feed *source = context;
    if (--source->opening == 0)
        source->callbacks.on_ready(source->callbacks.context);
}

static void on_part_batch(void *context, bool lost_events) {
    feed *source = context;
    if (lost_events && !source->said_loss) {
        source->said_loss = true;
        notice(source->link.out, EVENT_WARNING,
               "the runtime's buffer overflowed, so some samples are missing");
    }
    if (series_table_has_refused(source->link.table) && !source->said_table_is_full) {
        source->said_table_is_full = true;
        notice(source->link.out, EVENT_WARNING,
               "some series are left out: we keep %d, each with up to %d bytes of names and tags",
               SERIES_MAX_COUNT, SERIES_MAX_TEXT);
    }
    source->callbacks.on_batch(source->callbacks.context);
}

static void on_part_close(void *context, bool broken, const error *failure) {
    feed *source = context;
    source->callbacks.on_close(source->callbacks.context, broken, failure);
}

static void on_sample(void *context, const sample *taken) {
    feed *source = context;
    const selection *shown = source->link.config.shown;
    const series *measured = taken->series;
    bool has_meter = measured->source == SOURCE_EVENT_COUNTER && source->meters &&
                     meter_feed_has_meter(source->meters, measured->provider);
    bool is_shown = selection_includes(shown, measured, has_meter);
    for (size_t i = 0; is_shown && i < shown->count; i++)
        source->heard[i] = source->heard[i] || selection_entry_matches(&shown->items[i], measured);
    source->callbacks.on_counter(source->callbacks.context, taken, is_shown);
}

static void on_collection(void *context, const gc_record *collection) {
    feed *source = context;
    double values[VITAL_COUNT];
    vitals_clear(values);
    values[VITAL_HEAP_BEFORE] = collection->before;
    values[VITAL_HEAP_AFTER] = collection->after;
    if (collection->generation == 2)
        values[VITAL_HEAP_LIVE] = collection->promoted;
    source->callbacks.on_vitals(source->callbacks.context, values,
                                clock_moment_at(collection->end_ns), false);
}

static void on_counter_event(void *context, const nettrace_event *event) {
    feed *source = context;
    sample taken;
    double values[VITAL_COUNT];
    if (!event_counters_decode(&source->decoder, event, clock_moment_at(event->time_ns), &taken))
        return;
    on_sample(source, &taken);
    if (strcmp(taken.series->provider, RUNTIME_PROVIDER) == 0 &&
        runtime_vitals_note_counter(&source->state, &taken, values))
        source->callbacks.on_vitals(source->callbacks.context, values, taken.time, true);
}

static void on_counter_batch(void *context, bool whole) {
    (void)whole;
    on_part_batch(context, session_lost_events(((feed *)context)->counters) > 0);
}

static void on_counters_close(void *context, const error *failure) {
    feed *source = context;
    session_free(source->counters);
    source->counters = NULL;
    on_part_close(source, !source->stopping, failure);
}

/* Counters come at any level. Microsoft's sources count at any level too, and at 4 would also
 * send an event for every request; the app's own may count only from 4, as dotnet-counters asks. */
static uint32_t level_for(const char *provider) {
    return text_starts_with(provider, "System.") || text_starts_with(provider, "Microsoft") ? 2 : 4;
}

/* System.Runtime is always among them: the runtime notices that a client has gone only when it
 * has something to send. */
static void open_counters(feed *source) {
    static const session_callbacks callbacks = {on_part_open, on_counter_event, on_counter_batch,
                                                on_counters_close};
    const selection *needed = source->link.config.needed;
    buffer arguments = {0};
    event_counters_arguments(&arguments, source->link.config.interval_s);
    trace_provider *providers = must_realloc(NULL, needed->count + 1, sizeof *providers);
    size_t count = 0;
    for (size_t i = 0; i <= needed->count; i++) {
        const char *name = i ? needed->items[i - 1].provider : RUNTIME_PROVIDER;
        bool skip = text_ends_with(name, "*");
        for (size_t earlier = 0; earlier < count; earlier++)
            skip |= strcmp(providers[earlier].name, name) == 0;
        if (!skip)
            providers[count++] = (trace_provider){name, 0, level_for(name), arguments.data};
    }
    const target *watched = source->link.watched;
    trace_config config = {
        .providers = providers, .provider_count = count, .buffer_mb = FEED_BUFFER_MB};
    source->counters =
        session_start(watched->channel, watched->runtime.major, &config, &callbacks, source);
    free(providers);
    buffer_free(&arguments);
}

static bool needs_gc_events(const selection *needed, unsigned runtime_major) {
    return (needed->vitals & vitals_from(FROM_GC_EVENTS)) ||
           ((needed->vitals & VITAL_BIT(VITAL_GC_PAUSE)) && runtime_major < 8);
}

feed *feed_start(const target *watched, const feed_config *config, series_table *table,
                 const stream *out, feed_callbacks callbacks) {
    feed *source = must_alloc(sizeof *source);
    source->link = (feed_link){watched, *config,      table,         out,
                               source,  on_part_open, on_part_batch, on_part_close};
    source->callbacks = callbacks;
    source->decoder =
        (event_counter_decoder){.table = table, .pace.interval_s = config->interval_s};
    source->heard = must_alloc(config->shown->count * sizeof(bool));
    runtime_vitals_init(&source->state);
    source->meters = meter_feed_start(&source->link, on_sample);
    if (needs_gc_events(config->needed, watched->runtime.major))
        source->collections = gc_feed_start(&source->link, &source->state, on_collection);
    open_counters(source);
    source->opening = 1U + (source->meters != NULL) + (source->collections != NULL);
    return source;
}

void feed_stop(feed *source) {
    source->stopping = true;
    if (source->counters)
        session_stop(source->counters);
    if (source->meters)
        meter_feed_stop(source->meters);
    if (source->collections)
        gc_feed_stop(source->collections);
}

bool feed_is_closed(const feed *source) {
    return !source->counters && (!source->meters || meter_feed_is_closed(source->meters)) &&
           (!source->collections || gc_feed_is_closed(source->collections));
}

void feed_free(feed *source) {
    if (!source)
        return;
    session_free(source->counters);
    gc_feed_free(source->collections);
    meter_feed_free(source->meters);
    event_counters_free(&source->decoder);
    free(source->heard);
    free(source);
}

double feed_patience_s(const feed *source) {
    double interval_s = source->link.config.interval_s;
    if (!source->meters)
        return 3 * interval_s;
    return fmax(3 * fmax(interval_s, meter_feed_interval_s(source->meters)),
                ns_to_seconds(RUNTIME_METER_WAIT_NS) + interval_s);
}

void feed_warn_of_silence(const feed *source) {
    const selection *shown = source->link.config.shown;
    for (size_t i = 0; i < shown->count; i++) {
        const selection_entry *entry = &shown->items[i];
        if (!source->heard[i])
            notice(source->link.out, EVENT_WARNING,
                   "%s%s%s%s has not reported in three intervals: check the name, though it may "
                   "just have nothing to say yet",
                   entry->provider, entry->name ? "[" : "", entry->name ? entry->name : "",
                   entry->name ? "]" : "");
    }
}
