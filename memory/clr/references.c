/* A MethodTable is preceded by its GCDesc: a count at -8, and before that the runs of references.
 */
#include "memory/clr/references.h"

#include "memory/clr/type_index.h"

#define MAX_NESTED_STRUCTS 4

typedef struct {
    image *space;
    uint64_t address, size;
    span bytes; /* of the object, as far as they lie together */
    clr_reference_visitor visit;
    void *context;
} object_scan;

static inline bool scan_run(const object_scan *scan, uint64_t offset, uint64_t length) {
    if (offset > scan->size || length > scan->size - offset)
        return false;
    for (uint64_t end = offset + length; offset + 8 <= end; offset += 8) {
        uint64_t target = 0;
        if (offset + 8 <= scan->bytes.size)
            target = clr_word_at(scan->bytes.data + offset);
        else if (!image_read(scan->space, scan->address + offset, &target, sizeof target))
            return false;
        if (target)
            scan->visit(scan->context, target, offset);
    }
    return true;
}

/* Each run is a length, less the object's size, and an offset. The last run comes first. */
static bool scan_runs(const object_scan *scan, span runs) {
    uint64_t left = scan->size;
    for (size_t at = runs.size; at >= 16; at -= 16) {
        uint64_t length = clr_word_at(runs.data + at - 16) + scan->size;
        if (length > left || !scan_run(scan, clr_word_at(runs.data + at - 8), length))
            return false;
        left -= length;
    }
    return true;
}

/* For an array of structs: the first offset, and before it pairs of a count of references and the
 * bytes to skip, which repeat for each item. */
static bool scan_pattern(const object_scan *scan, span pattern) {
    uint64_t offset = clr_word_at(pattern.data + pattern.size - 8);
    while (offset < scan->size - 8) {
        for (size_t at = pattern.size - 8; at >= 8; at -= 8) {
            uint64_t pair = clr_word_at(pattern.data + at - 8);
            uint64_t length = 8ULL * (uint32_t)pair;
            if (!length || !scan_run(scan, offset, length))
                return false;
            offset += length + (pair >> 32);
        }
    }
    return true;
}

bool clr_each_reference(clr_runtime *clr, clr_object object, uint64_t size,
                        clr_reference_visitor visit, void *context) {
    const clr_type *type = object.type;
    if (!type || !type->has_references)
        return true;
    if (!type->gc_description.size || (!type->has_pattern && type->gc_description.size > 2 * size))
        return false;
    object_scan scan = {clr->space, object.address, size, image_at(clr->space, object.address),
                        visit,      context};
    return type->has_pattern ? scan_pattern(&scan, type->gc_description)
                             : scan_runs(&scan, type->gc_description);
}

uint64_t clr_reference_words(const clr_type *type) {
    span runs = type->gc_description;
    uint64_t size = type->base_size;
    uint64_t words = 0;
    if (!type->has_references || type->has_pattern || type->item_size || size >= 64 * sizeof words)
        return 0;
    for (size_t at = runs.size; at >= 16; at -= 16) {
        uint64_t length = clr_word_at(runs.data + at - 16) + size;
        uint64_t offset = clr_word_at(runs.data + at - 8);
        if (offset > size || length > size - offset || (offset | length) & 7)
            return 0;
        words |= ((1ULL << length / 8) - 1) << offset / 8;
    }
    return words;
}

static uint64_t offset_in_fields(const clr_type *type, uint64_t offset) {
    return type->item_size ? (offset - (type->base_size - 8)) % type->item_size : offset - 8;
}

const clr_field *clr_reference_field(clr_runtime *clr, const clr_type *type, uint64_t offset) {
    const clr_type *owner = type->kind == TYPE_ARRAY ? clr_type_at(clr, type->element) : type;
    bool has_fields = owner && (owner == type || owner->kind == TYPE_STRUCT);
    return has_fields ? clr_field_at(clr, owner, offset_in_fields(type, offset)) : NULL;
}

void clr_add_reference_name(buffer *out, clr_runtime *clr, const clr_type *type, uint64_t offset) {
    const clr_field *field = clr_reference_field(clr, type, offset);
    offset = offset_in_fields(type, offset);
    for (int depth = 0; field && depth < MAX_NESTED_STRUCTS; depth++) {
        buffer_printf(out, "%s%s", depth ? "." : "", field->name);
        offset -= field->offset;
        field = field->element == ELEMENT_STRUCT
                    ? clr_field_at(clr, clr_field_type(clr, field), offset)
                    : NULL;
    }
}
