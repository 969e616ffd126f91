#include "counters/recording/fields.h"

#include "base/memory.h"
#include "base/text.h"

#include <float.h>
#include <stdlib.h>

static int add_to_buffer(void *context, const char *bytes, size_t size) {
    buffer_add(context, bytes, size);
    return 0;
}

msgpack_packer packer_into(buffer *out) {
    return (msgpack_packer){.data = out, .callback = add_to_buffer};
}

void pack_text(msgpack_packer *out, const char *text) {
    if (!text) {
        msgpack_pack_nil(out);
        return;
    }
    size_t length = strlen(text);
    if (text_is_utf8(text))
        msgpack_pack_str(out, length);
    else
        msgpack_pack_bin(out, length);
    msgpack_pack_str_body(out, text, length);
}

void pack_text_start(msgpack_packer *out, const char *text, size_t most) {
    char *start = text ? must_strndup(text, most) : NULL;
    pack_text(out, start);
    free(start);
}

void pack_number(msgpack_packer *out, double value) {
    if (isnan(value))
        msgpack_pack_nil(out);
    else if (isinf(value) || (fabs(value) <= FLT_MAX && (float)value == value))
        msgpack_pack_float(out, (float)value);
    else
        msgpack_pack_double(out, value);
}

void pack_change(msgpack_packer *out, double value, double *last) {
    int32_t change = fabs(value - *last) < INT32_MAX ? (int32_t)(value - *last) : 0;
    if (is_same_number(*last + change, value))
        msgpack_pack_int32(out, change);
    else
        pack_number(out, value);
    if (!isnan(value))
        *last = value;
}

bool fields_flag(field_reader *in) {
    const msgpack_object *field = fields_next(in);
    if (field && field->type == MSGPACK_OBJECT_BOOLEAN)
        return field->via.boolean;
    in->failed = true;
    return false;
}

const char *fields_optional_text(field_reader *in, buffer *storage) {
    const msgpack_object *field = fields_next(in);
    if (!field || field->type == MSGPACK_OBJECT_NIL)
        return NULL;
    buffer_truncate(storage, 0);
    if (field->type == MSGPACK_OBJECT_STR)
        buffer_add(storage, field->via.str.ptr, field->via.str.size);
    else if (field->type == MSGPACK_OBJECT_BIN)
        buffer_add(storage, field->via.bin.ptr, field->via.bin.size);
    else
        in->failed = true;
    in->failed |= strlen(buffer_text(storage)) != storage->size;
    return buffer_text(storage);
}

const char *fields_text(field_reader *in, buffer *storage) {
    const char *text = fields_optional_text(in, storage);
    in->failed |= !text;
    return text ? text : "";
}
