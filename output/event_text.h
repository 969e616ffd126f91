/* Events as lines, for people and for programs. */
#pragma once

#include "base/buffer.h"
#include "counters/stream.h"

/* Whether it is one of the events that `watch` writes to stdout. */
bool event_is_data(const stream_event *event);

/* Of those events: "attached", "captured". */
const char *event_name(event_kind kind);

/* Printable, with no time, remedy or line end. */
void event_describe(buffer *out, const stream_event *event);

/* The same, and then its remedy. */
void event_describe_fully(buffer *out, const stream_event *event);

/* Whole lines. */
void event_add_line(buffer *out, const stream_event *event);
void event_add_json_line(buffer *out, const stream_event *event);
