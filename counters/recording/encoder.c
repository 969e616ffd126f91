#include "counters/recording/encoder.h"

#include "base/label_sizes.h"
#include "base/memory.h"
#include "base/text.h"
#include "counters/recording/fields.h"
#include "counters/recording/thinning.h"

#include <stdlib.h>

/* Leaves room under RECORDING_MAX_BODY for the most that one more call can add. */
#define FULL_BODY 16384

typedef struct {
    uint32_t number; /* in the recording, plus 1; 0 until it has one */
    double value, total;
} known_series;

/* Samples of one millisecond and one span, which share an entry. */
typedef struct {
    sample first;
    uint32_t first_number, next_number;
    uint32_t count; /* of `values` */
    buffer values;
} sample_run;

struct recording_encoder {
    record_callback on_record;
    void *context;
    buffer entries, body;
    msgpack_packer packer; /* into `entries` */
    size_t entry_count;
    bool stands_alone, restart_due;
    bool is_due; /* collections and polls alone wait for the next record */
    recording_baseline last;
    moment now;
    int pid;
    int64_t started_ms;
    char name[PROCESS_NAME_SIZE], runtime[RUNTIME_VERSION_SIZE];
    bool has_target;
    known_series *known; /* by series id */
    size_t known_capacity;
    uint32_t series_count;
    sample_run run;
    thinning thin;
    double unwritten_poll[VITAL_COUNT];
    moment unwritten_poll_time; /* 0 if there is none */
};

static int64_t clamp(int64_t value, int64_t most) {
    return value < 0 ? 0 : value > most ? most : value;
}

static msgpack_packer *open_entry(recording_encoder *self, entry_kind kind, moment time,
                                  size_t fields) {
    time = (moment){clamp(time.steady_ns, RECORDING_MAX_NS), clamp(time.unix_ms, RECORDING_MAX_MS)};
    msgpack_pack_array(&self->packer, 3 + fields);
    msgpack_pack_unsigned_int(&self->packer, kind);
    msgpack_pack_int64(&self->packer, time.steady_ns - self->last.time.steady_ns);
    msgpack_pack_int64(&self->packer, time.unix_ms - self->last.time.unix_ms);
    self->last.time = time;
    self->entry_count++;
    self->is_due |= kind != ENTRY_COLLECTION && kind != ENTRY_POLL;
    return &self->packer;
}

static void pack_flag(msgpack_packer *out, bool flag) {
    (flag ? msgpack_pack_true : msgpack_pack_false)(out);
}

static void end_run(recording_encoder *self) {
    sample_run *run = &self->run;
    if (!run->count)
        return;
    msgpack_packer *out = open_entry(self, ENTRY_SAMPLES, run->first.time, 4);
    pack_change(out, run->first.span_s, &self->last.span_s);
    pack_flag(out, run->first.at_our_pace);
    msgpack_pack_uint32(out, run->first_number);
    msgpack_pack_array(out, run->count);
    buffer_add(&self->entries, run->values.data, run->values.size);
    buffer_truncate(&run->values, 0);
    run->count = 0;
}

static msgpack_packer *add_entry(recording_encoder *self, entry_kind kind, moment time,
                                 size_t fields) {
    end_run(self);
    return open_entry(self, kind, time, fields);
}

static void end_record(recording_encoder *self) {
    end_run(self);
    if (!self->entry_count)
        return;
    msgpack_packer packer = packer_into(&self->body);
    buffer_truncate(&self->body, 0);
    msgpack_pack_array(&packer, self->entry_count);
    buffer_add(&self->body, self->entries.data, self->entries.size);
    recording_record record = {buffer_span(&self->body), self->stands_alone, self->now.steady_ns};
    buffer_truncate(&self->entries, 0);
    self->entry_count = 0;
    self->is_due = self->stands_alone = false;
    self->on_record(self->context, &record);
}

static void add_target(recording_encoder *self, entry_kind kind) {
    msgpack_packer *out = add_entry(self, kind, self->now, 4);
    msgpack_pack_int(out, self->pid);
    pack_text(out, self->name);
    pack_text(out, self->runtime);
    msgpack_pack_int64(out, clamp(self->started_ms, RECORDING_MAX_MS));
}

/* Starts each call: the only place where a record is split or the baseline is forgotten. */
static void begin(recording_encoder *self, moment time) {
    if (self->entries.size + self->run.values.size > FULL_BODY)
        end_record(self);
    self->now = time;
    if (!self->restart_due || !self->has_target || self->entry_count || self->run.count)
        return;
    self->last = (recording_baseline){0};
    if (self->known)
        memory_zero(self->known, self->known_capacity * sizeof *self->known);
    self->series_count = 0;
    self->restart_due = false;
    self->stands_alone = true;
    add_target(self, ENTRY_RESTART);
}

static void add_collection(recording_encoder *self, const gc_record *gc) {
    recording_baseline *last = &self->last;
    end_run(self);
    msgpack_packer *out =
        open_entry(self, ENTRY_COLLECTION, (moment){gc->end_ns, last->time.unix_ms}, 8);
    pack_change(out, gc->number, &last->gc_number);
    msgpack_pack_int64(out, clamp(gc->generation, 2));
    msgpack_pack_uint32(out, gc->reason);
    pack_flag(out, gc->background);
    msgpack_pack_int64(out, clamp(gc->pause_ns, RECORDING_MAX_NS));
    pack_change(out, gc->before, &last->gc_before);
    pack_change(out, gc->after, &last->gc_after);
    pack_change(out, gc->promoted, &last->gc_promoted);
}

static void release_collections(recording_encoder *self, bool is_last_chance) {
    size_t count = thinning_release(&self->thin, is_last_chance);
    for (size_t i = 0; i < count; i++)
        add_collection(self, &self->thin.held[i]);
}

static void add_vitals(recording_encoder *self, entry_kind kind, const double values[VITAL_COUNT],
                       moment time) {
    size_t first = 0;
    size_t end = VITAL_COUNT;
    while (end > 0 && !isfinite(values[end - 1]))
        end--;
    while (first < end && !isfinite(values[first]))
        first++;
    msgpack_packer *out = add_entry(self, kind, time, 2);
    msgpack_pack_uint64(out, first);
    msgpack_pack_array(out, end - first);
    for (size_t id = first; id < end; id++)
        pack_change(out, isfinite(values[id]) ? values[id] : NAN, &self->last.vitals[id]);
    self->unwritten_poll_time = (moment){0};
}

static void on_target(void *context, const target_label *target, moment time) {
    recording_encoder *self = context;
    begin(self, time);
    release_collections(self, true);
    self->unwritten_poll_time = (moment){0};
    self->has_target = true;
    self->pid = target->pid;
    self->started_ms = target->started_ms;
    text_copy(self->name, sizeof self->name, target->name);
    text_copy(self->runtime, sizeof self->runtime, target->runtime);
    add_target(self, ENTRY_TARGET);
}

static void on_vitals(void *context, const double values[VITAL_COUNT], moment time, bool is_tick) {
    recording_encoder *self = context;
    begin(self, time);
    if (is_tick || thinning_passes_poll(&self->thin, values, self->last.vitals)) {
        add_vitals(self, is_tick ? ENTRY_VITALS : ENTRY_POLL, values, time);
        return;
    }
    memcpy(self->unwritten_poll, values, sizeof self->unwritten_poll);
    self->unwritten_poll_time = time;
}

static known_series *introduce(recording_encoder *self, const series *measured) {
    self->known = array_reserve(self->known, &self->known_capacity, (size_t)measured->id + 1,
                                sizeof *self->known);
    known_series *known = &self->known[measured->id];
    if (known->number)
        return known;
    *known = (known_series){.number = ++self->series_count, .total = NAN};
    const char *texts[] = {measured->provider,       measured->name, measured->display_name,
                           measured->unit,           measured->tags, measured->meter_tags,
                           measured->instrument_tags};
    /* Ahead of the run under way, which need not end for it. */
    msgpack_packer *out = open_entry(self, ENTRY_SERIES, self->last.time, 2 + ARRAY_LEN(texts));
    msgpack_pack_unsigned_int(out, measured->source);
    msgpack_pack_unsigned_int(out, measured->kind);
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        pack_text(out, texts[i]);
    return known;
}

/* Makes the run ready for a value of the series with this number. */
static msgpack_packer join_run(recording_encoder *self, const sample *taken, uint32_t number) {
    sample_run *run = &self->run;
    msgpack_packer out = packer_into(&run->values);
    if (taken->time.unix_ms != run->first.time.unix_ms || taken->span_s != run->first.span_s ||
        taken->at_our_pace != run->first.at_our_pace)
        end_run(self);
    if (!run->count) {
        run->first = *taken;
        run->first_number = number;
    } else if (number != run->next_number) {
        msgpack_pack_array(&out, 1);
        msgpack_pack_uint32(&out, number);
        run->count++;
    }
    run->count++;
    run->next_number = number + 1;
    return out;
}

static void on_sample(void *context, const sample *taken) {
    recording_encoder *self = context;
    if (taken->series->source == SOURCE_VITAL)
        return;
    begin(self, taken->time);
    known_series *known = introduce(self, taken->series);
    msgpack_packer out = join_run(self, taken, known->number - 1);
    bool total_follows = is_same_number(known->total + taken->value, taken->total);
    if (!total_follows)
        msgpack_pack_array(&out, 2);
    pack_change(&out, taken->value, &known->value);
    if (!total_follows)
        pack_number(&out, taken->total);
    known->total = taken->total;
    self->is_due = true;
}

static void on_collection(void *context, const gc_record *collection) {
    recording_encoder *self = context;
    begin(self, self->now);
    if (thinning_passes_collection(&self->thin, collection))
        add_collection(self, collection);
}

static void on_map(void *context, const memory_map *map, moment time) {
    recording_encoder *self = context;
    begin(self, time);
    msgpack_packer *out = add_entry(self, ENTRY_MAP, time, 11);
    msgpack_pack_array(out, MAP_PART_COUNT);
    for (map_part part = 0; part < MAP_PART_COUNT; part++)
        pack_change(out, map->bytes[part], &self->last.map_parts[part]);
    pack_flag(out, map->found_gc_heap);
    pack_change(out, map->limits.physical_memory, &self->last.limits[0]);
    pack_change(out, map->limits.address_space, &self->last.limits[1]);
    pack_change(out, map->limits.fds, &self->last.limits[2]);
    pack_change(out, map->limits.threads, &self->last.limits[3]);
    pack_change(out, map->limits.gc_heap, &self->last.limits[4]);
    pack_change(out, map->malloc.arenas, &self->last.malloc[0]);
    pack_change(out, map->malloc.in_use, &self->last.malloc[1]);
    pack_change(out, map->malloc.kept, &self->last.malloc[2]);
    pack_change(out, map->limits.mappings, &self->last.limits[5]);
}

static void on_requests(void *context, const request_load *load, moment time) {
    recording_encoder *self = context;
    begin(self, time);
    double numbers[] = {load->per_second, load->active, load->median_s, load->p95_s};
    msgpack_packer *out = add_entry(self, ENTRY_REQUESTS, time, ARRAY_LEN(numbers));
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
        pack_number(out, isfinite(numbers[i]) ? numbers[i] : NAN);
}

static void on_tick(void *context, tick_kind kind, moment time) {
    recording_encoder *self = context;
    begin(self, time);
    msgpack_pack_unsigned_int(add_entry(self, ENTRY_TICK, time, 1), kind);
    if (kind == TICK_OF_RUNTIME)
        return;
    thinning_refill(&self->thin, time.steady_ns);
    release_collections(self, false);
}

static void pack_growth(msgpack_packer *out, const heap_growth *growth) {
    msgpack_pack_array(out, growth->count * 3);
    for (size_t i = 0; i < growth->count; i++) {
        pack_text_start(out, growth->types[i].name, RECORDING_MAX_TYPE_NAME);
        msgpack_pack_int64(out, growth->types[i].count_delta);
        msgpack_pack_int64(out, growth->types[i].bytes_delta);
    }
}

static void pack_ending(msgpack_packer *out, process_ending ending) {
    msgpack_pack_array(out, 3);
    msgpack_pack_unsigned_int(out, ending.cause);
    msgpack_pack_int(out, ending.code);
    msgpack_pack_int(out, ending.signal);
}

static void pack_exception(msgpack_packer *out, const thrown_exception *thrown) {
    msgpack_pack_array(out, 3);
    pack_text(out, thrown->type);
    pack_text(out, thrown->message);
    pack_text(out, thrown->method);
}

static void on_event(void *context, const stream_event *event) {
    recording_encoder *self = context;
    if (event->kind == EVENT_OUTPUT)
        return;
    begin(self, event->time);
    if (event->kind == EVENT_FIRED && self->unwritten_poll_time.steady_ns)
        add_vitals(self, ENTRY_POLL, self->unwritten_poll, self->unwritten_poll_time);
    if (event->kind == EVENT_FIRED || event->kind == EVENT_EXITED)
        release_collections(self, true);
    const char *texts[] = {event->rule, event->unit, event->path, event->reason, event->remedy};
    double numbers[] = {event->threshold, event->value, event->bytes, event->pause_ms};
    bool has_details = event->exception || event->ending.cause != ENDING_UNKNOWN;
    size_t more = has_details ? 3 : event->growth ? 2 : event->capture != CAPTURE_OF_DUMP;
    msgpack_packer *out =
        add_entry(self, ENTRY_EVENT, event->time, 1 + ARRAY_LEN(texts) + ARRAY_LEN(numbers) + more);
    msgpack_pack_unsigned_int(out, event->kind);
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        pack_text_start(out, texts[i], RECORDING_MAX_EVENT_TEXT);
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
        pack_number(out, numbers[i]);
    if (more)
        msgpack_pack_unsigned_int(out, event->capture);
    /* Readers that know of no details need a list in the place of the growth. */
    if (more > 1)
        pack_growth(out, event->growth ? event->growth : &(heap_growth){0});
    if (event->exception)
        pack_exception(out, event->exception);
    else if (has_details)
        pack_ending(out, event->ending);
}

static void on_flush(void *context) {
    recording_encoder *self = context;
    if (self->is_due)
        end_record(self);
}

recording_encoder *recording_encoder_new(record_callback on_record, void *context) {
    recording_encoder *self = must_alloc(sizeof *self);
    self->on_record = on_record;
    self->context = context;
    self->packer = packer_into(&self->entries);
    self->stands_alone = true;
    return self;
}

void recording_encoder_free(recording_encoder *encoder) {
    buffer_free(&encoder->entries);
    buffer_free(&encoder->body);
    buffer_free(&encoder->run.values);
    free(encoder->known);
    free(encoder);
}

observer recording_encoder_observer(recording_encoder *encoder) {
    return (observer){encoder,     on_target, on_sample, on_vitals, on_collection, on_map,
                      on_requests, on_tick,   on_event,  on_flush,  NULL};
}

void recording_encoder_restart(recording_encoder *encoder) {
    encoder->restart_due = true;
}

void recording_encoder_drain(recording_encoder *encoder) {
    release_collections(encoder, true);
    end_record(encoder);
}
