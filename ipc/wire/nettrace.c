#include "ipc/wire/nettrace.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/memory.h"
#include "ipc/wire/block.h"
#include "ipc/wire/sequence.h"
#include "ipc/wire/stacks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

enum {
    TAG_END_OF_STREAM = 1,
    TAG_BEGIN_OBJECT = 5,
    TAG_END_OBJECT = 6,
    MAX_OBJECT_NAME = 64,
    TRACE_OBJECT_SIZE = 48,
    BATCH_EVENTS = 32,
};

typedef enum {
    STEP_DONE,
    STEP_NEED_BYTES,
    STEP_FAILED,
} step;

typedef struct {
    uint64_t ticks_per_second;
    uint64_t ns_per_tick;             /* in units of 2^-32 */
    uint64_t second_ticks, second_ns; /* the start of the second that the last time was in */
} tick_clock;

struct nettrace {
    buffer input;
    size_t consumed;       /* of `input`; the open block borrows from before this point */
    uint64_t input_offset; /* of `input` in the stream: blocks are aligned by it */
    bool saw_preamble, saw_header, ended;
    nettrace_header header;
    tick_clock clock;
    block_reader events;
    nettrace_event batch[BATCH_EVENTS]; /* of that block */
    size_t batch_next, batch_count;
    event_metadata **kinds; /* by metadata id */
    size_t kinds_capacity;
    size_t metadata_bytes;
    sequence_tracker sequences;
    bool keeps_stacks;
    stack_table stacks;
    error failure;
};

nettrace *nettrace_new(void) {
    return must_alloc(sizeof(nettrace));
}

void nettrace_free(nettrace *reader) {
    if (!reader)
        return;
    for (size_t i = 0; i < reader->kinds_capacity; i++)
        event_metadata_free(reader->kinds[i]);
    free(reader->kinds);
    stacks_free(&reader->stacks);
    sequence_free(&reader->sequences);
    buffer_free(&reader->input);
    free(reader);
}

void nettrace_keep_stacks(nettrace *reader) {
    reader->keeps_stacks = true;
}

void nettrace_feed(nettrace *reader, span bytes) {
    if (reader->ended || reader->failure.code)
        return;
    buffer_drop_front(&reader->input, reader->consumed);
    reader->input_offset += reader->consumed;
    reader->consumed = 0;
    buffer_add(&reader->input, bytes.data, bytes.size);
}

static step damaged(nettrace *reader, const char *what) {
    error_set(&reader->failure, ERROR_BAD_INPUT, "the trace is damaged near byte %" PRIu64 ": %s",
              reader->input_offset + reader->consumed, what);
    return STEP_FAILED;
}

static step unsupported(nettrace *reader, const char *what) {
    error_set(&reader->failure, ERROR_BAD_INPUT, "%s; nettrace 4 and 5 can be read", what);
    return STEP_FAILED;
}

static bool span_is(span bytes, const char *text) {
    return bytes.size == strlen(text) && memcmp(bytes.data, text, bytes.size) == 0;
}

/* Dividing would cost more than all else about an event, so that is done once for each second. */
static inline int64_t ticks_to_ns(tick_clock *clock, uint64_t ticks) {
    if (ticks - clock->second_ticks >= clock->ticks_per_second) {
        uint64_t seconds = ticks / clock->ticks_per_second;
        clock->second_ticks = seconds * clock->ticks_per_second;
        clock->second_ns = seconds * NS_PER_S;
    }
    uint64_t ns = clock->second_ns + ((ticks - clock->second_ticks) * clock->ns_per_tick >> 32);
    /* Leaves room to add and subtract times, whatever the stream claims. */
    return (int64_t)(ns & (UINT64_MAX >> 3));
}

static step read_preamble(nettrace *reader, cursor *in) {
    span magic = cursor_take(in, 8);
    if (!in->failed && memcmp(magic.data, "\x14\0\0\0!Fas", 8) == 0)
        return unsupported(reader, "this is a .gcdump, which only heap reads and only from a plain "
                                   "file, or else the older netperf format");
    if (!in->failed && !span_is(magic, "Nettrace"))
        return unsupported(reader, "this is not a nettrace stream");
    uint32_t length = cursor_u32(in);
    if (!in->failed && length == 0)
        return unsupported(reader, "this is nettrace version 6 or later");
    span serializer = cursor_take(in, 20);
    if (in->failed)
        return STEP_NEED_BYTES;
    if (length != 20 || !span_is(serializer, "!FastSerialization.1"))
        return damaged(reader, "unknown serializer");
    reader->saw_preamble = true;
    return STEP_DONE;
}

static int64_t read_wall_clock(cursor *in) {
    struct tm parts = {.tm_year = cursor_u16(in) % 9000 - 1900};
    parts.tm_mon = cursor_u16(in) % 13 - 1;
    cursor_u16(in); /* the day of the week */
    parts.tm_mday = cursor_u16(in);
    parts.tm_hour = cursor_u16(in);
    parts.tm_min = cursor_u16(in);
    parts.tm_sec = cursor_u16(in);
    int64_t unix_ms = (int64_t)timegm(&parts) * 1000 + cursor_u16(in);
    return unix_ms > 0 ? unix_ms : 0;
}

static step read_header(nettrace *reader, span body, uint32_t least_reader) {
    if (least_reader > 5)
        return unsupported(reader, "this nettrace version is too new");
    cursor in = cursor_over(body);
    reader->header.start_unix_ms = read_wall_clock(&in);
    uint64_t ticks = cursor_u64(&in);
    uint64_t rate = cursor_u64(&in);
    reader->header.pointer_size = cursor_u32(&in);
    reader->header.pid = cursor_u32(&in);
    if (rate == 0 || (reader->header.pointer_size != 4 && reader->header.pointer_size != 8))
        return damaged(reader, "impossible clock rate or pointer size");
    reader->clock =
        (tick_clock){.ticks_per_second = rate, .ns_per_tick = ((uint64_t)NS_PER_S << 32) / rate};
    reader->header.start_ns = ticks_to_ns(&reader->clock, ticks);
    reader->saw_header = true;
    return STEP_DONE;
}

static step read_metadata_block(nettrace *reader, span body) {
    block_reader block;
    if (!block_open(&block, body))
        return damaged(reader, "bad block header");
    while (block.in.left) {
        block_record record;
        if (!block_read(&block, &record, 1))
            return damaged(reader, "a record runs past its block");
        reader->metadata_bytes += record.payload.size;
        if (reader->metadata_bytes > NETTRACE_MAX_METADATA_BYTES)
            return damaged(reader, "too much metadata");
        event_metadata *kind = event_metadata_parse(record.payload);
        if (!kind || kind->id >= NETTRACE_MAX_EVENT_KINDS) {
            event_metadata_free(kind);
            return damaged(reader, "bad metadata");
        }
        reader->kinds = array_reserve(reader->kinds, &reader->kinds_capacity, (size_t)kind->id + 1,
                                      sizeof(event_metadata *));
        if (reader->kinds[kind->id])
            event_metadata_free(kind); /* callers may hold the first one */
        else
            reader->kinds[kind->id] = kind;
    }
    return STEP_DONE;
}

static step read_sequence_point(nettrace *reader, span body) {
    cursor in = cursor_over(body);
    stacks_forget(&reader->stacks);
    cursor_u64(&in); /* time */
    for (uint32_t count = cursor_u32(&in); count && !in.failed; count--) {
        uint64_t thread = cursor_u64(&in);
        uint32_t number = cursor_u32(&in);
        if (!in.failed)
            sequence_note_point(&reader->sequences, thread, number);
    }
    return in.failed ? damaged(reader, "a sequence point runs past its block") : STEP_DONE;
}

static step read_block(nettrace *reader, span name, span body) {
    if (!reader->saw_header)
        return damaged(reader, "a block before the header");
    if (span_is(name, "EventBlock"))
        return block_open(&reader->events, body) ? STEP_DONE : damaged(reader, "bad block header");
    if (span_is(name, "MetadataBlock"))
        return read_metadata_block(reader, body);
    if (span_is(name, "StackBlock") && reader->keeps_stacks &&
        !stacks_read_block(&reader->stacks, body))
        return damaged(reader, "a block of stacks is malformed, or they pass 256 MiB");
    if (span_is(name, "SPBlock"))
        return read_sequence_point(reader, body);
    return STEP_DONE;
}

/* Acts only once the object is whole, so it can start again when more bytes come. */
static step read_object(nettrace *reader, cursor *in) {
    size_t available = in->left;
    uint8_t tag = cursor_u8(in);
    if (tag == TAG_END_OF_STREAM) {
        reader->ended = true;
        return STEP_DONE;
    }
    if (!in->failed && tag != TAG_BEGIN_OBJECT)
        return damaged(reader, "no object starts here");
    cursor_take(in, 6); /* the type's own tags, and its version */
    uint32_t least_reader = cursor_u32(in);
    uint32_t name_size = cursor_u32(in);
    if (name_size > MAX_OBJECT_NAME)
        return damaged(reader, "an object's name is too long");
    span name = cursor_take(in, name_size);
    cursor_u8(in);

    bool is_header = span_is(name, "Trace");
    size_t size = is_header ? TRACE_OBJECT_SIZE : cursor_u32(in);
    if (size > NETTRACE_MAX_BLOCK)
        return damaged(reader, "a block is over 16 MiB");
    if (!is_header)
        cursor_take(in, -(reader->input_offset + reader->consumed + available - in->left) & 3);
    span body = cursor_take(in, size);
    tag = cursor_u8(in);
    if (in->failed)
        return STEP_NEED_BYTES;
    if (tag != TAG_END_OBJECT)
        return damaged(reader, "an object does not end where it should");
    return is_header ? read_header(reader, body, least_reader) : read_block(reader, name, body);
}

/* The events before a bad one are delivered first. */
static void read_batch(nettrace *reader) {
    block_record records[BATCH_EVENTS];
    size_t count = block_read(&reader->events, records, BATCH_EVENTS);
    if (reader->events.in.failed)
        damaged(reader, "a record runs past its block");
    tick_clock clock = reader->clock;
    event_metadata *const *kinds = reader->kinds;
    size_t kind_count = reader->kinds_capacity;
    size_t made = 0;
    for (; made < count; made++) {
        const block_record *record = &records[made];
        if (record->metadata_id >= kind_count || !kinds[record->metadata_id])
            break;
        nettrace_event *event = &reader->batch[made];
        event->metadata = kinds[record->metadata_id];
        event->time_ns = ticks_to_ns(&clock, record->ticks);
        event->thread = record->thread;
        event->stack_id = record->stack_id;
        event->payload = record->payload;
    }
    if (made < count)
        damaged(reader, "an event has no metadata");
    for (size_t i = 0; reader->keeps_stacks && i < made; i++) {
        nettrace_event *event = &reader->batch[i];
        event->stack_mark = 0;
        event->stack = stacks_find(&reader->stacks, event->stack_id, &event->stack_mark);
    }
    sequence_note_records(&reader->sequences, records, made);
    reader->clock = clock;
    reader->batch_next = 0;
    reader->batch_count = made;
}

/* Kept apart, so that handing out an event from the batch is a few instructions. */
__attribute__((noinline)) static nettrace_status
next_from_new_batch(nettrace *reader, nettrace_event *event, error *err) {
    while (reader->batch_next == reader->batch_count) {
        if (reader->failure.code) {
            *err = reader->failure;
            return NETTRACE_ERROR;
        }
        if (reader->events.in.left) {
            read_batch(reader);
            continue;
        }
        if (reader->ended)
            return NETTRACE_END;
        cursor in = cursor_over(buffer_span(&reader->input));
        cursor_take(&in, reader->consumed);
        step result = reader->saw_preamble ? read_object(reader, &in) : read_preamble(reader, &in);
        if (result == STEP_NEED_BYTES)
            return NETTRACE_NEED_BYTES;
        reader->consumed = reader->input.size - in.left;
    }
    *event = reader->batch[reader->batch_next++];
    return NETTRACE_EVENT;
}

nettrace_status nettrace_next(nettrace *reader, nettrace_event *event, error *err) {
    if (reader->batch_next == reader->batch_count)
        return next_from_new_batch(reader, event, err);
    *event = reader->batch[reader->batch_next++];
    return NETTRACE_EVENT;
}

const nettrace_header *nettrace_get_header(const nettrace *reader) {
    return reader->saw_header ? &reader->header : NULL;
}

bool nettrace_is_mid_block(const nettrace *reader) {
    return reader->consumed < reader->input.size;
}

uint64_t nettrace_lost_events(const nettrace *reader) {
    return reader->sequences.lost;
}
