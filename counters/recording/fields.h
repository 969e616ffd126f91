/* The fields of an entry, as MessagePack. */
#pragma once

#include "base/buffer.h"

#include <math.h>
#include <msgpack.h>

msgpack_packer packer_into(buffer *out);

/* NULL is nil, and what is not UTF-8 is binary: libraries refuse such a string. */
void pack_text(msgpack_packer *out, const char *text);
void pack_text_start(msgpack_packer *out, const char *text, size_t most);

/* NaN is nil. A float where that is exact, else a double. */
void pack_number(msgpack_packer *out, double value);

/* Unlike ==, it tells 0 from -0 and takes NaN for NaN. */
static inline bool is_same_number(double one, double other) {
    return isnan(one) ? isnan(other) : one == other && !signbit(one) == !signbit(other);
}

/* As an integer to add to `*last` where that is short and exact, else as pack_number. */
void pack_change(msgpack_packer *out, double value, double *last);

/* Like a cursor: a field that is missing or wrong gives 0 and sets `failed`, which stays set. */
typedef struct {
    const msgpack_object *at;
    uint32_t left;
    bool failed;
} field_reader;

static inline field_reader fields_of(const msgpack_object *list) {
    if (!list || list->type != MSGPACK_OBJECT_ARRAY)
        return (field_reader){.failed = true};
    return (field_reader){list->via.array.ptr, list->via.array.size, false};
}

/* NULL past the end. */
static inline const msgpack_object *fields_next(field_reader *in) {
    in->failed |= !in->left;
    if (!in->left)
        return NULL;
    in->left--;
    return in->at++;
}

static inline int64_t fields_integer(field_reader *in, int64_t least, int64_t most) {
    const msgpack_object *field = fields_next(in);
    bool is_integer =
        field && (field->type == MSGPACK_OBJECT_NEGATIVE_INTEGER ||
                  (field->type == MSGPACK_OBJECT_POSITIVE_INTEGER && field->via.u64 <= INT64_MAX));
    if (is_integer && field->via.i64 >= least && field->via.i64 <= most)
        return field->via.i64;
    in->failed = true;
    return 0;
}

/* Undoes pack_change. */
static inline double fields_change(field_reader *in, double *last) {
    const msgpack_object *field = fields_next(in);
    switch (field ? field->type : MSGPACK_OBJECT_NIL) {
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        return *last += (double)field->via.u64;
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        return *last += (double)field->via.i64;
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        return *last = field->via.f64;
    case MSGPACK_OBJECT_NIL:
        return NAN;
    default:
        in->failed = true;
        return 0;
    }
}

static inline double fields_number(field_reader *in) {
    double zero = 0;
    return fields_change(in, &zero);
}

bool fields_flag(field_reader *in);

/* The text, kept in `storage`; NULL for nil. One that holds a NUL is wrong. */
const char *fields_optional_text(field_reader *in, buffer *storage);
const char *fields_text(field_reader *in, buffer *storage) __attribute__((returns_nonnull));
