/* A profile as pprof reads it: the message Profile of profile.proto, gzipped. Writing takes only
 * varints and lengths, so no protobuf library is used. */
#include "output/profile_report.h"

#include "analysis/interned.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>

#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define MEMORY_LEVEL 8
#define MOST_VALUE 9e18

/* The numbers of the fields, by message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,

    VALUE_TYPE = 1,
    VALUE_UNIT = 2,

    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUE = 2,
    SAMPLE_LABEL = 3,

    LABEL_KEY = 1,
    LABEL_TEXT = 2,

    MAPPING_ID = 1,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,

    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,

    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,

    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
};

typedef struct {
    const profile_report *content;
    buffer *out;
    z_stream zip;
    buffer whole;        /* what is not compressed yet */
    buffer field, inner; /* a message in the Profile, and one in that */
    buffer text;
    interned strings, mappings;
} pprof;

static void add_number(buffer *message, unsigned field, uint64_t value) {
    buffer_add_varint(message, (uint64_t)field << 3);
    buffer_add_varint(message, value);
}

/* Empties `part`. */
static void move_into(buffer *message, unsigned field, buffer *part) {
    buffer_add_varint(message, (uint64_t)field << 3 | 2);
    buffer_add_varint(message, part->size);
    buffer_add(message, buffer_text(part), part->size);
    buffer_truncate(part, 0);
}

static void compress_whole(pprof *self, int flush) {
    uint8_t piece[1 << 14];
    self->zip.next_in = buffer_span(&self->whole).data;
    self->zip.avail_in = (uInt)self->whole.size;
    do {
        self->zip.next_out = piece;
        self->zip.avail_out = sizeof piece;
        deflate(&self->zip, flush);
        buffer_add(self->out, piece, sizeof piece - self->zip.avail_out);
    } while (!self->zip.avail_out);
    buffer_truncate(&self->whole, 0);
    if (self->content->drain && self->out->size >= PROFILE_PIECE_BYTES)
        self->content->drain(self->content->context, self->out);
}

static void end_field(pprof *self, unsigned field) {
    move_into(&self->whole, field, &self->field);
    if (self->whole.size >= PROFILE_PIECE_BYTES)
        compress_whole(self, Z_NO_FLUSH);
}

/* Its place in the table of strings. pprof prints these as they are, so they are made printable. */
static uint32_t string_of(pprof *self, const char *text) {
    size_t known = self->strings.count;
    buffer_truncate(&self->text, 0);
    text_add_printable(&self->text, text);
    uint32_t place = interned_add(&self->strings, span_of_text(buffer_text(&self->text)));
    if (place == known)
        move_into(&self->whole, PROFILE_STRING, &self->text);
    return place;
}

static uint64_t whole_number(double value) {
    return (uint64_t)fmin(round(value), MOST_VALUE);
}

static void add_value_type(pprof *self, unsigned field, const char *type, const char *unit) {
    add_number(&self->field, VALUE_TYPE, string_of(self, type));
    add_number(&self->field, VALUE_UNIT, string_of(self, unit));
    end_field(self, field);
}

static void add_value_types(pprof *self, const profile *found) {
    if (profile_is_of_time(found->kind)) {
        add_value_type(self, PROFILE_SAMPLE_TYPE, "samples", "count");
        add_value_type(self, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
        add_value_type(self, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
        add_number(&self->whole, PROFILE_PERIOD, whole_number(found->sample_s * NS_PER_S));
    } else if (profile_is_of_bytes(found->kind)) {
        add_value_type(self, PROFILE_SAMPLE_TYPE,
                       found->kind == PROFILE_ALLOC ? "alloc_space" : "inuse_space", "bytes");
    } else {
        add_value_type(self, PROFILE_SAMPLE_TYPE, profile_unit(found->kind), "count");
    }
}

/* A mapping that has its functions keeps pprof from looking for the file. */
static uint32_t mapping_of(pprof *self, const char *module) {
    size_t known = self->mappings.count;
    uint32_t id = 1 + interned_add(&self->mappings, span_of_text(module));
    if (id > known) {
        add_number(&self->field, MAPPING_ID, id);
        add_number(&self->field, MAPPING_FILE, string_of(self, module));
        add_number(&self->field, MAPPING_HAS_FUNCTIONS, true);
        end_field(self, PROFILE_MAPPING);
    }
    return id;
}

static void add_frame(pprof *self, const profile_frame *frame, uint64_t id) {
    uint32_t mapping = mapping_of(self, frame->module ? frame->module : self->content->subject);
    add_number(&self->field, FUNCTION_ID, id);
    add_number(&self->field, FUNCTION_NAME, string_of(self, frame->name));
    if (frame->file)
        add_number(&self->field, FUNCTION_FILE, string_of(self, frame->file));
    end_field(self, PROFILE_FUNCTION);
    add_number(&self->field, LOCATION_ID, id);
    add_number(&self->field, LOCATION_MAPPING, mapping);
    add_number(&self->inner, LINE_FUNCTION, id);
    add_number(&self->inner, LINE_NUMBER, frame->line);
    move_into(&self->field, LOCATION_LINE, &self->inner);
    end_field(self, PROFILE_LOCATION);
}

/* A type or an exception is the sample's label, so that its weight stays with a method. */
static void add_sample(pprof *self, const profile *found, const call_node *node) {
    const profile_frame *last = &found->frames[node->frame];
    add_number(&self->field, SAMPLE_VALUE, whole_number(node->self));
    if (profile_is_of_time(found->kind))
        add_number(&self->field, SAMPLE_VALUE,
                   whole_number(node->self * found->sample_s * NS_PER_S));
    if (last->is_label) {
        add_number(&self->inner, LABEL_KEY, string_of(self, profile_label_words[found->kind].key));
        add_number(&self->inner, LABEL_TEXT, string_of(self, last->name));
        move_into(&self->field, SAMPLE_LABEL, &self->inner);
        node = &found->nodes[node->parent];
    }
    for (; node->depth; node = &found->nodes[node->parent])
        buffer_add_varint(&self->inner, (uint64_t)node->frame + 1);
    move_into(&self->field, SAMPLE_LOCATIONS, &self->inner);
    end_field(self, PROFILE_SAMPLE);
}

static void add_comments(pprof *self, const char *lines) {
    while (lines && *lines) {
        size_t length = strcspn(lines, "\n");
        char *line = must_strndup(lines, length);
        add_number(&self->whole, PROFILE_COMMENT, string_of(self, line));
        free(line);
        lines += length + (lines[length] != '\0');
    }
}

static void *allocate_for_zlib(void *context, uInt count, uInt size) {
    (void)context;
    return must_realloc(NULL, count, size);
}

void profile_add_pprof(buffer *out, const profile_report *content) {
    const profile *found = content->found;
    pprof self = {.content = content, .out = out, .zip.zalloc = allocate_for_zlib};
    /* With these settings and that allocator, it cannot fail. */
    deflateInit2(&self.zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                 Z_DEFAULT_STRATEGY);
    string_of(&self, ""); /* which must come first */
    add_value_types(&self, found);
    add_number(&self.whole, PROFILE_DURATION, whole_number(found->seconds * NS_PER_S));
    add_comments(&self, found->remarks);
    for (size_t i = 0; i < found->frame_count; i++)
        if (!found->frames[i].is_label)
            add_frame(&self, &found->frames[i], i + 1);
    for (size_t i = 1; i < found->node_count; i++)
        if (found->nodes[i].self > 0)
            add_sample(&self, found, &found->nodes[i]);
    compress_whole(&self, Z_FINISH);
    deflateEnd(&self.zip);
    interned_free(&self.strings);
    interned_free(&self.mappings);
    buffer *const buffers[] = {&self.whole, &self.field, &self.inner, &self.text};
    for (size_t i = 0; i < ARRAY_LEN(buffers); i++)
        buffer_free(buffers[i]);
}
