/* Keeps a trace session open for a time, and reads it through the rundown to its end. */
#pragma once

#include "capture/nettrace/profile_decoder.h"
#include "target/target.h"

typedef struct {
    /* Not of a stream that the runtime broke before its first event. */
    bool has_data; /* else nothing but `failure` counts */
    bool saw_end_mark;
    bool was_stopped; /* else the runtime ended it by exiting */
    uint64_t lost_events;
    error failure; /* why we hung up, or could not start */
} timed_ending;

typedef struct {
    trace_config request;    /* borrowed */
    double duration_s;       /* INFINITY for no end */
    bool resumes;            /* a runtime that waits before Main, once the session is open */
    profile_decoder *events; /* gets them; may be NULL */
    void *context;
    /* False gives the trace up, with the cause in `err`. */
    bool (*on_bytes)(void *context, span bytes, error *err);
    /* The last call; the session may be freed in it. */
    void (*on_end)(void *context, const timed_ending *ending);
} timed_config;

typedef struct timed_session timed_session;

/* Never calls back before it returns. */
timed_session *timed_session_start(const target *watched, const timed_config *config);
void timed_session_free(timed_session *self);

/* Lowers its duration. It still ends in good order. */
void timed_session_shorten(timed_session *self, double duration_s);
void timed_session_hang_up(timed_session *self, const error *why);

/* From the first bytes to now, or to the stop. */
double timed_session_seconds(const timed_session *self);
bool timed_session_is_stopping(const timed_session *self);
