#include "watcher/garbage_check.h"

#include "base/memory.h"
#include "counters/gc_events.h"
#include "ipc/session.h"
#include "target/notice.h"

#include <stdlib.h>

#define COLLECT_KEYWORD 0x800000
#define LEAST_GAP_NS (60 * NS_PER_S)
/* For the GC's events, which come through another session. */
#define DELIVERY_NS (500 * NS_PER_MS)

struct garbage_check {
    const target *watched;
    const stream *out;
    trace_session *session;
    int64_t next_ns, closed_ns;
    bool is_awaited;
    double live_bytes;
};

garbage_check *garbage_check_new(const target *watched, const stream *out) {
    garbage_check *self = must_alloc(sizeof *self);
    *self = (garbage_check){.watched = watched, .out = out};
    return self;
}

void garbage_check_free(garbage_check *self) {
    session_free(self->session);
    free(self);
}

bool garbage_check_is_due(const garbage_check *self, const triggers *rules, double percent,
                          double proven) {
    int64_t now_ns = clock_steady_ns();
    if (self->session || now_ns < self->next_ns || self->watched->phase != RUNTIME_READY)
        return false;
    for (size_t i = 0; i < triggers_count(rules); i++) {
        const rule *condition = triggers_rule(rules, i);
        if (condition->vital != VITAL_MEMORY || condition->window_s > 0)
            continue;
        rule_status status = triggers_status(rules, i, now_ns);
        double threshold =
            status.phase == RULE_HAS_NO_VALUE ? condition->rungs[0].number : status.threshold;
        if (status.phase <= RULE_WATCHES && rule_is_met(condition, percent, threshold) &&
            !rule_is_met(condition, proven, threshold))
            return true;
    }
    return false;
}

/* The runtime serves one command at a time, so the stop waits for the GC. */
static void on_open(void *context) {
    session_stop(((garbage_check *)context)->session);
}

static void on_close(void *context, const error *failure) {
    (void)failure;
    garbage_check *self = context;
    session_free(self->session);
    self->session = NULL;
    self->closed_ns = clock_steady_ns();
}

void garbage_check_start(garbage_check *self) {
    static const trace_provider collect = {GC_PROVIDER, COLLECT_KEYWORD, 4, NULL};
    static const trace_config config = {.providers = &collect, .provider_count = 1, .buffer_mb = 1};
    static const session_callbacks callbacks = {.on_open = on_open, .on_close = on_close};
    notice(self->out, EVENT_NOTE,
           "the heap is nearly full, so a gen 2 GC is forced to tell garbage from a leak");
    self->is_awaited = true;
    self->next_ns = clock_steady_ns() + LEAST_GAP_NS;
    self->session = session_start(self->watched->channel, self->watched->runtime.major, &config,
                                  &callbacks, self);
}

bool garbage_check_is_awaited(const garbage_check *self) {
    return self->is_awaited && (self->session || clock_steady_ns() < self->closed_ns + DELIVERY_NS);
}

void garbage_check_note_full_gc(garbage_check *self, double live_bytes) {
    self->is_awaited = false;
    self->live_bytes = live_bytes;
}

double garbage_check_live_bytes(const garbage_check *self) {
    return self->live_bytes;
}
