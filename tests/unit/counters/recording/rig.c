#include "counters/recording/rig.h"

#include "base/file.h"
#include "base/memory.h"
#include "counters/recording/header.h"
#include "support/expect.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

static void add_time(buffer *calls, const char *call, moment time) {
    buffer_printf(calls, "%s %" PRId64 " %" PRId64, call, time.steady_ns, time.unix_ms);
}

static void add_numbers(buffer *calls, const double *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        buffer_printf(calls, " %a", isnan(numbers[i]) ? NAN : numbers[i]);
    buffer_add_char(calls, '\n');
}

static void add_texts(buffer *calls, const char *const *texts, size_t count) {
    for (size_t i = 0; i < count; i++)
        buffer_printf(calls, texts[i] ? " '%s'" : " none", texts[i]);
}

#define ADD_NUMBERS(calls, ...)                                                                    \
    add_numbers(calls, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))

static void on_target(void *calls, const target_label *target, moment time) {
    add_time(calls, "target", time);
    buffer_printf(calls, " %d '%s' '%s' %" PRId64 "\n", target->pid, target->name, target->runtime,
                  target->started_ms);
}

static void on_sample(void *calls, const sample *taken) {
    const series *of = taken->series;
    const char *texts[] = {of->provider, of->name,       of->display_name,   of->unit,
                           of->tags,     of->meter_tags, of->instrument_tags};
    add_time(calls, "sample", taken->time);
    add_texts(calls, texts, ARRAY_LEN(texts));
    ADD_NUMBERS(calls, of->source, of->kind, taken->value, taken->span_s, taken->total,
                taken->at_our_pace);
}

static void on_vitals(void *calls, const double values[VITAL_COUNT], moment time, bool is_tick) {
    add_time(calls, is_tick ? "vitals" : "poll", time);
    add_numbers(calls, values, VITAL_COUNT);
}

static void on_collection(void *calls, const gc_record *gc) {
    buffer_printf(calls, "collection %" PRId64 " %" PRId64, gc->end_ns, gc->pause_ns);
    ADD_NUMBERS(calls, gc->number, gc->generation, gc->reason, gc->background, gc->before,
                gc->after, gc->promoted);
}

static void on_map(void *calls, const memory_map *map, moment time) {
    add_time(calls, "map", time);
    add_numbers(calls, map->bytes, MAP_PART_COUNT);
    ADD_NUMBERS(calls, map->found_gc_heap, map->limits.physical_memory, map->limits.address_space,
                map->limits.fds, map->limits.threads, map->limits.gc_heap, map->limits.mappings);
    ADD_NUMBERS(calls, map->malloc.arenas, map->malloc.in_use, map->malloc.kept);
}

static void on_requests(void *calls, const request_load *load, moment time) {
    add_time(calls, "requests", time);
    ADD_NUMBERS(calls, load->per_second, load->active, load->median_s, load->p95_s);
}

static void on_tick(void *calls, tick_kind kind, moment time) {
    add_time(calls, "tick", time);
    ADD_NUMBERS(calls, kind);
}

static void on_event(void *calls, const stream_event *event) {
    const char *texts[] = {event->target.name, event->rule,   event->unit,
                           event->path,        event->reason, event->remedy};
    add_time(calls, "event", event->time);
    add_texts(calls, texts, ARRAY_LEN(texts));
    ADD_NUMBERS(calls, event->kind, event->threshold, event->value, event->bytes, event->pause_ms);
}

static void on_flush(void *calls) {
    buffer_add_text(calls, "flush\n");
}

observer transcriber(buffer *calls) {
    return (observer){calls,       on_target, on_sample, on_vitals, on_collection, on_map,
                      on_requests, on_tick,   on_event,  on_flush,  NULL};
}

void rig_add_body(rig *made, span body) {
    cr_assert(body.size <= RECORDING_MAX_BODY);
    envelope_add(&made->file, body, &made->checksum);
    *(size_t *)ARRAY_PUSH(&made->ends) = made->file.size;
}

static void add_record(void *context, const recording_record *record) {
    rig_add_body(context, record->body);
}

void rig_start(rig *made) {
    *made = (rig){.table = series_table_new(), .now = {5 * NS_PER_S, INT64_C(1800000000000)}};
    made->encoder = recording_encoder_new(add_record, made);
    made->checksum = recording_header_encode(&made->file, &RIG_FACTS);
    *(size_t *)ARRAY_PUSH(&made->ends) = made->file.size;
    stream_subscribe(&made->in, recording_encoder_observer(made->encoder));
    stream_subscribe(&made->in, transcriber(&made->calls));
    stream_target(&made->in, (target_label){42, "Shop", "8.0.1", 0, NULL}, made->now);
    stream_flush(&made->in);
}

void rig_close(rig *made) {
    recording_encoder_drain(made->encoder);
    rig_add_body(made, RECORDING_END_BODY);
}

void rig_free(rig *made) {
    recording_encoder_free(made->encoder);
    series_table_free(made->table);
    buffer_free(&made->file);
    buffer_free(&made->calls);
    free(made->ends.items);
}

void rig_advance(rig *made, int64_t ns) {
    made->now.steady_ns += ns;
    made->now.unix_ms += ns / NS_PER_MS;
}

static void add_tick(rig *made, const double values[VITAL_COUNT], tick_kind kind) {
    stream_vitals(&made->in, values, made->now, true);
    for (vital_id id = 0; id < VITAL_COUNT; id++) {
        sample taken = sample_of_level(series_by_id(made->table, id), made->now, values[id]);
        if (!isnan(values[id]))
            stream_sample(&made->in, &taken);
    }
    stream_tick(&made->in, kind, made->now);
    stream_flush(&made->in);
}

void rig_tick(rig *made, double rss) {
    double values[VITAL_COUNT];
    vitals_clear(values);
    values[VITAL_RSS] = rss;
    rig_advance(made, NS_PER_S);
    add_tick(made, values, TICK_ALONE);
}

static double any_value(seeded *random) {
    static const double awkward[] = {0,      -0.0,    0.1,      0.5,          -3,     0x1p31,
                                     0x1p53, DBL_MAX, -DBL_MAX, DBL_TRUE_MIN, FLT_MAX};
    switch (seeded_below(random, 3)) {
    case 0:
        return awkward[seeded_below(random, ARRAY_LEN(awkward))];
    case 1:
        return (double)seeded_below(random, (size_t)1 << seeded_below(random, 40));
    default:
        return (double)seeded_below(random, 100000) / 7;
    }
}

static double value_or_nan(seeded *random) {
    return seeded_below(random, 3) ? any_value(random) : NAN;
}

static const char *any_text(seeded *random) {
    static const char *const texts[] = {"", "a=b,c", "caf\xc3\xa9\n", "\xff\xfe"};
    return texts[seeded_below(random, ARRAY_LEN(texts))];
}

static void add_samples(rig *made, seeded *random) {
    sample taken = {.time = made->now, .span_s = 1};
    for (size_t left = seeded_below(random, 12); left; left--) {
        series wanted = {.source = seeded_below(random, 2) ? SOURCE_METER : SOURCE_EVENT_COUNTER,
                         .kind = (series_kind)seeded_below(random, 2),
                         .provider = "Shop",
                         .name = "orders",
                         .tags = any_text(random)};
        taken.series = series_intern(made->table, &wanted);
        taken.value = any_value(random);
        taken.total = value_or_nan(random);
        taken.at_our_pace = seeded_below(random, 8);
        if (!seeded_below(random, 4))
            taken.span_s = 0.5 + (double)seeded_below(random, 1000) / 999;
        stream_sample(&made->in, &taken);
    }
}

void rig_add_second(rig *made, seeded *random) {
    rig_advance(made, NS_PER_S + (int64_t)seeded_below(random, 1000000));
    if (!seeded_below(random, 10))
        made->now.unix_ms -= 3600000;
    if (!seeded_below(random, 10))
        stream_target(&made->in,
                      (target_label){43, any_text(random), "", made->now.unix_ms - 5000, NULL},
                      made->now);
    stream_collection(&made->in,
                      &(gc_record){(uint32_t)seeded_next(random), (uint32_t)seeded_below(random, 3),
                                   7, seeded_below(random, 2), made->now.steady_ns - 12345, 678,
                                   value_or_nan(random), any_value(random), any_value(random)});
    add_samples(made, random);
    memory_map map = {{value_or_nan(random), 1, 2, any_value(random), 4},
                      seeded_below(random, 2),
                      {any_value(random), INFINITY, NAN, 100, 5e8, 65530},
                      {0, 0, 0}};
    if (map.found_gc_heap)
        map.malloc = (malloc_usage){3, 7e6, (double)seeded_below(random, 1 << 30)};
    stream_map(&made->in, &map, made->now);
    stream_requests(&made->in, &(request_load){any_value(random), 2, value_or_nan(random), 0.25},
                    made->now);
    double values[VITAL_COUNT];
    for (vital_id id = 0; id < VITAL_COUNT; id++)
        values[id] = value_or_nan(random);
    add_tick(made, values, (tick_kind)seeded_below(random, 3));
    stream_emit(&made->in, (stream_event){.kind = (event_kind)seeded_below(random, EVENT_OUTPUT),
                                          .time = made->now,
                                          .rule = "rss > 1MB",
                                          .unit = "B",
                                          .threshold = value_or_nan(random),
                                          .path = any_text(random),
                                          .bytes = any_value(random),
                                          .reason = any_text(random)});
}

recording_status play_bytes(span bytes, observer listener, error *err) {
    int fd = memfd_create("recording", MFD_CLOEXEC);
    cr_assert(file_write_all(fd, bytes.data, bytes.size) == bytes.size);
    recording_file *file = recording_file_open(file_fd_path(fd).text, err);
    stream out = {0};
    stream_subscribe(&out, listener);
    recording_status status = file ? RECORDING_PLAYED : RECORDING_ERROR;
    while (status == RECORDING_PLAYED)
        status = recording_file_next(file, &out, err);
    recording_file_close(file);
    file_close(&fd);
    return status;
}
