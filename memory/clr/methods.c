#include "memory/clr/methods.h"

enum {
    CHUNK_BYTES = 24,
    ROW_BITS = 12,
    ROW_MASK = (1 << ROW_BITS) - 1,
    KIND_MASK = 7,
    KIND_ARRAY = 4,
    KIND_DYNAMIC = 7,
    MAX_NAME_BYTES = 1024,
};

static const char *read_dynamic_name(clr_runtime *clr, uint64_t method_desc) {
    uint32_t offset = clr_described_offset(clr->descriptor, "DynamicMethodDesc", "MethodName",
                                           clr->major >= 9 ? 32 : 24);
    span text = image_at(clr->space, image_u64(clr->space, method_desc + offset));
    bool ends =
        text.size && memchr(text.data, 0, text.size < MAX_NAME_BYTES ? text.size : MAX_NAME_BYTES);
    return ends ? (const char *)text.data : NULL;
}

clr_method clr_method_at(clr_runtime *clr, uint64_t method_desc) {
    struct {
        uint16_t low_row;
        uint8_t place, flags2;
        uint16_t slot, flags;
    } desc;
    if (clr->major < 8 || method_desc & 7 ||
        !image_read(clr->space, method_desc, &desc, sizeof desc))
        return (clr_method){0};
    uint64_t chunk = method_desc - CHUNK_BYTES - 8ULL * desc.place;
    clr_method method = {.owner = clr_type_at(clr, image_u64(clr->space, chunk))};
    if (!method.owner || (desc.flags & KIND_MASK) == KIND_ARRAY)
        return method;
    if ((desc.flags & KIND_MASK) == KIND_DYNAMIC) {
        method.name = read_dynamic_name(clr, method_desc);
        return method;
    }
    method.row = (uint32_t)(image_u16(clr->space, chunk + 18) & ROW_MASK) << ROW_BITS |
                 (desc.low_row & ROW_MASK);
    const clr_module *module = method.owner->module;
    const char *name =
        module && module->tables ? metadata_method(module->tables, method.row).name : "";
    method.name = *name ? name : NULL;
    return method;
}

/* A precode stands in for a method's code, and loads its MethodDesc with `mov r10, [rip + N]`:
 * first, or after a jump. */
static uint64_t method_of_precode(image *space, uint64_t code) {
    uint64_t load = code + (image_u16(space, code) == 0x25ff ? 6 : 0);
    if ((image_u32(space, load) & 0xffffff) != 0x158b4c)
        return 0;
    return image_u64(space, load + 7 + (uint64_t)(int64_t)(int32_t)image_u32(space, load + 3));
}

uint64_t clr_delegate_method(clr_runtime *clr, clr_object delegate) {
    uint64_t code = (uint64_t)clr_field_integer(clr, delegate, "_methodPtrAux", 0);
    if (!code)
        code = (uint64_t)clr_field_integer(clr, delegate, "_methodPtr", 0);
    uint64_t method_desc = method_of_precode(clr->space, code);
    return clr_method_at(clr, method_desc).owner ? method_desc : 0;
}
