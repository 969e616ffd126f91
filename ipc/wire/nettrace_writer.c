#include "ipc/wire/nettrace_writer.h"

#include "base/clock.h"
#include "base/utf16.h"

enum {
    BLOCK_BYTES = 64 << 10,
    THREAD = 1,

    HAS_METADATA_ID = 0x01,
    HAS_CAPTURE_THREAD = 0x02,
    HAS_THREAD = 0x04,
    HAS_STACK_ID = 0x08,
    IS_SORTED = 0x40,
    HAS_PAYLOAD_SIZE = 0x80,
};

void nettrace_add_text(buffer *payload, const char *text) {
    utf16_encode(payload, text ? text : "");
    buffer_add_u16(payload, 0);
}

static void begin_object(buffer *out, const char *name, uint32_t version) {
    buffer_add_text(out, "\5\5\1");
    buffer_add_u32(out, version);
    buffer_add_u32(out, version); /* the least that a reader must know */
    buffer_add_u32(out, (uint32_t)strlen(name));
    buffer_printf(out, "%s\6", name);
}

static void write_block(nettrace_writer *writer, const char *name, span head, buffer *body) {
    buffer *out = writer->out;
    begin_object(out, name, 2);
    buffer_add_u32(out, (uint32_t)(head.size + body->size));
    buffer_add_repeated(out, 0, (writer->start - out->size) & 3);
    buffer_add(out, head.data, head.size);
    buffer_add(out, body->data, body->size);
    buffer_add_char(out, 6);
    buffer_free(body);
}

static void write_records(nettrace_writer *writer, const char *name, buffer *records) {
    buffer head = {0};
    buffer_add_u16(&head, 20); /* its own size */
    buffer_add_u16(&head, 1);  /* the records' headers are compressed */
    buffer_add_u64(&head, 0);
    buffer_add_u64(&head, writer->time_ns);
    write_block(writer, name, buffer_span(&head), records);
    buffer_free(&head);
}

static void flush(nettrace_writer *writer) {
    const uint32_t head[] = {writer->stacks_written + 1,
                             writer->stack_count - writer->stacks_written};
    if (writer->stacks.size)
        write_block(writer, "StackBlock", (span){(const uint8_t *)head, sizeof head},
                    &writer->stacks);
    writer->stacks_written = writer->stack_count;
    if (writer->events.size)
        write_records(writer, "EventBlock", &writer->events);
    memset(&writer->last, 0, sizeof writer->last);
}

nettrace_writer nettrace_writer_begin(buffer *out, uint32_t sample_ns) {
    /* A reader needs a valid date: this is the start of 1970, a Thursday. */
    static const uint16_t date[] = {1970, 1, 4, 1, 0, 0, 0, 0};
    nettrace_writer writer = {.out = out, .start = out->size, .time_ns = 1};
    buffer_add_text(out, "Nettrace");
    buffer_add_u32(out, 20);
    buffer_add_text(out, "!FastSerialization.1");
    begin_object(out, "Trace", 4);
    buffer_add(out, date, sizeof date);
    buffer_add_u64(out, writer.time_ns);
    buffer_add_u64(out, NS_PER_S);
    buffer_add_u32(out, sizeof(uint64_t));
    buffer_add_u32(out, 1); /* the process */
    buffer_add_u32(out, 1); /* its processors */
    buffer_add_u32(out, sample_ns);
    buffer_add_char(out, 6);
    return writer;
}

uint32_t nettrace_writer_define(nettrace_writer *writer, const written_kind *kind) {
    buffer payload = {0};
    buffer_add_u32(&payload, ++writer->kind_count);
    nettrace_add_text(&payload, kind->provider);
    buffer_add_u32(&payload, kind->event_id);
    nettrace_add_text(&payload, kind->name);
    buffer_add_u64(&payload, 0); /* keywords */
    buffer_add_u32(&payload, kind->version);
    buffer_add_u32(&payload, 4); /* informational */
    uint32_t count = 0;
    while (kind->fields && kind->fields[count].name)
        count++;
    buffer_add_u32(&payload, count);
    for (uint32_t i = 0; i < count; i++) {
        buffer_add_u32(&payload, kind->fields[i].type);
        nettrace_add_text(&payload, kind->fields[i].name);
    }
    buffer record = {0};
    buffer_add_char(&record, (char)HAS_PAYLOAD_SIZE);
    buffer_add_varint(&record, writer->time_ns);
    buffer_add_varint(&record, payload.size);
    buffer_add(&record, payload.data, payload.size);
    write_records(writer, "MetadataBlock", &record);
    buffer_free(&payload);
    return writer->kind_count;
}

uint32_t nettrace_writer_add_stack(nettrace_writer *writer, span addresses) {
    buffer_add_u32(&writer->stacks, (uint32_t)addresses.size);
    buffer_add(&writer->stacks, addresses.data, addresses.size);
    return ++writer->stack_count;
}

void nettrace_writer_add_event(nettrace_writer *writer, uint32_t kind, uint32_t stack,
                               span payload) {
    buffer *out = &writer->events;
    unsigned flags = IS_SORTED | (out->size ? 0 : HAS_CAPTURE_THREAD | HAS_THREAD) |
                     (kind != writer->last.kind ? HAS_METADATA_ID : 0) |
                     (stack != writer->last.stack ? HAS_STACK_ID : 0) |
                     (payload.size != writer->last.size ? HAS_PAYLOAD_SIZE : 0);
    buffer_add_char(out, (char)flags);
    if (flags & HAS_METADATA_ID)
        buffer_add_varint(out, kind);
    if (flags & HAS_CAPTURE_THREAD) {
        buffer_add_varint(out, writer->sequence);
        buffer_add_varint(out, THREAD);
        buffer_add_varint(out, 0); /* its processor */
        buffer_add_varint(out, THREAD);
    }
    if (flags & HAS_STACK_ID)
        buffer_add_varint(out, stack);
    buffer_add_varint(out, writer->time_ns - writer->last.time_ns);
    if (flags & HAS_PAYLOAD_SIZE)
        buffer_add_varint(out, payload.size);
    buffer_add(out, payload.data, payload.size);
    writer->sequence++;
    writer->last.kind = kind;
    writer->last.stack = stack;
    writer->last.time_ns = writer->time_ns;
    writer->last.size = payload.size;
    if (out->size + writer->stacks.size >= BLOCK_BYTES)
        flush(writer);
}

void nettrace_writer_end(nettrace_writer *writer) {
    flush(writer);
    buffer_add_char(writer->out, 1);
}
