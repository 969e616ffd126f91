#include "counters/stream.h"

#include <assert.h>

#define NOTIFY(out, callback, ...)                                                                 \
    for (const observer *each = (out)->observers; each < (out)->observers + (out)->count; each++)  \
        if (each->callback)                                                                        \
    each->callback(__VA_ARGS__)

const char *capture_noun(capture_kind kind) {
    static const char *const nouns[CAPTURE_KIND_COUNT] = {
        [CAPTURE_OF_DUMP] = "dump", [CAPTURE_OF_HEAP] = "snapshot", [CAPTURE_OF_TRACE] = "trace"};
    return kind < CAPTURE_KIND_COUNT ? nouns[kind] : "capture";
}

void stream_subscribe(stream *out, observer listener) {
    assert(out->count < STREAM_MAX_OBSERVERS);
    out->observers[out->count++] = listener;
}

void stream_target(stream *out, target_label target, moment time) {
    out->target = target;
    NOTIFY(out, on_target, each->context, &out->target, time);
}

void stream_sample(const stream *out, const sample *taken) {
    NOTIFY(out, on_sample, each->context, taken);
}

void stream_vitals(const stream *out, const double values[VITAL_COUNT], moment time, bool is_tick) {
    NOTIFY(out, on_vitals, each->context, values, time, is_tick);
}

void stream_increases(const stream *out, const double added[VITAL_COUNT]) {
    NOTIFY(out, on_increases, each->context, added);
}

void stream_collection(const stream *out, const gc_record *collection) {
    NOTIFY(out, on_collection, each->context, collection);
}

void stream_map(const stream *out, const memory_map *map, moment time) {
    NOTIFY(out, on_map, each->context, map, time);
}

void stream_requests(const stream *out, const request_load *load, moment time) {
    NOTIFY(out, on_requests, each->context, load, time);
}

void stream_tick(const stream *out, tick_kind kind, moment time) {
    NOTIFY(out, on_tick, each->context, kind, time);
}

void stream_flush(const stream *out) {
    NOTIFY(out, on_flush, each->context);
}

void stream_emit(const stream *out, stream_event event) {
    event.target = out->target;
    NOTIFY(out, on_event, each->context, &event);
    stream_flush(out);
}

static void forward_target(void *out, const target_label *target, moment time) {
    stream_target(out, *target, time);
}

static void forward_sample(void *out, const sample *taken) {
    stream_sample(out, taken);
}

static void forward_vitals(void *out, const double values[VITAL_COUNT], moment time, bool is_tick) {
    stream_vitals(out, values, time, is_tick);
}

static void forward_increases(void *out, const double added[VITAL_COUNT]) {
    stream_increases(out, added);
}

static void forward_collection(void *out, const gc_record *collection) {
    stream_collection(out, collection);
}

static void forward_map(void *out, const memory_map *map, moment time) {
    stream_map(out, map, time);
}

static void forward_requests(void *out, const request_load *load, moment time) {
    stream_requests(out, load, time);
}

static void forward_tick(void *out, tick_kind kind, moment time) {
    stream_tick(out, kind, time);
}

static void forward_event(void *out, const stream_event *event) {
    NOTIFY((const stream *)out, on_event, each->context, event);
}

static void forward_flush(void *out) {
    stream_flush(out);
}

observer stream_forwarder(stream *out) {
    return (observer){.context = out,
                      .on_target = forward_target,
                      .on_sample = forward_sample,
                      .on_vitals = forward_vitals,
                      .on_increases = forward_increases,
                      .on_collection = forward_collection,
                      .on_map = forward_map,
                      .on_requests = forward_requests,
                      .on_tick = forward_tick,
                      .on_event = forward_event,
                      .on_flush = forward_flush};
}
