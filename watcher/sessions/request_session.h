/* Follows an ASP.NET Core app's requests. Its EventCounters show that it is one, and only then is
 * a session opened for its Meter, unless there is one for Meters anyway. */
#pragma once

#include "watcher/sessions/session_link.h"

typedef struct request_session request_session;

request_session *request_session_new(const session_link *link, bool has_meters);
request_tally *request_session_tally(request_session *self);

/* Takes every EventCounter. */
void request_session_note_counter(request_session *self, const sample *taken);

/* These accept NULL. */
void request_session_stop(request_session *self);
bool request_session_is_closed(const request_session *self);
void request_session_free(request_session *self);
