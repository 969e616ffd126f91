#include "watcher/sessions/request_session.h"

#include "base/memory.h"
#include "target/notice.h"
#include "watcher/sessions/meter_session.h"

#include <stdlib.h>

struct request_session {
    const session_link *owner;
    session_link link; /* of `meters` */
    request_tally tally;
    meter_session *meters;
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
    const session_link *owner = ((request_session *)context)->owner;
    owner->on_batch(owner->context, false);
}

/* Losing the latency is no reason to open the other sessions anew. */
static void on_close(void *context, bool broken, const error *failure) {
    const session_link *owner = ((request_session *)context)->owner;
    if (broken && failure)
        notice(owner->out, EVENT_NOTE, "going on without the latency of requests: %s",
               failure->cause);
    owner->on_close(owner->context, false, NULL);
}

request_session *request_session_new(const session_link *link, bool has_meters) {
    request_session *self = must_alloc(sizeof *self);
    self->owner = link;
    self->tally = request_tally_make(link->out, link->config.interval_s);
    self->may_open = !has_meters && link->watched->runtime.major >= HOSTING_FIRST_MAJOR_WITH_METER;
    /* An app with a Meter is never silent, so this session needs no counters beside it. */
    self->link = (session_link){.watched = link->watched,
                                .config = link->config,
                                .table = link->table,
                                .out = link->out,
                                .holds_runtime_counters = true,
                                .requests = &self->tally,
                                .is_for_latency = true,
                                .context = self,
                                .on_open = ignore,
                                .on_meters_heard = ignore,
                                .on_batch = on_batch,
                                .on_close = on_close};
    return self;
}

request_tally *request_session_tally(request_session *self) {
    return &self->tally;
}

void request_session_note_counter(request_session *self, const sample *taken) {
    self->runtime_has_ticked |= strcmp(taken->series->provider, RUNTIME_PROVIDER) == 0;
    if (strcmp(taken->series->provider, HOSTING_PROVIDER) != 0)
        return;
    request_tally_note_counter(&self->tally, taken);
    /* Setting Meters up is safe once the first tick of EventCounters is over. */
    if (self->may_open && self->runtime_has_ticked) {
        self->may_open = false;
        self->meters = meter_session_start(&self->link, ignore_sample);
    }
}

void request_session_stop(request_session *self) {
    if (!self)
        return;
    self->may_open = false;
    if (self->meters)
        meter_session_stop(self->meters);
}

bool request_session_is_closed(const request_session *self) {
    return !self || !self->meters || meter_session_is_closed(self->meters);
}

void request_session_free(request_session *self) {
    if (self)
        meter_session_free(self->meters);
    free(self);
}
