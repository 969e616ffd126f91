/* A throw comes with addresses, and only a rundown names them. So when a rule is about to fire, a
 * second session is opened and stopped at once, for its rundown alone. */
#include "watcher/sessions/exception_session.h"

#include "analysis/profile/symbols.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/utf16.h"
#include "counters/event_counters.h"
#include "counters/gc_events.h"
#include "target/notice.h"

#include <math.h>
#include <stdlib.h>

enum {
    LEVEL_ERROR = 2, /* above it, the runtime would also spell out each method that catches */
    RUNDOWN_METHOD = 144,
    BUFFER_MB = 4,
    MAX_FRAMES = 12,
    MAX_HELD = 8,
    NAMING_TIMEOUT_MS = 2000,
    /* A process that is dying closes its streams first, and should not be asked for a dump. */
    DYING_MS = 250,
};

/* An exception that waits for the name of its method. */
typedef struct {
    exception_report report;
    moment time;
    uint64_t frames[MAX_FRAMES]; /* innermost first */
    size_t frame_count;
} held_exception;

struct exception_session {
    const session_link *link;
    sample_callback on_sample;
    trace_session *session;
    enum {
        LISTENING,
        RESTING, /* for a storm, or since no rule has budget */
        STOPPING,
    } state;
    bool opened_once, said_storm;
    int64_t period_end_ns, throws;

    trace_session *rundown;
    timer *naming_timeout;
    symbol_table names; /* of the held frames alone */
    held_exception held[MAX_HELD];
    size_t held_count;
};

static void deliver(const exception_session *self, exception_report *report, moment time) {
    sample taken = exception_sample(report, time);
    self->on_sample(self->link->context, &taken);
}

/* The frames that a stack trace hides too. */
static bool only_throws(const char *method) {
    return text_starts_with(method, "System.") &&
           (text_starts_with(method, "System.Runtime.EH.") || strstr(method, "ThrowHelper") ||
            strstr(method, ".ExceptionDispatchInfo.") || strstr(method, "TaskAwaiter"));
}

/* A frame without a name may be the one that threw, so the search ends there. */
static void name_method(const symbol_table *names, held_exception *held) {
    buffer method = {0};
    for (size_t i = 0; i < held->frame_count && !method.size; i++) {
        uint32_t name = symbols_find(names, held->frames[i]);
        if (name == NOT_INTERNED)
            break;
        symbols_add_name(&method, names, name);
        if (only_throws(buffer_text(&method)))
            buffer_truncate(&method, 0);
    }
    text_copy(held->report.thrown.method, sizeof held->report.thrown.method, buffer_text(&method));
    buffer_free(&method);
}

static void release_held(void *context) {
    exception_session *self = context;
    size_t count = self->held_count;
    self->held_count = 0;
    timer_stop(self->naming_timeout);
    symbols_sort(&self->names);
    for (held_exception *held = self->held; held < self->held + count; held++) {
        name_method(&self->names, held);
        held->report.is_final = true;
        deliver(self, &held->report, held->time);
    }
    symbols_free(&self->names);
    self->names = (symbol_table){0};
    if (count)
        self->link->on_batch(self->link->context, false);
    if (!self->rundown)
        self->link->on_close(self->link->context, false, NULL);
}

static bool holds_frame_in(const exception_session *self, uint64_t start, uint32_t size) {
    for (const held_exception *held = self->held; held < self->held + self->held_count; held++)
        for (size_t i = 0; i < held->frame_count; i++)
            if (held->frames[i] - start < size)
                return true;
    return false;
}

static void on_rundown_event(void *context, const nettrace_event *event) {
    exception_session *self = context;
    if (event->metadata->event_id != RUNDOWN_METHOD ||
        strcmp(event->metadata->provider, "Microsoft-Windows-DotNETRuntimeRundown") != 0)
        return;
    cursor in = cursor_over(event->payload);
    cursor_take(&in, 16); /* the method and its module */
    uint64_t start = cursor_u64(&in);
    uint32_t size = cursor_u32(&in);
    cursor_take(&in, 8); /* token, flags */
    if (!holds_frame_in(self, start, size) || self->names.count == (size_t)MAX_HELD * MAX_FRAMES)
        return;
    buffer name = {0};
    utf16_decode(&name, cursor_utf16z(&in));
    buffer_add_char(&name, '\0');
    utf16_decode(&name, cursor_utf16z(&in));
    if (!in.failed)
        symbols_add(&self->names, start, size, buffer_span(&name));
    buffer_free(&name);
}

static void on_rundown_open(void *context) {
    session_stop(((exception_session *)context)->rundown);
}

static void on_rundown_close(void *context, const error *failure) {
    (void)failure;
    exception_session *self = context;
    bool is_whole = session_saw_end_mark(self->rundown);
    session_free(self->rundown);
    self->rundown = NULL;
    if (is_whole)
        release_held(self);
    else
        timer_start(self->naming_timeout, DYING_MS);
}

static void ignore_bytes(void *context, span bytes) {
    (void)context, (void)bytes;
}

/* It takes nothing from the GC, whose limit may be just what the exception is about. */
static bool has_room_for_rundown(const target *watched) {
    headroom room = watched->visible
                        ? headroom_read(&watched->process, &(gc_extent){.limit.total = INFINITY})
                        : headroom_unknown();
    error no_room;
    return headroom_allows(&room, WORK_TRACE, &no_room);
}

/* As a bulk session it is read eagerly, and is not hung up on while the runtime writes. */
static void start_rundown(exception_session *self) {
    static const session_callbacks callbacks = {.on_open = on_rundown_open,
                                                .on_event = on_rundown_event,
                                                .on_close = on_rundown_close,
                                                .on_bytes = ignore_bytes};
    static const trace_provider quiet = {"Microsoft-DotNETCore-EventPipe", 0, LEVEL_ERROR, NULL};
    const target *watched = self->link->watched;
    trace_config config = {
        .providers = &quiet, .provider_count = 1, .buffer_mb = BUFFER_MB, .rundown = true};
    self->rundown =
        session_start(watched->channel, watched->runtime.major, &config, &callbacks, self);
    timer_start(self->naming_timeout, NAMING_TIMEOUT_MS);
}

/* A return address may be the first byte after its method, so the byte before it is kept. */
static void hold(exception_session *self, const exception_report *report, moment time, span stack) {
    for (size_t i = 0; i < self->held_count; i++)
        if (strcmp(self->held[i].report.thrown.type, report->thrown.type) == 0)
            return;
    held_exception *held = &self->held[self->held_count++];
    *held = (held_exception){.report = *report, .time = time};
    uint32_t size = session_pointer_size(self->session);
    for (cursor in = cursor_over(stack); in.left >= size && held->frame_count < MAX_FRAMES;) {
        uint64_t address = size == 8 ? cursor_u64(&in) : cursor_u32(&in);
        held->frames[held->frame_count] = address - (held->frame_count > 0);
        held->frame_count++;
    }
    if (self->rundown)
        return;
    if (has_room_for_rundown(self->link->watched))
        start_rundown(self);
    else
        release_held(self);
}

static void on_event(void *context, const nettrace_event *event) {
    exception_session *self = context;
    if (event->metadata->event_id != EXCEPTION_EVENT_THROWN ||
        strcmp(event->metadata->provider, GC_PROVIDER) != 0)
        return;
    bool is_rundown_overdue = self->rundown && !self->held_count;
    exception_report report = {.is_final = self->state == STOPPING || is_rundown_overdue ||
                                           self->held_count == MAX_HELD || !event->stack.size};
    self->throws++;
    if (!exception_decode(event->payload, &report.thrown))
        return;
    moment time = clock_moment_at(event->time_ns);
    deliver(self, &report, time);
    if (report.demand == DEMAND_METHOD)
        hold(self, &report, time, event->stack);
}

static void rest(exception_session *self) {
    self->state = RESTING;
    session_stop(self->session);
}

static void start_period(exception_session *self) {
    self->period_end_ns = clock_steady_ns() + EXCEPTION_SESSION_PERIOD_S * NS_PER_S;
    self->throws = 0;
}

static void on_batch(void *context, bool whole) {
    (void)whole;
    exception_session *self = context;
    if (self->state == LISTENING && self->throws > EXCEPTION_SESSION_MAX_THROWS) {
        rest(self);
        if (!self->said_storm)
            notice(self->link->out, EVENT_WARNING,
                   "the target throws over %d exceptions a second, so they are now taken only part "
                   "of the time: a rule on a rare one may miss it",
                   EXCEPTION_SESSION_MAX_THROWS / EXCEPTION_SESSION_PERIOD_S);
        self->said_storm = true;
    } else if (self->state == LISTENING && clock_steady_ns() >= self->period_end_ns) {
        start_period(self);
    }
    self->link->on_batch(self->link->context, session_lost_events(self->session) > 0);
}

static void on_open(void *context) {
    exception_session *self = context;
    bool is_first = !self->opened_once;
    self->opened_once = true;
    if (is_first)
        self->link->on_open(self->link->context);
}

static void on_close(void *context, const error *failure) {
    exception_session *self = context;
    session_free(self->session);
    self->session = NULL;
    if (self->state == LISTENING && self->held_count)
        timer_start(self->naming_timeout, DYING_MS);
    self->link->on_close(self->link->context, self->state == LISTENING, failure);
}

/* The runtime notices that a client has gone only when it has something to send, so the session
 * also carries counters. */
static void open_session(exception_session *self) {
    static const session_callbacks callbacks = {on_open, on_event, on_batch, on_close, NULL, false};
    const session_link *link = self->link;
    buffer arguments = {0};
    event_counters_arguments(&arguments, link->config.interval_s);
    trace_provider providers[] = {{GC_PROVIDER, EXCEPTION_KEYWORD_THROWN, LEVEL_ERROR, NULL},
                                  {RUNTIME_PROVIDER, 0, LEVEL_ERROR, arguments.data}};
    trace_config config = {.providers = providers,
                           .provider_count = link->holds_runtime_counters ? 1 : 2,
                           .buffer_mb = BUFFER_MB,
                           .stacks = true};
    self->state = LISTENING;
    start_period(self);
    self->session = session_start(link->watched->channel, link->watched->runtime.major, &config,
                                  &callbacks, self);
    session_keep_stacks(self->session);
    buffer_free(&arguments);
}

exception_session *exception_session_start(const session_link *link, sample_callback on_sample) {
    exception_session *self = must_alloc(sizeof *self);
    self->link = link;
    self->on_sample = on_sample;
    self->naming_timeout = timer_new(ipc_channel_loop(link->watched->channel), release_held, self);
    open_session(self);
    return self;
}

void exception_session_poll(exception_session *self) {
    if (!self || self->state == STOPPING)
        return;
    exception_report report = {0};
    moment now = clock_now();
    deliver(self, &report, now);
    bool is_storm =
        self->throws > EXCEPTION_SESSION_MAX_THROWS && now.steady_ns < self->period_end_ns;
    if (report.demand == DEMAND_NONE && self->state == LISTENING && self->session)
        rest(self);
    else if (report.demand != DEMAND_NONE && self->state == RESTING && !self->session && !is_storm)
        open_session(self);
}

/* What is held is delivered when the rundown ends, so that a gate cannot pass for want of a name.
 */
void exception_session_stop(exception_session *self) {
    if (!self)
        return;
    self->state = STOPPING;
    if (self->session)
        session_stop(self->session);
}

bool exception_session_is_closed(const exception_session *self) {
    return !self || (!self->session && !self->rundown && !self->held_count);
}

void exception_session_free(exception_session *self) {
    if (!self)
        return;
    session_free(self->session);
    session_free(self->rundown);
    timer_free(self->naming_timeout);
    symbols_free(&self->names);
    free(self);
}
