#include "counters/recording/decoder.h"

#include "base/label_sizes.h"
#include "base/memory.h"
#include "base/text.h"
#include "counters/recording/fields.h"

#include <limits.h>
#include <stdlib.h>

/* Holds the values of an ordinary record, so that playing one allocates nothing. */
#define ZONE_BYTES 65536

typedef struct {
    const series *series;
    double value, total;
} known_series;

struct recording_decoder {
    recording_header header;
    vital_set shown_vitals;
    msgpack_zone *zone;
    series_table *table;
    struct {
        known_series *items;
        size_t count, capacity;
    } known;
    recording_baseline last;
    bool has_target;
    int pid;
    char name[PROCESS_NAME_SIZE], runtime[RUNTIME_VERSION_SIZE];
    buffer texts[7];
    stream *out;
    bool wants_samples;
};

static bool play_label(recording_decoder *self, field_reader *in, bool is_new) {
    int pid = (int)fields_integer(in, 0, INT_MAX);
    const char *name = fields_text(in, &self->texts[0]);
    const char *runtime = fields_text(in, &self->texts[1]);
    int64_t started_ms = in->left ? fields_integer(in, 0, RECORDING_MAX_MS) : 0;
    if (in->failed || (!is_new && self->has_target && pid == self->pid))
        return !in->failed;
    self->has_target = true;
    self->pid = pid;
    text_copy(self->name, sizeof self->name, name);
    text_copy(self->runtime, sizeof self->runtime, runtime);
    stream_target(self->out, (target_label){pid, self->name, self->runtime, started_ms, NULL},
                  self->last.time);
    return true;
}

static bool play_target(recording_decoder *self, field_reader *in) {
    return play_label(self, in, true);
}

static bool play_restart(recording_decoder *self, field_reader *in) {
    return play_label(self, in, false);
}

static bool read_vitals(recording_decoder *self, field_reader *in, double values[VITAL_COUNT]) {
    size_t at = (size_t)fields_integer(in, 0, RECORDING_MAX_NAMES);
    field_reader list = fields_of(fields_next(in));
    if (in->failed || at + list.left > self->header.vital_count)
        return false;
    vitals_clear(values);
    for (; list.left; at++) {
        double value = fields_change(&list, &self->last.vitals[at]);
        list.failed |= isinf(value) != 0;
        if (self->header.vitals[at] != VITAL_NONE)
            values[self->header.vitals[at]] = value;
    }
    return !list.failed;
}

static bool play_vitals(recording_decoder *self, field_reader *in) {
    double values[VITAL_COUNT];
    if (!read_vitals(self, in, values))
        return false;
    stream_vitals(self->out, values, self->last.time, true);
    for (vital_id id = 0; id < VITAL_COUNT && self->wants_samples; id++) {
        if (!(self->shown_vitals & VITAL_BIT(id)) || isnan(values[id]))
            continue;
        sample taken = sample_of_level(series_by_id(self->table, id), self->last.time, values[id]);
        stream_sample(self->out, &taken);
    }
    return true;
}

static bool play_poll(recording_decoder *self, field_reader *in) {
    double values[VITAL_COUNT];
    if (!read_vitals(self, in, values))
        return false;
    stream_vitals(self->out, values, self->last.time, false);
    return true;
}

static bool play_tick(recording_decoder *self, field_reader *in) {
    int64_t kind = fields_integer(in, 0, INT_MAX);
    if (!in->failed && kind <= TICK_OF_RUNTIME)
        stream_tick(self->out, (tick_kind)kind, self->last.time);
    return !in->failed;
}

static bool play_series(recording_decoder *self, field_reader *in) {
    series wanted = {0};
    wanted.source = (series_source)fields_integer(in, SOURCE_EVENT_COUNTER, SOURCE_METER);
    wanted.kind = (series_kind)fields_integer(in, SERIES_LEVEL, SERIES_INCREASE);
    const char **texts[] = {&wanted.provider,       &wanted.name, &wanted.display_name,
                            &wanted.unit,           &wanted.tags, &wanted.meter_tags,
                            &wanted.instrument_tags};
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        *texts[i] = fields_text(in, &self->texts[i]);
    const series *measured = in->failed || self->known.count == SERIES_MAX_COUNT
                                 ? NULL
                                 : series_intern(self->table, &wanted);
    if (measured)
        *(known_series *)ARRAY_PUSH(&self->known) = (known_series){measured, 0, NAN};
    return measured != NULL;
}

static bool read_sample(field_reader *list, known_series *known, sample *taken) {
    if (list->at->type == MSGPACK_OBJECT_ARRAY) {
        field_reader pair = fields_of(fields_next(list));
        taken->value = fields_change(&pair, &known->value);
        known->total = fields_number(&pair);
        list->failed |= pair.failed;
    } else {
        taken->value = fields_change(list, &known->value);
        known->total += taken->value;
    }
    taken->series = known->series;
    taken->total = known->total;
    return !list->failed && isfinite(taken->value) && !isinf(taken->total) &&
           (taken->span_s > 0 || known->series->kind == SERIES_LEVEL);
}

static bool play_samples(recording_decoder *self, field_reader *in) {
    sample taken = {.time = self->last.time};
    taken.span_s = fields_change(in, &self->last.span_s);
    taken.at_our_pace = fields_flag(in);
    size_t at = (size_t)fields_integer(in, 0, SERIES_MAX_COUNT);
    field_reader list = fields_of(fields_next(in));
    if (in->failed || !isfinite(taken.span_s) || taken.span_s < 0)
        return false;
    while (list.left && !list.failed) {
        if (list.at->type == MSGPACK_OBJECT_ARRAY && list.at->via.array.size == 1) {
            field_reader jump = fields_of(fields_next(&list));
            at = (size_t)fields_integer(&jump, 0, SERIES_MAX_COUNT);
            list.failed |= jump.failed;
        } else if (at >= self->known.count ||
                   !read_sample(&list, &self->known.items[at++], &taken)) {
            return false;
        } else if (self->wants_samples) {
            stream_sample(self->out, &taken);
        }
    }
    return !list.failed;
}

/* NaN where it is unknown. */
static double read_size(field_reader *in, double *last) {
    double size = fields_change(in, last);
    in->failed |= isinf(size) != 0;
    return size;
}

static bool play_collection(recording_decoder *self, field_reader *in) {
    recording_baseline *last = &self->last;
    gc_record gc = {.end_ns = last->time.steady_ns};
    double number = fields_change(in, &last->gc_number);
    gc.generation = (uint32_t)fields_integer(in, 0, 2);
    gc.reason = (uint32_t)fields_integer(in, 0, UINT32_MAX);
    gc.background = fields_flag(in);
    gc.pause_ns = fields_integer(in, 0, RECORDING_MAX_NS);
    gc.before = read_size(in, &last->gc_before);
    gc.after = read_size(in, &last->gc_after);
    gc.promoted = read_size(in, &last->gc_promoted);
    if (in->failed || !(number >= 0 && number <= UINT32_MAX))
        return false;
    gc.number = (uint32_t)number;
    stream_collection(self->out, &gc);
    return true;
}

static bool play_map(recording_decoder *self, field_reader *in) {
    memory_map map = {0};
    field_reader parts = fields_of(fields_next(in));
    if (parts.left > self->header.map_part_count)
        return false;
    for (map_part part = 0; part < MAP_PART_COUNT; part++)
        map.bytes[part] = NAN;
    for (size_t at = 0; parts.left; at++) {
        double bytes = read_size(&parts, &self->last.map_parts[at]);
        if (self->header.map_parts[at] != MAP_PART_COUNT)
            map.bytes[self->header.map_parts[at]] = bytes;
    }
    map.found_gc_heap = fields_flag(in);
    map.limits.physical_memory = fields_change(in, &self->last.limits[0]);
    map.limits.address_space = fields_change(in, &self->last.limits[1]);
    map.limits.fds = fields_change(in, &self->last.limits[2]);
    map.limits.threads = fields_change(in, &self->last.limits[3]);
    map.limits.gc_heap = in->left ? fields_change(in, &self->last.limits[4]) : 0;
    if (in->left >= sizeof self->last.malloc / sizeof(double)) {
        malloc_usage usage;
        usage.arenas = read_size(in, &self->last.malloc[0]);
        usage.in_use = read_size(in, &self->last.malloc[1]);
        usage.kept = read_size(in, &self->last.malloc[2]);
        if (usage.arenas >= 1 && usage.in_use >= 0 && usage.kept >= 0)
            map.malloc = usage;
    }
    map.limits.mappings = in->left ? fields_change(in, &self->last.limits[5]) : 0;
    if (in->failed || parts.failed)
        return false;
    stream_map(self->out, &map, self->last.time);
    return true;
}

static bool play_requests(recording_decoder *self, field_reader *in) {
    request_load load;
    double *numbers[] = {&load.per_second, &load.active, &load.median_s, &load.p95_s};
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++) {
        *numbers[i] = fields_number(in);
        in->failed |= isinf(*numbers[i]) != 0;
    }
    if (!in->failed)
        stream_requests(self->out, &load, self->last.time);
    return !in->failed;
}

static bool has_what_it_needs(const stream_event *event, bool has_target) {
    switch (event->kind) {
    case EVENT_ATTACHED:
    case EVENT_EXITED:
        return has_target;
    case EVENT_ARMED:
    case EVENT_FIRED:
        return event->rule && event->unit;
    case EVENT_CAPTURED:
        return event->rule && event->path;
    case EVENT_SKIPPED:
    case EVENT_FAILED:
        return event->rule && event->reason;
    default:
        return event->reason != NULL;
    }
}

static bool read_growth(field_reader in, buffer names[GROWTH_MAX_TYPES], heap_growth *growth) {
    for (; in.left && !in.failed && growth->count < GROWTH_MAX_TYPES; growth->count++) {
        growth->types[growth->count].name = fields_text(&in, &names[growth->count]);
        growth->types[growth->count].count_delta = fields_integer(&in, -INT64_MAX, INT64_MAX);
        growth->types[growth->count].bytes_delta = fields_integer(&in, -INT64_MAX, INT64_MAX);
    }
    return !in.failed;
}

/* A cause that a later release adds is an unknown one. */
static bool read_ending(field_reader in, process_ending *ending) {
    int64_t cause = fields_integer(&in, 0, INT_MAX);
    int code = (int)fields_integer(&in, 0, UINT8_MAX);
    int signal = (int)fields_integer(&in, 0, UINT8_MAX);
    if (cause < ENDING_CAUSE_COUNT)
        *ending = (process_ending){(ending_cause)cause, code, signal};
    return !in.failed;
}

static bool read_exception(field_reader in, thrown_exception *thrown) {
    buffer text = {0};
    text_copy(thrown->type, sizeof thrown->type, fields_text(&in, &text));
    text_copy(thrown->message, sizeof thrown->message, fields_text(&in, &text));
    text_copy(thrown->method, sizeof thrown->method, fields_text(&in, &text));
    buffer_free(&text);
    return !in.failed;
}

static bool read_details(field_reader in, stream_event *event, thrown_exception *thrown) {
    if (event->kind == EVENT_ARMED || event->kind == EVENT_FIRED) {
        event->exception = thrown;
        return read_exception(in, thrown);
    }
    return event->kind != EVENT_EXITED || read_ending(in, &event->ending);
}

static bool play_event(recording_decoder *self, field_reader *in) {
    int64_t kind = fields_integer(in, 0, INT_MAX);
    if (kind > EVENT_WARNING)
        return true;
    stream_event event = {.kind = (event_kind)kind, .time = self->last.time};
    const char **texts[] = {&event.rule, &event.unit, &event.path, &event.reason, &event.remedy};
    double *numbers[] = {&event.threshold, &event.value, &event.bytes, &event.pause_ms};
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        *texts[i] = fields_optional_text(in, &self->texts[i]);
    for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
        *numbers[i] = fields_number(in);
    if (in->left)
        event.capture = (capture_kind)fields_integer(in, 0, INT_MAX);
    heap_growth growth = {0};
    buffer names[GROWTH_MAX_TYPES] = {0};
    if (in->left) {
        event.growth = event.kind == EVENT_CAPTURED ? &growth : NULL;
        bool is_whole = read_growth(fields_of(fields_next(in)), names, &growth);
        in->failed |= !is_whole;
    }
    thrown_exception thrown;
    bool has_sound_details = !in->left || read_details(fields_of(fields_next(in)), &event, &thrown);
    bool is_sound = !in->failed && has_sound_details && has_what_it_needs(&event, self->has_target);
    if (is_sound)
        stream_emit(self->out, event);
    for (size_t i = 0; i < GROWTH_MAX_TYPES; i++)
        buffer_free(&names[i]);
    return is_sound;
}

static const struct {
    bool (*play)(recording_decoder *self, field_reader *in);
    bool needs_target;
    const char *fault;
} players[ENTRY_KIND_COUNT] = {
    [ENTRY_TARGET] = {play_target, false, "a target is malformed"},
    [ENTRY_RESTART] = {play_restart, false, "a restart is malformed"},
    [ENTRY_VITALS] = {play_vitals, true, "vitals are malformed"},
    [ENTRY_POLL] = {play_poll, true, "vitals are malformed"},
    [ENTRY_TICK] = {play_tick, true, "a tick is malformed"},
    [ENTRY_SERIES] = {play_series, true,
                      "a series is malformed, or past the limit of 100,000 series, 16 KiB of "
                      "text in one or 32 MiB in all"},
    [ENTRY_SAMPLES] = {play_samples, true, "samples are malformed"},
    [ENTRY_COLLECTION] = {play_collection, true, "a collection is malformed"},
    [ENTRY_MAP] = {play_map, true, "a memory map is malformed"},
    [ENTRY_EVENT] = {play_event, false, "an event is malformed"},
    [ENTRY_REQUESTS] = {play_requests, true, "requests are malformed"},
};

static const char *play_entry(recording_decoder *self, field_reader in, int64_t *kind) {
    *kind = fields_integer(&in, 0, INT64_MAX);
    if (*kind == ENTRY_RESTART) {
        self->last = (recording_baseline){0};
        self->known.count = 0;
    }
    moment *time = &self->last.time;
    time->steady_ns += fields_integer(&in, -time->steady_ns, RECORDING_MAX_NS - time->steady_ns);
    time->unix_ms += fields_integer(&in, -time->unix_ms, RECORDING_MAX_MS - time->unix_ms);
    if (in.failed)
        return "an entry has no kind, or no possible time";
    if (*kind >= ENTRY_KIND_COUNT || *kind == ENTRY_END)
        return NULL;
    if (players[*kind].needs_target && !self->has_target)
        return "it has data before any target";
    return players[*kind].play(self, &in) ? NULL : players[*kind].fault;
}

const char *recording_decoder_play(recording_decoder *decoder, span body, stream *out) {
    msgpack_object unpacked;
    if (!envelope_unpack(body, decoder->zone, &unpacked) || unpacked.type != MSGPACK_OBJECT_ARRAY)
        return "a record is not a list of entries";
    decoder->out = out;
    decoder->wants_samples = false;
    for (size_t i = 0; i < out->count; i++)
        decoder->wants_samples |= out->observers[i].on_sample != NULL;
    int64_t kind = ENTRY_KIND_COUNT;
    for (field_reader entries = fields_of(&unpacked); entries.left;) {
        const char *fault = play_entry(decoder, fields_of(fields_next(&entries)), &kind);
        if (fault)
            return fault;
    }
    /* An event has flushed already. */
    if (kind != ENTRY_EVENT && kind != ENTRY_END)
        stream_flush(out);
    return NULL;
}

recording_decoder *recording_decoder_new(const recording_header *header) {
    recording_decoder *self = must_alloc(sizeof *self);
    self->header = *header;
    self->shown_vitals = header->facts.shown_vitals;
    self->table = series_table_new();
    self->zone = msgpack_zone_new(ZONE_BYTES);
    if (!self->zone)
        abort();
    return self;
}

void recording_decoder_free(recording_decoder *decoder) {
    if (!decoder)
        return;
    for (size_t i = 0; i < ARRAY_LEN(decoder->texts); i++)
        buffer_free(&decoder->texts[i]);
    msgpack_zone_free(decoder->zone);
    series_table_free(decoder->table);
    free(decoder->known.items);
    free(decoder);
}

void recording_decoder_show_vitals(recording_decoder *decoder, vital_set shown) {
    decoder->shown_vitals = shown;
}
