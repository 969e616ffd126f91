#include "memory/clr/statics.h"

enum {
    /* Up to .NET 8, in a MethodTable's flags. */
    STATICS_KIND = 6,
    STATICS_OF_GENERIC = 4,
    /* From .NET 9, in its second word of flags. */
    HAS_STATICS = 2,
    /* From .NET 9, the top byte of the index of a type's thread statics. */
    SLOT_IN_ARRAY = 0,
    SLOT_COLLECTIBLE = 1,
    SLOT_DIRECT = 2,
    MAX_IN_FLIGHT = 256,
};

/* References and structs lie in one block, which the GC knows, and primitives in another. */
static bool is_in_gc_block(const clr_field *field) {
    return field->element == ELEMENT_CLASS || field->element == ELEMENT_STRUCT;
}

/* Up to .NET 8 a module has the statics of its plain types in two blocks, and a table of those of
 * its generic ones. So has each thread, for each module. Gives what holds the type's. */
static uint64_t find_old_storage(clr_runtime *clr, const clr_type *type, uint64_t of_module,
                                 uint64_t table) {
    uint32_t kind = type->item_size ? 0 : type->flags & STATICS_KIND;
    if (!kind || !of_module)
        return of_module;
    uint64_t id = clr_type_statics_id(clr, type);
    if (!(kind & STATICS_OF_GENERIC) || type->is_collectible ||
        id >= image_u64(clr->space, table + 8))
        return 0;
    return image_u64(clr->space, image_u64(clr->space, table) + 16 * id);
}

static uint64_t find_old_base(clr_runtime *clr, const clr_field *field, const clr_thread *thread) {
    image *space = clr->space;
    uint64_t of_module = image_u64(space, field->owner->loader_module + clr->layout.static_storage);
    if (field->kind == FIELD_STATIC) {
        uint64_t storage = find_old_storage(clr, field->owner, of_module, of_module + 8);
        return storage && is_in_gc_block(field)
                   ? image_u64(space, storage + (storage == of_module ? 32 : 0))
                   : storage;
    }
    uint64_t modules = thread->address + clr->layout.thread_statics;
    uint64_t index = image_u64(space, of_module + 40);
    of_module = index < image_u64(space, modules + 8)
                    ? image_u64(space, image_u64(space, modules) + 8 * index)
                    : 0;
    uint64_t storage = find_old_storage(clr, field->owner, of_module, of_module);
    if (!storage || !is_in_gc_block(field))
        return storage;
    uint64_t array = image_u64(space, image_u64(space, storage + (storage == of_module ? 16 : 0)));
    return array ? array + 16 : 0;
}

static uint64_t find_thread_base(clr_runtime *clr, uint32_t slot, const clr_thread *thread) {
    image *space = clr->space;
    uint64_t locals = image_u64(space, thread->address + clr->layout.thread_statics);
    uint32_t index = slot & 0xffffff;
    if (locals && slot >> 24 == SLOT_DIRECT)
        return locals + index;
    if (slot >> 24 == SLOT_COLLECTIBLE && index < image_u32(space, locals + 4))
        return image_u64(space, image_u64(space, image_u64(space, locals + 16) + 8ULL * index));
    /* The array's header takes the place of the first two. */
    if (slot >> 24 == SLOT_IN_ARRAY && index >= 2 && index < image_u32(space, locals))
        return image_u64(space, image_u64(space, locals + 8) + 8ULL * index);
    return 0;
}

/* What a thread made while the class's constructor ran stays on a list until it is used again. */
static uint64_t find_base_in_flight(clr_runtime *clr, uint32_t slot, const clr_thread *thread) {
    image *space = clr->space;
    uint64_t locals = image_u64(space, thread->address + clr->layout.thread_statics);
    uint64_t entry = locals ? image_u64(space, locals + (clr->major >= 11 ? 40 : 32)) : 0;
    for (int i = 0; entry && i < MAX_IN_FLIGHT; i++, entry = image_u64(space, entry))
        if (image_u32(space, entry + 8) == slot)
            return image_u64(space, image_u64(space, entry + 16));
    return 0;
}

/* From .NET 9 each type has its own blocks, noted just before its auxiliary data. */
static uint64_t find_base(clr_runtime *clr, const clr_field *field, const clr_thread *thread) {
    image *space = clr->space;
    uint64_t auxiliary = image_u64(space, field->owner->handle + 32);
    if (field->kind == FIELD_THREAD_STATIC) {
        uint32_t slot = image_u32(space, auxiliary - (is_in_gc_block(field) ? 36 : 40));
        uint64_t base = find_thread_base(clr, slot, thread);
        return base ? base : find_base_in_flight(clr, slot, thread);
    }
    if (!(image_u32(space, field->owner->handle + 8) & HAS_STATICS))
        return 0;
    return image_u64(space, auxiliary - (is_in_gc_block(field) ? 24 : 16)) & ~1ULL;
}

uint64_t clr_static_address(clr_runtime *clr, const clr_field *field, const clr_thread *thread) {
    if (field->kind == FIELD_OF_INSTANCE || field->kind == FIELD_IN_IMAGE ||
        (field->kind == FIELD_THREAD_STATIC && !thread) || !clr_type_has_own_statics(field->owner))
        return 0;
    uint64_t base =
        clr->major >= 9 ? find_base(clr, field, thread) : find_old_base(clr, field, thread);
    return base ? base + field->offset : 0;
}

uint64_t clr_thread_statics_holder(clr_runtime *clr, const clr_thread *thread) {
    uint64_t locals =
        clr->major >= 9 ? image_u64(clr->space, thread->address + clr->layout.thread_statics) : 0;
    return locals ? image_u64(clr->space, locals + 8) : 0;
}
