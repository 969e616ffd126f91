#include "counters/recording/recent.h"

#include "base/memory.h"
#include "counters/recording/encoder.h"
#include "counters/recording/header.h"

#include <stdlib.h>

#define MAX_STRETCH_BYTES (RECENT_MAX_BYTES / 8)

/* Records that can be read without those before them. */
typedef struct {
    int64_t start_ns;
    buffer bodies; /* each after its size, as a u16 */
} segment;

struct recent_past {
    recording_facts facts;
    recording_encoder *encoder;
    segment *items; /* oldest first */
    size_t count, capacity;
    size_t bytes;
};

static void forget_oldest(recent_past *past) {
    past->bytes -= past->items[0].bodies.size;
    buffer_free(&past->items[0].bodies);
    memmove(past->items, past->items + 1, --past->count * sizeof *past->items);
}

/* Frees the spare capacity of a finished segment: a buffer grows by half at a time. */
static void trim(buffer *bodies) {
    buffer exact = {
        .data = must_alloc(bodies->size + 1), .size = bodies->size, .capacity = bodies->size + 1};
    memcpy(exact.data, bodies->data, bodies->size);
    buffer_free(bodies);
    *bodies = exact;
}

static void keep_record(void *context, const recording_record *record) {
    recent_past *past = context;
    if (record->stands_alone && past->count)
        trim(&past->items[past->count - 1].bodies);
    if (record->stands_alone)
        *(segment *)ARRAY_PUSH(past) = (segment){.start_ns = record->time_ns};
    segment *latest = &past->items[past->count - 1];
    buffer_add_u16(&latest->bodies, (uint16_t)record->body.size);
    buffer_add(&latest->bodies, record->body.data, record->body.size);
    past->bytes += sizeof(uint16_t) + record->body.size;
    if (record->time_ns - latest->start_ns >= RECENT_STEP_NS ||
        latest->bodies.size >= MAX_STRETCH_BYTES)
        recording_encoder_restart(past->encoder);
    while (past->count > 1 && (past->bytes > RECENT_MAX_BYTES ||
                               record->time_ns - past->items[1].start_ns >= RECENT_NS))
        forget_oldest(past);
}

recent_past *recent_new(const recording_facts *facts) {
    recent_past *past = must_alloc(sizeof *past);
    past->facts = *facts;
    past->encoder = recording_encoder_new(keep_record, past);
    return past;
}

void recent_free(recent_past *past) {
    if (!past)
        return;
    while (past->count)
        forget_oldest(past);
    recording_encoder_free(past->encoder);
    free(past->items);
    free(past);
}

observer recent_observer(recent_past *past) {
    return recording_encoder_observer(past->encoder);
}

void recent_encode(recent_past *past, buffer *out) {
    recording_encoder_drain(past->encoder);
    uint32_t checksum = recording_header_encode(out, &past->facts);
    for (size_t i = 0; i < past->count; i++) {
        for (cursor in = cursor_over(buffer_span(&past->items[i].bodies)); in.left;) {
            uint16_t size = cursor_u16(&in);
            envelope_add(out, cursor_take(&in, size), &checksum);
        }
    }
    envelope_add(out, RECORDING_END_BODY, &checksum);
}
