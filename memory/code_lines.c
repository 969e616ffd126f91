#include "memory/code_lines.h"

#include "memory/clr/debug_info.h"
#include "memory/clr/methods.h"

typedef struct {
    image *space;
    uint64_t base;
} loaded_image;

static void read_loaded(void *context, uint64_t offset, size_t size, buffer *out) {
    const loaded_image *loaded = context;
    buffer_truncate(out, 0);
    for (span part; out->size < size &&
                    (part = image_at(loaded->space, loaded->base + offset + out->size)).size;)
        buffer_add(out, part.data, part.size < size - out->size ? part.size : size - out->size);
}

/* What a dump lacks comes from a file of this machine, which is known to be the same build only if
 * the dump has its header. */
static bool is_of_the_target(image *space, uint64_t base, uint64_t id) {
    return !image_get_facts(space)->size || image_next_present(space, base) == base ||
           image_next_present(space, id) == id;
}

source_line code_line_at(clr_runtime *clr, pdb_store *pdbs, const clr_code *code,
                         uint64_t address) {
    clr_method method = code->debug_info ? clr_method_at(clr, code->method_desc) : (clr_method){0};
    const clr_module *module = method.row ? method.owner->module : NULL;
    uint32_t il_offset = 0;
    if (!module || !module->base || !module->tables ||
        !clr_find_il_offset(clr, code->debug_info, address - code->method_start,
                            pdb_store_budget(pdbs), &il_offset))
        return (source_line){0};
    pe_image assembly = {&(loaded_image){clr->space, module->base}, read_loaded, module->is_flat};
    debug_directory directory;
    if (!debug_directory_read(&assembly, &directory) ||
        !is_of_the_target(clr->space, module->base, module->base + directory.id_offset))
        return (source_line){0};
    return pdb_store_find_line(pdbs, module->path, &assembly, &directory, method.row, il_offset);
}
