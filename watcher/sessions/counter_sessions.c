#include "watcher/sessions/counter_sessions.h"

#include "base/memory.h"
#include "base/text.h"
#include "counters/event_counters.h"
#include "target/notice.h"
#include "watcher/sessions/gc_session.h"
#include "watcher/sessions/meter_session.h"
#include "watcher/sessions/request_session.h"

#include <math.h>
#include <stdlib.h>

/* A process this young may not have set its Meters up yet. */
#define STARTING_S 10

typedef struct {
    counter_sessions *owner;
    trace_session *session;
    bool is_awaited; /* the feed is ready only once it is open */
} counter_session;

struct counter_sessions {
    session_link link;
    counter_callbacks callbacks;
    counter_session counters;
    counter_session held; /* System.Runtime's, where those are held back */
    timer *hold;          /* NULL unless they are */
    event_counter_decoder decoder;
    runtime_vitals state;
    gc_session *collections;
    meter_session *meters;
    request_session *requests;
    bool adds_hosting; /* its counters are for the requests alone */
    size_t opening;
    bool stopping, said_table_is_full, said_loss;
    bool *heard; /* for each entry of the shown selection */
};

bool counter_sessions_are_needed(const selection *needed) {
    return needed->count > 0 || (needed->vitals & ~vitals_from(FROM_KERNEL));
}

static void on_part_open(void *context) {
    counter_sessions *source = context;
    if (--source->opening == 0)
        source->callbacks.on_ready(source->callbacks.context);
}

static void on_part_batch(void *context, bool lost_events) {
    counter_sessions *source = context;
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
    counter_sessions *source = context;
    source->callbacks.on_close(source->callbacks.context, broken, failure);
}

static void on_sample(void *context, const sample *taken) {
    counter_sessions *source = context;
    const selection *shown = source->link.config.shown;
    const series *measured = taken->series;
    bool has_meter = measured->source == SOURCE_EVENT_COUNTER && source->meters &&
                     meter_session_has_meter(source->meters, measured->provider);
    bool is_shown = selection_includes(shown, measured, has_meter);
    for (size_t i = 0; is_shown && i < shown->count; i++)
        source->heard[i] = source->heard[i] || selection_entry_matches(&shown->items[i], measured);
    source->callbacks.on_counter(source->callbacks.context, taken, is_shown);
}

static void on_collection(void *context, const gc_record *collection) {
    counter_sessions *source = context;
    stream_collection(source->link.out, collection);
    double values[VITAL_COUNT];
    vitals_clear(values);
    values[VITAL_HEAP_BEFORE] = collection->before;
    values[VITAL_HEAP_AFTER] = collection->after;
    if (collection->generation == 2)
        values[VITAL_HEAP_LIVE] = collection->promoted;
    source->callbacks.on_vitals(source->callbacks.context, values,
                                clock_moment_at(collection->end_ns), false);
}

static void on_counters_open(void *context) {
    counter_session *part = context;
    if (part->is_awaited)
        on_part_open(part->owner);
}

static void on_counter_event(void *context, const nettrace_event *event) {
    counter_sessions *source = ((counter_session *)context)->owner;
    sample taken;
    double values[VITAL_COUNT];
    if (!event_counters_decode(&source->decoder, event, clock_moment_at(event->time_ns), &taken))
        return;
    if (source->requests)
        request_session_note_counter(source->requests, &taken);
    if (source->adds_hosting && strcmp(taken.series->provider, HOSTING_PROVIDER) == 0)
        return;
    on_sample(source, &taken);
    if (strcmp(taken.series->provider, RUNTIME_PROVIDER) != 0 ||
        !runtime_vitals_note_counter(&source->state, &taken, values))
        return;
    double added[VITAL_COUNT];
    runtime_vitals_increases(&source->state, values, added);
    stream_increases(source->link.out, added);
    source->callbacks.on_vitals(source->callbacks.context, values, taken.time, true);
}

static void on_counter_batch(void *context, bool whole) {
    (void)whole;
    counter_session *part = context;
    on_part_batch(part->owner, session_lost_events(part->session) > 0);
}

static void on_counters_close(void *context, const error *failure) {
    counter_session *part = context;
    session_free(part->session);
    part->session = NULL;
    on_part_close(part->owner, !part->owner->stopping, failure);
}

/* Counters come at any level. Microsoft's sources count at any level too, and at 4 would also
 * send an event for every request; the app's own may count only from 4, as dotnet-counters asks. */
static uint32_t level_for(const char *provider) {
    return text_starts_with(provider, "System.") || text_starts_with(provider, "Microsoft") ? 2 : 4;
}

/* Unless it is held back, System.Runtime is always among them: the runtime notices that a client
 * has gone only when it has something to send. Opens nothing if no provider is left. */
static void open_counters(counter_session *part, const selection *needed, bool with_runtime) {
    static const session_callbacks callbacks = {on_counters_open, on_counter_event,
                                                on_counter_batch, on_counters_close};
    const session_link *link = &part->owner->link;
    buffer arguments = {0};
    event_counters_arguments(&arguments, link->config.interval_s);
    trace_provider *providers = must_realloc(NULL, needed->count + 2, sizeof *providers);
    size_t count = 0;
    for (size_t i = 0; i <= needed->count; i++) {
        const char *name = i ? needed->items[i - 1].provider : RUNTIME_PROVIDER;
        bool skip =
            text_ends_with(name, "*") || (!with_runtime && strcmp(name, RUNTIME_PROVIDER) == 0);
        for (size_t earlier = 0; earlier < count; earlier++)
            skip |= strcmp(providers[earlier].name, name) == 0;
        if (!skip)
            providers[count++] = (trace_provider){name, 0, level_for(name), arguments.data};
    }
    if (with_runtime && part->owner->adds_hosting)
        providers[count++] =
            (trace_provider){HOSTING_PROVIDER, 0, level_for(HOSTING_PROVIDER), arguments.data};
    trace_config config = {
        .providers = providers, .provider_count = count, .buffer_mb = SESSION_BUFFER_MB};
    if (count)
        part->session = session_start(link->watched->channel, link->watched->runtime.major, &config,
                                      &callbacks, part);
    free(providers);
    buffer_free(&arguments);
}

static void end_hold(void *context) {
    counter_sessions *source = context;
    if (source->hold && !source->stopping)
        open_counters(&source->held, &(selection){0}, true);
    timer_free(source->hold);
    source->hold = NULL;
}

/* A runtime deadlocks if its first tick of EventCounters falls while it sets its Meters up: each
 * holds what the other needs to create ArrayPool's EventSource. So in a process that is starting,
 * System.Runtime's counters wait for the Meters' first event. From .NET 9 that comes before Main.
 * Before, it may never come, and we only keep the first tick out of the first second. */
static double hold_seconds(const target *watched, const counter_config *config) {
    bool is_before_main =
        watched->may_be_suspended && !watched->runtime.has_started && !config->reopens;
    if (!is_before_main &&
        (!watched->visible || process_age_seconds(&watched->process) > STARTING_S))
        return 0;
    return watched->runtime.major >= 9 ? ns_to_seconds(RUNTIME_METER_WAIT_NS)
           : is_before_main            ? fmax(1 - config->interval_s, 0)
                                       : 0;
}

static bool needs_gc_events(const selection *needed, unsigned runtime_major) {
    return (needed->vitals & vitals_from(FROM_GC_EVENTS)) ||
           ((needed->vitals & VITAL_BIT(VITAL_GC_PAUSE)) && runtime_major < 8);
}

static void follow_requests(counter_sessions *source, bool has_meters) {
    source->requests = request_session_new(&source->link, has_meters);
    source->link.requests = request_session_tally(source->requests);
    selection_entry hosting = selection_entry_make(HOSTING_PROVIDER, NULL);
    hosting.event_counters_only = true;
    source->adds_hosting = !selection_covers(source->link.config.needed, &hosting);
    selection_entry_free(&hosting);
}

counter_sessions *counter_sessions_start(const target *watched, const counter_config *config,
                                         series_table *table, const stream *out,
                                         counter_callbacks callbacks) {
    counter_sessions *source = must_alloc(sizeof *source);
    bool needs_meters = meter_session_is_needed(config->needed, watched->runtime.major);
    double hold_s = needs_meters ? hold_seconds(watched, config) : 0;
    source->link = (session_link){.watched = watched,
                                  .config = *config,
                                  .table = table,
                                  .out = out,
                                  .holds_runtime_counters = hold_s > 0,
                                  .context = source,
                                  .on_open = on_part_open,
                                  .on_meters_heard = end_hold,
                                  .on_batch = on_part_batch,
                                  .on_close = on_part_close};
    source->callbacks = callbacks;
    source->decoder =
        (event_counter_decoder){.table = table, .pace.interval_s = config->interval_s};
    source->heard = must_alloc(config->shown->count * sizeof(bool));
    runtime_vitals_init(&source->state);
    if (config->follows_requests)
        follow_requests(source, needs_meters);
    if (needs_meters)
        source->meters = meter_session_start(&source->link, on_sample);
    if (needs_gc_events(config->needed, watched->runtime.major))
        source->collections = gc_session_start(&source->link, &source->state, on_collection);
    source->counters = (counter_session){.owner = source, .is_awaited = true};
    open_counters(&source->counters, config->needed, hold_s == 0);
    /* A suspended runtime gets to its Meters only after we are ready and resume it. */
    source->held =
        (counter_session){.owner = source, .is_awaited = hold_s > 0 && !watched->may_be_suspended};
    if (hold_s > 0) {
        source->hold = timer_new(ipc_channel_loop(watched->channel), end_hold, source);
        timer_start(source->hold, ns_to_delay_ms(seconds_to_ns(hold_s)));
    }
    source->opening = (size_t)(source->counters.session != NULL) + source->held.is_awaited +
                      needs_meters + (source->collections != NULL);
    return source;
}

bool counter_sessions_cover(const counter_sessions *source, const selection *more) {
    unsigned major = source->link.watched->runtime.major;
    for (size_t i = 0; i < more->count; i++) {
        const selection_entry *entry = &more->items[i];
        bool always_comes =
            strcmp(entry->provider, RUNTIME_PROVIDER) == 0 && !meters_may_serve(entry, major);
        if (!always_comes && !selection_covers(source->link.config.needed, entry))
            return false;
    }
    return source->collections || !needs_gc_events(more, major);
}

void counter_sessions_stop(counter_sessions *source) {
    source->stopping = true;
    /* First, since it picks its moment, and each stop holds the next one up by 100 ms. */
    if (source->meters)
        meter_session_stop(source->meters);
    request_session_stop(source->requests);
    if (source->counters.session)
        session_stop(source->counters.session);
    if (source->held.session)
        session_stop(source->held.session);
    if (source->collections)
        gc_session_stop(source->collections);
}

bool counter_sessions_are_closed(const counter_sessions *source) {
    return !source->counters.session && !source->held.session &&
           request_session_is_closed(source->requests) &&
           (!source->meters || meter_session_is_closed(source->meters)) &&
           (!source->collections || gc_session_is_closed(source->collections));
}

void counter_sessions_free(counter_sessions *source) {
    if (!source)
        return;
    session_free(source->counters.session);
    session_free(source->held.session);
    timer_free(source->hold);
    gc_session_free(source->collections);
    meter_session_free(source->meters);
    request_session_free(source->requests);
    event_counters_free(&source->decoder);
    free(source->heard);
    free(source);
}

double counter_sessions_timeout_s(const counter_sessions *source) {
    double interval_s = source->link.config.interval_s;
    if (!source->meters)
        return 3 * interval_s;
    return fmax(3 * fmax(interval_s, meter_session_interval_s(source->meters)),
                ns_to_seconds(RUNTIME_METER_WAIT_NS) + interval_s);
}

void counter_sessions_warn_of_silence(const counter_sessions *source) {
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
