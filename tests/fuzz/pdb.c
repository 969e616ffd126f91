/* Bytes as a portable PDB, as an assembly that names or holds one, and as the JIT's map. */
#include "checks.h"
#include "memory/clr/debug_info.h"
#include "memory/pdb_store.h"
#include "targets.h"

#define MOST_METHODS 64

static const uint32_t il_offsets[] = {0, 7, 40, UINT32_MAX};

static void read_part(void *context, uint64_t offset, size_t size, buffer *out) {
    cursor in = cursor_over(*(const span *)context);
    cursor_take(&in, offset);
    span part = cursor_take(&in, size < in.left ? size : in.left);
    buffer_truncate(out, 0);
    buffer_add(out, part.data, part.size);
}

/* The input is every file. No path may leave the assembly's folder. */
static void read_file(void *context, const char *path, uint64_t offset, size_t size, buffer *out) {
    require(strncmp(path, "/app/", 5) == 0 && !strchr(path + 5, '/'));
    read_part(context, offset, size, out);
}

static void require_line(source_line found) {
    require(found.line ? found.file && *found.file && strlen(found.file) <= PDB_MAX_PATH + 1
                       : !found.file);
}

static void read_as_pdb(span input) {
    metadata *tables = metadata_open(input);
    span id = metadata_pdb_stream(tables);
    il_place place = {"/app/App.dll", "App.pdb", {0}, 0, 0};
    if (id.size >= PDB_ID_BYTES)
        memcpy(place.pdb_guid, id.data, PDB_GUID_BYTES);
    metadata_free(tables);
    pdb_store *store = pdb_store_new((pdb_file_reader){&input, read_file, NULL});
    line_finder finder = pdb_store_finder(store);
    for (uint32_t row = 0; row < MOST_METHODS; row++) {
        for (size_t i = 0; i < sizeof il_offsets / sizeof *il_offsets; i++) {
            place.method_token = TOKEN(TABLE_METHOD, row);
            place.il_offset = il_offsets[i];
            require_line(finder.find(store, &place));
            il_place of_another_build = place;
            of_another_build.pdb_guid[0] ^= 1;
            require(id.size < PDB_ID_BYTES || !finder.find(store, &of_another_build).line);
        }
    }
    pdb_store_free(store);
}

static void read_as_assembly(span input, bool is_flat) {
    pe_image assembly = {&input, read_part, is_flat};
    debug_directory directory;
    if (!debug_directory_read(&assembly, &directory))
        return;
    require(strlen(directory.path) <= PDB_MAX_PATH);
    pdb_store *store = pdb_store_new((pdb_file_reader){&input, read_file, NULL});
    for (uint32_t row = 0; row < MOST_METHODS; row++)
        require_line(pdb_store_find_line(store, "/app/App.dll", &assembly, &directory, row, 7));
    pdb_store_free(store);
}

void fuzz_pdb(span input) {
    read_as_pdb(input);
    read_as_assembly(input, true);
    read_as_assembly(input, false);
    for (int major = 9; major <= 11; major++)
        debug_info_search(input, major, fuzz_choice(input, 0), &(uint32_t){0});
}
