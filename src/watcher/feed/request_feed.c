#include "watcher/feed/request_feed.h"

#include "base/memory.h"
#include "watcher/feed/meter_feed.h"
#include "watcher/notice.h"

#include <stdlib.h>

struct request_feed {
    const feed_link *owner;
    feed_link link; /* of `meters` */
    request_tally tally;
    meter_feed *meters;
    bool may_open, runtime_has_ticked;
};

static void ignore(void *context) {
    (void)context;
}

static void ignore_sample(void *context, const sample *taken) {
    (void)context, (void)taken;
}

static void on_batch(void *context, bool lost_events) {
    (void)lost_events;
    const feed_link *owner = ((request_feed *)context)->owner;
    owner->on_batch(owner->context, false);
}

/* Losing the latency is no reason to open the other sessions anew. */
static void on_close(void *context, bool broken, const error *failure) {
    const feed_link *owner = ((request_feed *)context)->owner;
    if (broken && failure)
        notice(owner->out, EVENT_NOTE, "going on without the latency of requests: %s",
               failure->cause);
    owner->on_close(owner->context, false, NULL);
}

request_feed *request_feed_new(const feed_link *link, bool has_meters) {
    request_feed *part = must_alloc(sizeof *part);
    part->owner = link;
    part->tally = request_tally_make(link->out, link->config.interval_s);
    part->may_open = !has_meters && link->watched->runtime.major >= HOSTING_FIRST_MAJOR_WITH_METER;
    /* An app with a Meter is never silent, so this session needs no counters beside it. */
    part->link = (feed_link){.watched = link->watched,
                             .config = link->config,
                             .table = link->table,
                             .out = link->out,
                             .holds_runtime_counters = true,
                             .requests = &part->tally,
                             .is_for_latency = true,
                             .context = part,
                             .on_open = ignore,
                             .on_meters_heard = ignore,
                             .on_batch = on_batch,
                             .on_close = on_close};
    return part;
}

request_tally *request_feed_tally(request_feed *part) {
    return &part->tally;
}

void request_feed_note_counter(request_feed *part, const sample *taken) {
    part->runtime_has_ticked |= strcmp(taken->series->provider, RUNTIME_PROVIDER) == 0;
    if (strcmp(taken->series->provider, HOSTING_PROVIDER) != 0)
        return;
    request_tally_note_counter(&part->tally, taken);
    /* Setting Meters up is safe once the first tick of EventCounters is over. */
    if (part->may_open && part->runtime_has_ticked &&
        !process_is_stopped(&part->link.watched->process)) {
        part->may_open = false;
        part->meters = meter_feed_start(&part->link, ignore_sample);
    }
}

void request_feed_stop(request_feed *part) {
    if (!part)
        return;
    part->may_open = false;
    if (part->meters)
        meter_feed_stop(part->meters);
}

bool request_feed_is_closed(const request_feed *part) {
    return !part || !part->meters || meter_feed_is_closed(part->meters);
}

void request_feed_free(request_feed *part) {
    if (part)
        meter_feed_free(part->meters);
    free(part);
}
