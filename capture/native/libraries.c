#include "capture/native/libraries.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "proc/root.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/auxv.h>

/* Where distributions put them, and where dotnet-symbol does. */
static span map_symbols(const library *found, const process *target, int root) {
    span id = found->elf.build_id;
    buffer paths[2] = {0};
    buffer_add_text(&paths[0], "/usr/lib/debug/.build-id/");
    for (size_t i = 0; i < id.size; i++)
        buffer_printf(&paths[0], i ? "%02x" : "%02x/", id.data[i]);
    buffer_add_text(&paths[0], ".debug");
    buffer_printf(&paths[1], "%s.dbg", root_inner_path(target, found->path));
    span bytes = {0};
    for (size_t i = 0; i < ARRAY_LEN(paths); i++) {
        int path = bytes.size ? -1 : root_open_path(root, paths[i].data, O_PATH);
        int fd = file_reopen_plain(path);
        if (fd >= 0)
            bytes = file_map(fd);
        file_close(&fd);
        file_close(&path);
        buffer_free(&paths[i]);
    }
    return bytes;
}

static void read_library(library *found, const process *target, const maps_entry *mapping) {
    int root = root_open(target);
    int fd = maps_open_file(target, root, mapping);
    found->bytes = file_map(fd);
    file_close(&fd);
    if (elf_file_open(&found->elf, found->bytes) && found->elf.build_id.size) {
        found->symbols = map_symbols(found, target, root);
        elf_file_add_symbols(&found->elf, found->symbols);
    }
    file_close(&root);
}

const library *libraries_find(libraries *loaded, const process *target, const maps_entry *mapping) {
    for (size_t i = 0; i < loaded->count; i++)
        if (loaded->items[i]->inode == mapping->inode &&
            strcmp(loaded->items[i]->path, mapping->name) == 0)
            return loaded->items[i];
    library *found = must_alloc(sizeof *found);
    loaded->items =
        array_reserve(loaded->items, &loaded->capacity, loaded->count + 1, sizeof(library *));
    loaded->items[loaded->count++] = found;
    found->inode = mapping->inode;
    found->path = must_strdup(mapping->name);
    found->name = found->path + (text_basename(found->path) - found->path);
    /* The kernel gives every process the same one. */
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address comes as a number
    const uint8_t *own_vdso = (const uint8_t *)getauxval(AT_SYSINFO_EHDR);
    if (own_vdso && strcmp(mapping->name, "[vdso]") == 0)
        elf_file_open(&found->elf, (span){own_vdso, mapping->end - mapping->start});
    else if (mapping->name[0] == '/' && !mapping->is_shared)
        read_library(found, target, mapping);
    return found;
}

void libraries_free(libraries *loaded) {
    for (size_t i = 0; i < loaded->count; i++) {
        library *each = loaded->items[i];
        elf_file_close(&each->elf);
        file_unmap(each->bytes);
        file_unmap(each->symbols);
        free(each->path);
        free(each);
    }
    free(loaded->items);
    *loaded = (libraries){0};
}
