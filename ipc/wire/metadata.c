#include "ipc/wire/metadata.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/utf16.h"

#include <math.h>
#include <stdlib.h>

static bool parse_fields(cursor *in, event_metadata *metadata) {
    uint32_t remaining[METADATA_MAX_DEPTH];
    size_t depth = 0;
    remaining[0] = cursor_u32(in);
    while (!in->failed) {
        if (remaining[depth] == 0) {
            if (depth-- == 0)
                return true;
            cursor_utf16z(in); /* a struct's name follows its members */
            continue;
        }
        remaining[depth]--;
        uint32_t type = cursor_u32(in);
        if (type == FIELD_STRUCT) {
            if (++depth == METADATA_MAX_DEPTH)
                return false;
            remaining[depth] = cursor_u32(in);
        } else {
            if (metadata->fields.count == METADATA_MAX_FIELDS)
                return false;
            event_field *field = ARRAY_PUSH(&metadata->fields);
            *field = (event_field){.name = utf16_to_text(cursor_utf16z(in)), .type = type};
        }
    }
    return false;
}

static void drop_fields(event_metadata *metadata) {
    for (size_t i = 0; i < metadata->fields.count; i++)
        free(metadata->fields.items[i].name);
    metadata->fields.count = 0;
}

event_metadata *event_metadata_parse(span record) {
    if (record.size > METADATA_MAX_BYTES)
        return NULL;
    cursor in = cursor_over(record);
    event_metadata *metadata = must_alloc(sizeof *metadata);
    metadata->id = cursor_u32(&in);
    metadata->provider = utf16_to_text(cursor_utf16z(&in));
    metadata->event_id = cursor_u32(&in);
    metadata->name = utf16_to_text(cursor_utf16z(&in));
    cursor_u64(&in); /* keywords */
    metadata->version = cursor_u32(&in);
    cursor_u32(&in); /* level */
    if (in.failed) {
        event_metadata_free(metadata);
        return NULL;
    }
    /* One exotic event of the app's must not cost us the stream: it just has no named fields. */
    if (!parse_fields(&in, metadata))
        drop_fields(metadata);
    return metadata;
}

static char *take_name(cursor *in) {
    span text = cursor_varint_bytes(in);
    return must_strndup(text.size ? (const char *)text.data : "", text.size);
}

static bool parse_type_v6(cursor *in, event_metadata *metadata, cursor name, size_t depth);

static bool parse_fields_v6(cursor *in, event_metadata *metadata, size_t depth) {
    bool is_read = true;
    for (size_t count = cursor_u16(in); count && !in->failed; count--) {
        cursor field = cursor_row(in);
        cursor name = field;
        cursor_varint_bytes(&field);
        is_read = is_read && parse_type_v6(&field, metadata, name, depth);
    }
    return is_read && !in->failed;
}

static bool parse_type_v6(cursor *in, event_metadata *metadata, cursor name, size_t depth) {
    uint8_t type = cursor_u8(in);
    size_t place = metadata->fields.count;
    if (depth == METADATA_MAX_DEPTH || place == METADATA_MAX_FIELDS)
        return false;
    if (type == FIELD_STRUCT)
        return parse_fields_v6(in, metadata, depth + 1);
    *(event_field *)ARRAY_PUSH(&metadata->fields) =
        (event_field){.name = take_name(&name), .type = type};
    bool has_elements = type == FIELD_ARRAY || type == FIELD_FIXED_ARRAY ||
                        type == FIELD_RELATIVE_PLACE || type == FIELD_ABSOLUTE_PLACE;
    if (has_elements && !parse_type_v6(in, metadata, (cursor){0}, depth + 1))
        return false;
    metadata->fields.items[place].parts = (uint16_t)(metadata->fields.count - place - 1);
    metadata->fields.items[place].length = type == FIELD_FIXED_ARRAY ? cursor_u16(in) : 0;
    return !in->failed;
}

/* An entry of a newer kind has no known size, so it ends the search. */
static uint32_t find_version(cursor in) {
    enum {
        OPCODE = 1,
        KEYWORDS = 3,
        MESSAGE,
        DESCRIPTION,
        KEY_VALUE,
        PROVIDER_GUID,
        LEVEL,
        VERSION
    };
    static const uint8_t sizes[VERSION] = {
        [OPCODE] = 1, [KEYWORDS] = 8, [PROVIDER_GUID] = 16, [LEVEL] = 1};
    static const uint8_t texts[VERSION] = {[MESSAGE] = 1, [DESCRIPTION] = 1, [KEY_VALUE] = 2};
    uint8_t kind = 0;
    while ((kind = cursor_u8(&in)) < VERSION && sizes[kind] + texts[kind]) {
        cursor_take(&in, sizes[kind]);
        for (size_t i = 0; i < texts[kind]; i++)
            cursor_varint_bytes(&in);
    }
    return kind == VERSION && in.left ? cursor_u8(&in) : METADATA_NO_VERSION;
}

/* After 10.0, the recorder of collect-linux takes Meters, and describes a time as one byte.
 * These are the times that we read. */
static void mend_times(event_metadata *metadata) {
    if (strcmp(metadata->provider, "System.Diagnostics.Metrics") != 0)
        return;
    for (size_t i = 0; i < metadata->fields.count; i++) {
        event_field *field = &metadata->fields.items[i];
        if (field->type == FIELD_U8 && text_ends_with(field->name, "Time"))
            field->type = FIELD_TIME;
    }
}

__attribute__((cold)) event_metadata *event_metadata_parse_v6(span row) {
    cursor in = cursor_over(row);
    event_metadata *metadata = must_alloc(sizeof *metadata);
    metadata->provider = take_name(&in);
    metadata->event_id = (uint32_t)cursor_varint(&in);
    metadata->name = take_name(&in);
    if (!parse_fields_v6(&in, metadata, 0))
        drop_fields(metadata);
    if (in.failed) {
        event_metadata_free(metadata);
        return NULL;
    }
    mend_times(metadata);
    metadata->version = find_version(cursor_row(&in));
    return metadata;
}

void event_metadata_free(event_metadata *metadata) {
    if (!metadata)
        return;
    drop_fields(metadata);
    free(metadata->fields.items);
    free(metadata->provider);
    free(metadata->name);
    free(metadata);
}

static span take_value(cursor *in, const event_field *field);

/* Each element that takes any bytes is a step towards the payload's end, which bounds the work. */
__attribute__((cold, noinline)) static void skip_elements(cursor *in, const event_field *array) {
    size_t count = array->type == FIELD_ARRAY ? cursor_u16(in) : array->length;
    for (size_t before = SIZE_MAX; count && in->left < before; count--) {
        before = in->left;
        for (size_t part = 1; part <= array->parts; part += 1U + array[part].parts)
            take_value(in, &array[part]);
    }
}

static span take_value(cursor *in, const event_field *field) {
    static const uint8_t sizes[] = {[FIELD_BOOL] = 4,
                                    [FIELD_CHAR] = 2,
                                    [FIELD_I8] = 1,
                                    [FIELD_U8] = 1,
                                    [FIELD_I16] = 2,
                                    [FIELD_U16] = 2,
                                    [FIELD_I32] = 4,
                                    [FIELD_U32] = 4,
                                    [FIELD_I64] = 8,
                                    [FIELD_U64] = 8,
                                    [FIELD_F32] = 4,
                                    [FIELD_F64] = 8,
                                    [FIELD_TIME] = 8,
                                    [FIELD_GUID] = 16,
                                    [FIELD_DECIMAL] = 16,
                                    [FIELD_UTF8_UNIT] = 1,
                                    [FIELD_BOOL8] = 1,
                                    [FIELD_RELATIVE_PLACE] = 4,
                                    [FIELD_ABSOLUTE_PLACE] = 4};
    uint32_t type = field->type;
    if (type == FIELD_TEXT)
        return cursor_utf16z(in);
    if (type < ARRAY_LEN(sizes) && sizes[type])
        return cursor_take(in, sizes[type]);
    cursor start = *in;
    if (type == FIELD_VARINT || type == FIELD_VARUINT)
        cursor_varint(in);
    else if (field->parts)
        skip_elements(in, field);
    else
        cursor_fail(in);
    return (span){start.at, start.left - in->left};
}

/* `count` if it is not there. */
static size_t find_place(event_field *field, const char *const *names, size_t count) {
    if (field->list != names) {
        field->list = names;
        field->place = 0;
        while (field->place < count && strcmp(names[field->place], field->name) != 0)
            field->place++;
    }
    return field->place;
}

bool metadata_read_fields(const event_metadata *metadata, span payload, const char *const *names,
                          size_t count, field_value *values) {
    memset(values, 0, count * sizeof *values);
    cursor in = cursor_over(payload);
    for (size_t i = 0; i < metadata->fields.count && !in.failed; i++) {
        event_field *field = &metadata->fields.items[i];
        size_t place = find_place(field, names, count);
        span bytes = take_value(&in, field);
        i += field->parts;
        if (place < count)
            values[place] = (field_value){field->type, bytes};
    }
    return !in.failed;
}

static double number_in_text(span units) {
    char text[METADATA_MAX_NUMBER_TEXT + 1];
    size_t length = units.size / 2;
    if (length == 0 || length >= sizeof text)
        return NAN;
    cursor in = cursor_over(units);
    bool is_whole = length < 16;
    for (size_t i = 0; i < length; i++) {
        uint16_t unit = cursor_u16(&in);
        is_whole &= unit >= '0' && unit <= '9';
        /* Older runtimes print in the app's culture: a decimal comma, or U+2212 for minus. */
        text[i] = (char)(unit == ',' ? '.' : unit == 0x2212 ? '-' : unit < 0x80 ? unit : '?');
    }
    text[length] = '\0';
    char *end = NULL;
    double number = is_whole ? (double)strtoull(text, &end, 10) : strtod(text, &end);
    return *end ? NAN : number;
}

double field_number(field_value value) {
    cursor in = cursor_over(value.bytes);
    switch (value.type) {
    case FIELD_I8:
        return (int8_t)cursor_u8(&in);
    case FIELD_U8:
        return cursor_u8(&in);
    case FIELD_I16:
        return (int16_t)cursor_u16(&in);
    case FIELD_U16:
        return cursor_u16(&in);
    case FIELD_I32:
        return (int32_t)cursor_u32(&in);
    case FIELD_U32:
        return cursor_u32(&in);
    case FIELD_I64:
        return (double)(int64_t)cursor_u64(&in);
    case FIELD_U64:
        return (double)cursor_u64(&in);
    case FIELD_VARUINT:
        return (double)cursor_varint(&in);
    case FIELD_VARINT: {
        uint64_t folded = cursor_varint(&in); /* its sign is its lowest bit */
        return (double)(int64_t)(folded >> 1 ^ -(folded & 1));
    }
    case FIELD_F32:
        return cursor_f32(&in);
    case FIELD_F64:
        return cursor_f64(&in);
    case FIELD_TIME:
        return (double)cursor_u64(&in) / 1e7;
    case FIELD_TEXT:
        return number_in_text(value.bytes);
    default:
        return NAN;
    }
}

span field_text(field_value value) {
    return value.type == FIELD_TEXT ? value.bytes : (span){0};
}
