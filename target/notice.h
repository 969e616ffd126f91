/* Notes and warnings, sent down the stream for whoever shows them. */
#pragma once

#include "counters/stream.h"

void notice(const stream *out, event_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Stamps the event with the time, and sends it. */
void notice_event(const stream *out, stream_event event);

/* The same, with an error for its reason and remedy. */
void notice_error(const stream *out, stream_event event, const error *what);

/* After a signal: says what is still waited for, and that a second signal leaves at once. */
void notice_waiting(const stream *out, const char *awaited);
