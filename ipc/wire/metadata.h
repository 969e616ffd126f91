/* What a nettrace stream says of one kind of event, and reading a payload by it. Does no I/O. */
#pragma once

#include "base/cursor.h"

#define METADATA_MAX_FIELDS 256
#define METADATA_MAX_DEPTH 8
#define METADATA_MAX_BYTES 65536
#define METADATA_MAX_NUMBER_TEXT 63 /* characters of a number that is written as text */

/* Version 6 need not give an event's version. It then counts as the newest. */
#define METADATA_NO_VERSION UINT32_MAX

/* System.TypeCode, with the stream's own codes for GUIDs and arrays. */
typedef enum {
    FIELD_STRUCT = 1,
    FIELD_BOOL = 3,
    FIELD_CHAR = 4,
    FIELD_I8 = 5,
    FIELD_U8 = 6,
    FIELD_I16 = 7,
    FIELD_U16 = 8,
    FIELD_I32 = 9,
    FIELD_U32 = 10,
    FIELD_I64 = 11,
    FIELD_U64 = 12,
    FIELD_F32 = 13,
    FIELD_F64 = 14,
    FIELD_DECIMAL = 15,
    FIELD_TIME = 16,
    FIELD_GUID = 17,
    FIELD_TEXT = 18,
    FIELD_ARRAY = 19,
    FIELD_VARINT = 20, /* this and the rest are from version 6 */
    FIELD_VARUINT = 21,
    FIELD_FIXED_ARRAY = 22,
    FIELD_UTF8_UNIT = 23,
    FIELD_RELATIVE_PLACE = 24, /* of an array that lies after the fields */
    FIELD_ABSOLUTE_PLACE = 25,
    FIELD_BOOL8 = 26,
} field_type;

typedef struct {
    char *name;
    uint32_t type;
    uint16_t parts;  /* of an array: how many of the fields after it make one element */
    uint16_t length; /* of a fixed array */
    /* The list that metadata_read_fields was last given, and this name's place there. */
    const char *const *list;
    size_t place;
} event_field;

typedef struct {
    uint32_t id; /* a small number that no other kind of event in the stream has */
    char *provider;
    char *name; /* empty for the runtime's native events */
    uint32_t event_id;
    uint32_t version; /* may be METADATA_NO_VERSION */
    /* In payload order. A struct takes no bytes of its own, so only its members are listed. */
    struct {
        event_field *items;
        size_t count, capacity;
    } fields;
} event_metadata;

/* NULL if the record is malformed or too long. Past the other limits, it has no fields. */
event_metadata *event_metadata_parse(span record);
/* The same for a row of version 6, from after its id. */
event_metadata *event_metadata_parse_v6(span row);
void event_metadata_free(event_metadata *metadata);

/* Sets values[i] to the bytes of the field called names[i] (text without its NUL), and its
 * `type` to 0 if there is none. Fails if the payload is shorter than its metadata says. `names`
 * must be static: it is searched once for each kind of event. */
typedef struct {
    uint32_t type;
    span bytes;
} field_value;

bool metadata_read_fields(const event_metadata *metadata, span payload, const char *const *names,
                          size_t count, field_value *values);

/* A number of any type, or one written as text. A time is in seconds. NaN if it is neither. */
double field_number(field_value value);

/* The field's UTF-16, or nothing if it is not text. */
span field_text(field_value value);
