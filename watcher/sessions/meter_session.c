#include "watcher/sessions/meter_session.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "counters/event_counters.h"
#include "target/notice.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

/* Meters are announced within a delivery or two. An app that uses none stays silent. */
#define ANNOUNCEMENT_WAIT_NS (250 * NS_PER_MS)
#define FIRST_TICK_MARGIN_NS (500 * NS_PER_MS)

struct meter_session {
    const session_link *link;
    sample_callback on_sample;
    meter_client client;
    trace_session *session;
    meter_decoder *decoder;
    int64_t opened_ns;
    int64_t heard_ns; /* when the runtime set its Meters up; 0 until it has */
    bool has_ticked;
    timer *stop_delay;
    bool stopping, refused, rejoining, rejoined, all_announced;
    bool said_series_limit, said_histogram_limit, said_error;
    struct {
        char **items;
        size_t count, capacity;
    } meters;
};

static void open_session(meter_session *self);
static void stop_unless_ticking(void *context);

static bool was_announced(const meter_session *self, const char *name) {
    for (size_t i = 0; i < self->meters.count; i++)
        if (strcasecmp(self->meters.items[i], name) == 0)
            return true;
    return false;
}

static void warn_of_limit(meter_session *self, bool *said, int limit, const char *what,
                          const char *option) {
    if (!*said && self->link->is_for_latency)
        notice(self->link->out, EVENT_NOTE,
               "the runtime has reached its limit of %d %s, so the latency leaves some routes out; "
               "raise %s",
               limit, what, option);
    else if (!*said)
        notice(self->link->out, EVENT_WARNING,
               "the runtime has reached its limit of %d %s, and drops the rest; raise %s", limit,
               what, option);
    *said = true;
}

static void warn_of_error(meter_session *self, const char *message) {
    if (!self->said_error && !self->link->is_for_latency)
        notice(self->link->out, EVENT_WARNING, "a Meter in the target failed: %.*s",
               (int)strcspn(message, "\r\n"), message);
    self->said_error = true;
}

static void note_tick(meter_session *self, int64_t time_ns) {
    if (self->link->requests)
        request_tally_end_meter_tick(self->link->requests, time_ns,
                                     self->client.settings.interval_s);
    self->has_ticked = true;
    if (self->stopping)
        session_stop(self->session);
}

static void give_way(meter_session *self) {
    self->refused = true;
    session_stop(self->session);
    bool is_for_latency = self->link->is_for_latency;
    notice(self->link->out, is_for_latency ? EVENT_NOTE : EVENT_WARNING,
           "another tool has this process's Meters, and the runtime will not share them; "
           "going on %s",
           is_for_latency ? "without the latency of requests"
                          : "with the vitals and EventCounters");
}

static void rejoin(meter_session *self, meter_settings settings) {
    self->rejoining = self->rejoined = true;
    self->client.settings = settings;
    session_stop(self->session);
    notice(self->link->out, EVENT_NOTE,
           "another tool has this process's Meters, so we share them on its terms: "
           "an interval of %g s, at most %d series and %d histograms",
           settings.interval_s, settings.max_time_series, settings.max_histograms);
}

static void on_event(void *context, const nettrace_event *event) {
    meter_session *self = context;
    if (self->refused || self->rejoining)
        return;
    if (!self->heard_ns && strcmp(event->metadata->provider, METERS_PROVIDER) == 0) {
        self->heard_ns = event->time_ns;
        self->link->on_meters_heard(self->link->context);
    }
    meter_news news = meter_decode(self->decoder, event, clock_moment_at(event->time_ns));
    const meter_settings *settings = &self->client.settings;
    if (news.kind == METER_ANNOUNCED && self->meters.count < METER_SESSION_MAX_METERS &&
        !was_announced(self, news.text))
        *(char **)ARRAY_PUSH(&self->meters) = must_strndup(news.text, SERIES_MAX_TEXT);
    else if (news.kind == METER_TICK_ENDED)
        note_tick(self, event->time_ns);
    else if (news.kind == METER_HISTOGRAM && self->link->requests)
        request_tally_note_histogram(self->link->requests, &news.histogram);
    else if (news.kind == METER_ERROR)
        warn_of_error(self, news.text);
    else if (news.kind == METER_ALL_ANNOUNCED)
        self->all_announced = true;
    else if (news.kind == METER_SERIES_LIMIT)
        warn_of_limit(self, &self->said_series_limit, settings->max_time_series, "series",
                      "--maxTimeSeries");
    else if (news.kind == METER_HISTOGRAM_LIMIT)
        warn_of_limit(self, &self->said_histogram_limit, settings->max_histograms, "histograms",
                      "--maxHistograms");
    else if (news.kind == METER_OTHER_SETTINGS && !self->rejoined)
        rejoin(self, news.settings);
    else if (news.kind == METER_OTHER_SETTINGS || news.kind == METER_REFUSED)
        give_way(self);
}

static void on_open(void *context) {
    meter_session *self = context;
    bool is_first = !self->opened_ns;
    self->opened_ns = clock_steady_ns();
    if (is_first)
        self->link->on_open(self->link->context);
}

static void on_batch(void *context, bool whole) {
    (void)whole;
    meter_session *self = context;
    self->link->on_batch(self->link->context, session_lost_events(self->session) > 0);
}

static void on_close(void *context, const error *failure) {
    meter_session *self = context;
    session_free(self->session);
    self->session = NULL;
    if (self->rejoining && !self->stopping)
        open_session(self);
    else
        self->link->on_close(self->link->context, !self->stopping && !self->refused, failure);
}

static void write_arguments(buffer *out, const meter_session *self) {
    const session_link *link = self->link;
    unsigned major = link->watched->runtime.major;
    selection wanted = {0};
    for (size_t i = 0; i < link->config.needed->count && !link->is_for_latency; i++)
        selection_add(&wanted, &link->config.needed->items[i]);
    selection_entry latency = selection_entry_make(HOSTING_PROVIDER, HOSTING_DURATION);
    if (link->requests && major >= HOSTING_FIRST_MAJOR_WITH_METER &&
        !selection_covers(&wanted, &latency))
        selection_add(&wanted, &latency);
    meters_arguments(out, &self->client, &wanted, major);
    selection_entry_free(&latency);
    selection_free(&wanted);
}

static void open_session(meter_session *self) {
    static const session_callbacks callbacks = {on_open, on_event, on_batch, on_close, NULL, false};
    const session_link *link = self->link;
    unsigned major = link->watched->runtime.major;
    meter_client *client = &self->client;
    text_copy(client->client_id, sizeof client->client_id, random_token_new().text);
    /* Before .NET 8 nothing is shared, and only an id of our own shows who was refused. */
    text_copy(client->session_id, sizeof client->session_id,
              major >= 8 ? METERS_SHARED_SESSION : client->client_id);
    meter_decoder_free(self->decoder);
    self->decoder = meter_decoder_new(link->table, client, link->config.interval_s, self->on_sample,
                                      link->context);
    self->rejoining = false;

    buffer meters = {0};
    buffer counters = {0};
    write_arguments(&meters, self);
    event_counters_arguments(&counters, link->config.interval_s);
    const trace_provider providers[] = {{METERS_PROVIDER, METERS_KEYWORDS, 4, meters.data},
                                        {RUNTIME_PROVIDER, 0, 2, counters.data}};
    /* A tick of every series comes in one burst, at up to 2 KB each. */
    double burst_mb = fmin(abs(client->settings.max_time_series), SERIES_MAX_COUNT) / 500;
    /* Before .NET 9 an app may have no Meters at all. If we were killed, the runtime would keep
     * such a silent session for ever; counters make it notice. */
    trace_config config = {.providers = providers,
                           .provider_count = major >= 9 || link->holds_runtime_counters ? 1 : 2,
                           .buffer_mb = SESSION_BUFFER_MB + (uint32_t)burst_mb};
    self->session = session_start(link->watched->channel, major, &config, &callbacks, self);
    buffer_free(&meters);
    buffer_free(&counters);
}

bool meter_session_is_needed(const selection *needed, unsigned runtime_major) {
    for (size_t i = 0; i < needed->count; i++)
        if (meters_may_serve(&needed->items[i], runtime_major))
            return true;
    return false;
}

meter_session *meter_session_start(const session_link *link, sample_callback on_sample) {
    const counter_config *config = &link->config;
    meter_session *self = must_alloc(sizeof *self);
    self->link = link;
    self->on_sample = on_sample;
    self->stop_delay =
        timer_new(ipc_channel_loop(link->watched->channel), stop_unless_ticking, self);
    self->client.settings = (meter_settings){fmax(config->interval_s, METERS_MIN_INTERVAL_S),
                                             config->max_time_series, config->max_histograms};
    open_session(self);
    return self;
}

/* The runtime deadlocks if a session is stopped during the process's first tick of Meters: the
 * stop holds the lock on EventSources and waits for the tick, which has one to create. */
static bool first_tick_is_near(const meter_session *self) {
    int64_t due_ns = self->heard_ns + seconds_to_ns(self->client.settings.interval_s);
    return self->heard_ns && !self->has_ticked && !self->refused && !self->rejoining &&
           clock_steady_ns() > due_ns - FIRST_TICK_MARGIN_NS;
}

static void stop_unless_ticking(void *context) {
    meter_session *self = context;
    if (self->session && !first_tick_is_near(self))
        session_stop(self->session);
}

void meter_session_stop(meter_session *self) {
    self->stopping = true;
    /* The news that a first tick is coming may still be on its way. */
    if (self->opened_ns && !self->heard_ns &&
        seconds_to_ns(self->client.settings.interval_s) < FIRST_TICK_MARGIN_NS)
        timer_start(self->stop_delay, ns_to_delay_ms(ANNOUNCEMENT_WAIT_NS));
    else
        stop_unless_ticking(self);
}

bool meter_session_has_ticked(const meter_session *self) {
    return self->has_ticked;
}

bool meter_session_is_closed(const meter_session *self) {
    return !self->session;
}

void meter_session_free(meter_session *self) {
    if (!self)
        return;
    session_free(self->session);
    timer_free(self->stop_delay);
    meter_decoder_free(self->decoder);
    for (size_t i = 0; i < self->meters.count; i++)
        free(self->meters.items[i]);
    free(self->meters.items);
    free(self);
}

bool meter_session_has_meter(const meter_session *self, const char *name) {
    if (self->refused)
        return false;
    if (was_announced(self, name))
        return true;
    int64_t waited_ns = self->opened_ns ? clock_steady_ns() - self->opened_ns : 0;
    return strcmp(name, RUNTIME_PROVIDER) == 0
               ? self->link->watched->runtime.major >= 9 && waited_ns < RUNTIME_METER_WAIT_NS
               : !self->all_announced && waited_ns < ANNOUNCEMENT_WAIT_NS;
}

double meter_session_interval_s(const meter_session *self) {
    return self->client.settings.interval_s;
}
