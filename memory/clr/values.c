#include "memory/clr/values.h"

#include "base/text.h"
#include "memory/clr/statics.h"
#include "memory/clr/type_index.h"

#define OBJECT_HEADER 8

static bool is_enum(clr_runtime *clr, const clr_type *type) {
    return type && type->kind == TYPE_STRUCT && clr_type_is(clr, type, "System.Enum");
}

static clr_value value_at(clr_runtime *clr, uint8_t element, const clr_type *type,
                          uint64_t address) {
    uint64_t word = 0;
    size_t size = element == SIG_STRUCT ? 1 : signature_element_size(element);
    if (!image_read(clr->space, address, &word, size ? size : sizeof word))
        return (clr_value){.address = address};
    if (size)
        return (clr_value){element, address, type};
    return (clr_value){SIG_CLASS, word, word ? clr_object_at(clr, word).type : NULL};
}

/* Numbers and enums are structs too, to the runtime. */
static clr_value value_of_type(clr_runtime *clr, const clr_type *type, uint64_t address) {
    if (type->kind != TYPE_STRUCT)
        return value_at(clr, SIG_CLASS, NULL, address);
    const clr_field *number = is_enum(clr, type) ? clr_find_field(clr, type, "value__") : NULL;
    if (number && signature_element_size(number->element))
        return value_at(clr, number->element, type, address);
    const char *name = clr_type_name(clr, type);
    for (uint8_t element = SIG_BOOL; name && element <= SIG_NATIVE_UINT; element++)
        if (signature_element_size(element) && signature_element_name(element) &&
            strcmp(name, signature_element_name(element)) == 0)
            return value_at(clr, element, NULL, address);
    return value_at(clr, SIG_STRUCT, type, address);
}

static bool may_be_enum(const clr_field *field) {
    const clr_module *module = field->owner->module;
    cursor in =
        signature_of_field(metadata_field(module ? module->tables : NULL, field->row).signature);
    uint8_t declared = signature_read_head(&in).element;
    return declared == SIG_STRUCT || declared == SIG_TYPE_PARAMETER;
}

clr_value clr_value_of_field(clr_runtime *clr, const clr_field *field, uint64_t address) {
    if (field->element != SIG_STRUCT &&
        !(signature_element_size(field->element) && may_be_enum(field)))
        return value_at(clr, field->element, NULL, address);
    const clr_type *type = clr_field_type(clr, field);
    if (type && type->kind == TYPE_STRUCT)
        return value_of_type(clr, type, address);
    return value_at(clr, field->element, NULL, address);
}

clr_value clr_value_of_object(clr_object object) {
    return (clr_value){SIG_CLASS, object.address, object.type};
}

static clr_value unboxed(clr_runtime *clr, clr_value value) {
    if (!clr_value_is_object(value) || value.type->kind != TYPE_STRUCT)
        return value;
    return value_of_type(clr, value.type, value.address + OBJECT_HEADER);
}

clr_value clr_value_unwrapped(clr_runtime *clr, clr_value value) {
    value = unboxed(clr, value);
    if (!clr_value_is(clr, value, "System.Nullable`1"))
        return value;
    clr_value has_value = clr_value_named(clr, value, "hasValue");
    if (has_value.element && !clr_value_bits(clr, has_value))
        return (clr_value){.element = SIG_CLASS};
    return clr_value_named(clr, value, "value");
}

clr_value clr_value_field(clr_runtime *clr, clr_value owner, const clr_field *field) {
    if (!owner.element || !owner.type || !field || field->kind != FIELD_OF_INSTANCE)
        return (clr_value){0};
    uint64_t start = owner.address + (owner.element == SIG_CLASS ? OBJECT_HEADER : 0);
    return clr_value_of_field(clr, field, start + field->offset);
}

clr_value clr_value_named(clr_runtime *clr, clr_value owner, const char *name) {
    return clr_value_field(clr, owner, clr_find_field(clr, owner.type, name));
}

clr_value clr_value_static(clr_runtime *clr, const clr_field *field, const clr_thread *thread) {
    uint64_t address = clr_static_address(clr, field, thread);
    if (!address)
        return (clr_value){0};
    if (field->element != SIG_STRUCT || field->kind == FIELD_IN_IMAGE)
        return clr_value_of_field(clr, field, address);
    clr_value box = value_at(clr, SIG_CLASS, NULL, address);
    return box.address ? unboxed(clr, box) : (clr_value){0};
}

uint32_t clr_value_length(clr_runtime *clr, clr_value value) {
    if (!clr_value_is_object(value))
        return 0;
    return clr_object_length(clr, (clr_object){value.address, value.type});
}

clr_value clr_value_item(clr_runtime *clr, clr_value array, uint64_t index) {
    if (index >= clr_value_length(clr, array) || array.type->kind != TYPE_ARRAY)
        return (clr_value){0};
    uint64_t address =
        clr_item_address(clr, (clr_object){array.address, array.type}, (uint32_t)index);
    const clr_type *type = clr_type_at(clr, array.type->element);
    if (type)
        return value_of_type(clr, type, address);
    return value_at(clr, array.type->has_references ? SIG_CLASS : SIG_POINTER, NULL, address);
}

uint64_t clr_bits_of(uint8_t element, span bytes) {
    uint64_t bits = 0;
    size_t size = signature_element_size(element);
    if (size == 0 || bytes.size < size)
        return 0;
    memcpy(&bits, bytes.data, size);
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    bool is_signed = element == SIG_I1 || element == SIG_I2 || element == SIG_I4;
    return is_signed ? (bits ^ sign) - sign : bits;
}

uint64_t clr_value_bits(clr_runtime *clr, clr_value value) {
    uint8_t bytes[8] = {0};
    if (signature_element_size(value.element))
        image_read(clr->space, value.address, bytes, signature_element_size(value.element));
    return clr_bits_of(value.element, (span){bytes, sizeof bytes});
}

int64_t clr_value_integer(clr_runtime *clr, clr_value owner, const char *name) {
    return (int64_t)clr_value_bits(clr, clr_value_named(clr, owner, name));
}

bool clr_value_is(clr_runtime *clr, clr_value value, const char *name) {
    const char *own =
        value.type && value.type->kind != TYPE_ARRAY ? clr_type_name(clr, value.type) : NULL;
    return own && text_starts_with(own, name) && (!own[strlen(name)] || own[strlen(name)] == '[');
}
