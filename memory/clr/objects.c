#include "memory/clr/objects.h"

#include "base/utf16.h"

clr_object clr_object_at(clr_runtime *clr, uint64_t address) {
    /* During a GC the low bits are its marks. */
    uint64_t handle = address && !(address & 7) ? image_u64(clr->space, address) & ~7ULL : 0;
    const clr_type *type = handle ? clr_type_at(clr, handle) : NULL;
    return (clr_object){address, type && type->kind != TYPE_FREE ? type : NULL};
}

uint32_t clr_object_length(clr_runtime *clr, clr_object object) {
    return object.type && object.type->item_size ? image_u32(clr->space, object.address + 8) : 0;
}

uint64_t clr_object_size(clr_runtime *clr, clr_object object) {
    return object.type ? clr_size_of(object.type, clr_object_length(clr, object)) : 0;
}

uint64_t clr_item_address(clr_runtime *clr, clr_object array, uint32_t index) {
    if (index >= clr_object_length(clr, array) || array.type->kind != TYPE_ARRAY)
        return 0;
    return array.address + array.type->base_size - 8 + (uint64_t)index * array.type->item_size;
}

void clr_add_string(buffer *out, clr_runtime *clr, clr_object string, size_t most) {
    size_t length =
        string.type && string.type->kind == TYPE_STRING ? clr_object_length(clr, string) : 0;
    utf16_decode(out, image_view(clr->space, string.address + CLR_STRING_TEXT,
                                 2 * (length < most ? length : most)));
}

static const clr_field *instance_field(clr_runtime *clr, clr_object object, const char *name) {
    const clr_field *field = clr_find_field(clr, object.type, name);
    return field && field->kind == FIELD_OF_INSTANCE ? field : NULL;
}

uint64_t clr_field_address(clr_runtime *clr, clr_object object, const char *name) {
    const clr_field *field = instance_field(clr, object, name);
    return field ? object.address + 8 + field->offset : 0;
}

clr_object clr_field_object(clr_runtime *clr, clr_object object, const char *name) {
    const clr_field *field = instance_field(clr, object, name);
    bool refers = field && field->element == ELEMENT_CLASS;
    return clr_object_at(clr,
                         refers ? image_u64(clr->space, object.address + 8 + field->offset) : 0);
}

int64_t clr_field_integer(clr_runtime *clr, clr_object object, const char *name,
                          int64_t otherwise) {
    /* By element type: its size, and negative if it is signed. */
    static const int8_t sizes[32] = {
        [0x02] = 1, [0x03] = 2, [0x04] = -1, [0x05] = 1, [0x06] = -2, [0x07] = 2, [0x08] = -4,
        [0x09] = 4, [0x0a] = 8, [0x0b] = 8,  [0x0f] = 8, [0x18] = 8,  [0x19] = 8, [0x1b] = 8};
    const clr_field *field = instance_field(clr, object, name);
    int size = field ? (int)sizes[field->element] : 0;
    uint64_t value = 0;
    if (!size || !image_read(clr->space, object.address + 8 + field->offset, &value,
                             (size_t)(size < 0 ? -size : size)))
        return otherwise;
    uint64_t sign = size < 0 ? 1ULL << (-8 * size - 1) : 0;
    return (int64_t)((value ^ sign) - sign);
}
