/* The trace session for rules on exceptions. It is open only while such a rule has budget. */
#pragma once

#include "counters/exceptions.h"
#include "watcher/sessions/session_link.h"

/* Past this many throws in one period, the session is closed for the rest of it. */
#define EXCEPTION_SESSION_MAX_THROWS 20000
#define EXCEPTION_SESSION_PERIOD_S 4

typedef struct exception_session exception_session;

/* `on_sample` gets the link's context. */
exception_session *exception_session_start(const session_link *link, sample_callback on_sample);

/* All of these accept NULL. */

/* Arms the rules, and follows their demand. Call it now and then, once every session is open. */
void exception_session_poll(exception_session *self);
void exception_session_stop(exception_session *self);
bool exception_session_is_closed(const exception_session *self);
void exception_session_free(exception_session *self);
