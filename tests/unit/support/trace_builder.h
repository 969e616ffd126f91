/* Writes nettrace streams, for what a real runtime cannot be made to send. */
#pragma once

#include "base/buffer.h"
#include "ipc/wire/nettrace.h"

typedef struct {
    const char *name; /* NULL ends a list */
    field_type type;
} built_field;

void trace_begin(buffer *trace);
void trace_begin_at(buffer *trace, uint64_t start_ns);
void trace_define(buffer *trace, uint32_t id, const char *provider, uint32_t event_id,
                  const char *name, const built_field *fields);

/* A block of one event, on thread 7. */
void trace_add_event(buffer *trace, uint32_t id, uint32_t sequence, uint64_t time_ns, span payload);
void trace_add_sequence_point(buffer *trace, uint32_t sequence);
void trace_end(buffer *trace);

void payload_add_text(buffer *payload, const char *text);

/* Feeds `trace` in pieces of `step` bytes or, with a `seed`, of up to that many. */
typedef struct {
    nettrace_status status;
    error failure;
    size_t events;
    uint64_t digest; /* of everything in every event, in order */
    uint64_t lost;
} trace_summary;

trace_summary trace_decode(span trace, size_t step, uint64_t seed,
                           void (*on_event)(const nettrace_event *event));
