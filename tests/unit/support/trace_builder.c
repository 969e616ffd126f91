#include "support/trace_builder.h"

#include "base/utf16.h"
#include "support/seeded.h"

#define THREAD 7

static void begin_object(buffer *trace, const char *name, uint32_t version) {
    buffer_add_text(trace, "\5\5\1");
    buffer_add_u32(trace, version);
    buffer_add_u32(trace, version);
    buffer_add_u32(trace, (uint32_t)strlen(name));
    buffer_printf(trace, "%s\6", name);
}

static void add_block(buffer *trace, const char *name, buffer *body) {
    begin_object(trace, name, 2);
    buffer_add_u32(trace, (uint32_t)body->size);
    buffer_add_repeated(trace, 0, -trace->size & 3);
    buffer_add(trace, body->data, body->size);
    buffer_add_char(trace, 6);
    buffer_free(body);
}

static void add_record(buffer *trace, const char *block, uint32_t id, uint32_t sequence,
                       uint64_t time_ns, span payload) {
    buffer body = {0};
    buffer_add_u16(&body, 20);
    buffer_add_u16(&body, 1);
    buffer_add_repeated(&body, 0, 16);
    buffer_add_char(&body, (char)0x87);
    const uint64_t fields[] = {id, sequence - 1, THREAD, 0, THREAD, time_ns, payload.size};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        buffer_add_varint(&body, fields[i]);
    buffer_add(&body, payload.data, payload.size);
    add_block(trace, block, &body);
}

void payload_add_text(buffer *payload, const char *text) {
    utf16_encode(payload, text);
    buffer_add_u16(payload, 0);
}

void trace_begin(buffer *trace) {
    trace_begin_at(trace, 0);
}

void trace_begin_at(buffer *trace, uint64_t start_ns) {
    buffer_add_text(trace, "Nettrace");
    buffer_add_u32(trace, 20);
    buffer_add_text(trace, "!FastSerialization.1");
    begin_object(trace, "Trace", 4);
    buffer_add_repeated(trace, 0, 16);
    buffer_add_u64(trace, start_ns);
    buffer_add_u64(trace, 1000000000);
    const uint32_t pointer_size_pid_cpus_rate[] = {8, 4242, 2, 1000000};
    buffer_add(trace, pointer_size_pid_cpus_rate, sizeof pointer_size_pid_cpus_rate);
    buffer_add_char(trace, 6);
}

void trace_define(buffer *trace, uint32_t id, const char *provider, uint32_t event_id,
                  const char *name, const built_field *fields) {
    buffer record = {0};
    buffer_add_u32(&record, id);
    payload_add_text(&record, provider);
    buffer_add_u32(&record, event_id);
    payload_add_text(&record, name);
    buffer_add_repeated(&record, 0, 16);
    uint32_t count = 0;
    while (fields && fields[count].name)
        count++;
    /* The fields stand in one struct, as an EventCounter's do. */
    buffer_add_u32(&record, 1);
    buffer_add_u32(&record, FIELD_STRUCT);
    buffer_add_u32(&record, count);
    for (uint32_t i = 0; i < count; i++) {
        buffer_add_u32(&record, fields[i].type);
        payload_add_text(&record, fields[i].name);
    }
    payload_add_text(&record, "Payload");
    add_record(trace, "MetadataBlock", 0, 1, 0, buffer_span(&record));
    buffer_free(&record);
}

void trace_add_event(buffer *trace, uint32_t id, uint32_t sequence, uint64_t time_ns,
                     span payload) {
    add_record(trace, "EventBlock", id, sequence, time_ns, payload);
}

void trace_add_sequence_point(buffer *trace, uint32_t sequence) {
    buffer body = {0};
    buffer_add_u64(&body, 0);
    buffer_add_u32(&body, 1);
    buffer_add_u64(&body, THREAD);
    buffer_add_u32(&body, sequence);
    add_block(trace, "SPBlock", &body);
}

void trace_end(buffer *trace) {
    buffer_add_char(trace, 1);
}

static void absorb(trace_summary *summary, const nettrace_event *event) {
    const uint64_t parts[] = {event->metadata->id, (uint64_t)event->time_ns, event->thread,
                              event->stack_id, event->payload.size};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        summary->digest = summary->digest * 1099511628211U + parts[i];
    for (size_t i = 0; i < event->payload.size; i++)
        summary->digest = summary->digest * 31 + event->payload.data[i];
    summary->events++;
}

trace_summary trace_decode(span trace, size_t step, uint64_t seed,
                           void (*on_event)(const nettrace_event *event)) {
    trace_summary summary = {.status = NETTRACE_NEED_BYTES};
    seeded random = {seed};
    nettrace *reader = nettrace_new();
    cursor in = cursor_over(trace);
    while (in.left && summary.status == NETTRACE_NEED_BYTES) {
        size_t size = seed ? 1 + seeded_below(&random, step) : step;
        nettrace_feed(reader, cursor_take(&in, size < in.left ? size : in.left));
        nettrace_event event;
        while ((summary.status = nettrace_next(reader, &event, &summary.failure)) ==
               NETTRACE_EVENT) {
            absorb(&summary, &event);
            if (on_event)
                on_event(&event);
        }
    }
    summary.lost = nettrace_lost_events(reader);
    nettrace_free(reader);
    return summary;
}
