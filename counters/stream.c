#include "counters/stream.h"

#include <assert.h>

#define NOTIFY(out, callback, ...)                                                                 \
    for (const stream *link = (out); link; link = link->next)                                      \
        for (const observer *each = link->observers; each < link->observers + link->count; each++) \
            if (each->callback)                                                                    \
    each->callback(__VA_ARGS__)

void stream_subscribe(stream *out, observer listener) {
    assert(out->count < STREAM_MAX_OBSERVERS);
    out->observers[out->count++] = listener;
}

void stream_target(stream *out, target_label target, moment time) {
    for (stream *link = out; link; link = link->next)
        link->target = target;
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
