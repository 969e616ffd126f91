#include "memory/pdb_store.h"

#include "analysis/interned.h"
#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

#define MOST_PATH_BYTES (16U << 20)

typedef struct {
    buffer bytes;
    metadata *tables; /* NULL if the assembly has no PDB that can be used */
} kept_pdb;

struct pdb_store {
    pdb_file_reader files;
    interned assemblies; /* each a PDB's id and the assembly's path */
    kept_pdb *pdbs;      /* by their number there */
    size_t pdb_capacity;
    interned paths;
    size_t spent_bytes;
    uint64_t budget;
    buffer text;
};

pdb_store *pdb_store_new(pdb_file_reader files) {
    pdb_store *store = must_alloc(sizeof *store);
    store->files = files;
    store->budget = PDB_STORE_MAX_STEPS;
    return store;
}

void pdb_store_free(pdb_store *store) {
    if (!store)
        return;
    for (size_t i = 0; i < store->assemblies.count; i++) {
        metadata_free(store->pdbs[i].tables);
        buffer_free(&store->pdbs[i].bytes);
    }
    if (store->files.close)
        store->files.close(store->files.context);
    interned_free(&store->assemblies);
    interned_free(&store->paths);
    buffer_free(&store->text);
    free(store->pdbs);
    free(store);
}

uint64_t *pdb_store_budget(pdb_store *store) {
    return &store->budget;
}

static size_t room_for_one(const pdb_store *store) {
    size_t left =
        store->spent_bytes < PDB_STORE_MAX_BYTES ? PDB_STORE_MAX_BYTES - store->spent_bytes : 0;
    return left < PDB_MAX_BYTES ? left : PDB_MAX_BYTES;
}

/* NULL past the limit. */
static kept_pdb *find_kept(pdb_store *store, span id, const char *path, bool *is_new) {
    size_t known = store->assemblies.count;
    buffer_truncate(&store->text, 0);
    buffer_add(&store->text, id.data, id.size);
    buffer_add_text(&store->text, path ? path : "");
    uint32_t number =
        interned_add_up_to(&store->assemblies, buffer_span(&store->text), PDB_STORE_MAX_ASSEMBLIES);
    *is_new = number == known;
    if (number == NOT_INTERNED)
        return NULL;
    store->pdbs =
        array_reserve(store->pdbs, &store->pdb_capacity, (size_t)number + 1, sizeof(kept_pdb));
    return &store->pdbs[number];
}

static bool open_bytes(pdb_store *store, kept_pdb *pdb, span id, bool is_whole) {
    store->spent_bytes += pdb->bytes.size;
    pdb->tables = is_whole ? pdb_open(buffer_span(&pdb->bytes), id) : NULL;
    if (!pdb->tables)
        buffer_free(&pdb->bytes);
    return pdb->tables;
}

/* It has the name that the build gave it, also beside a single-file app. */
static bool open_beside(pdb_store *store, kept_pdb *pdb, span id, const char *assembly_path,
                        const char *built_path) {
    const char *slash = assembly_path ? strrchr(assembly_path, '/') : NULL;
    if (!slash || !text_ends_with(built_path, ".pdb"))
        return false;
    buffer_truncate(&store->text, 0);
    buffer_add(&store->text, assembly_path, (size_t)(slash + 1 - assembly_path));
    buffer_add_text(&store->text, source_file_name(built_path));
    size_t room = room_for_one(store);
    buffer last = {0};
    store->files.read(store->files.context, store->text.data, room, 1, &last);
    bool fits = !last.size;
    buffer_free(&last);
    if (fits)
        store->files.read(store->files.context, store->text.data, 0, room, &pdb->bytes);
    return open_bytes(store, pdb, id, fits);
}

static bool open_embedded(pdb_store *store, kept_pdb *pdb, span id, const pe_image *assembly,
                          const debug_directory *directory) {
    if (!directory->embedded_size || directory->embedded_size > room_for_one(store))
        return false;
    buffer packed = {0};
    assembly->read(assembly->context, directory->embedded_offset, directory->embedded_size,
                   &packed);
    store->spent_bytes += packed.size;
    bool is_whole = pdb_inflate(buffer_span(&packed), room_for_one(store), &pdb->bytes);
    buffer_free(&packed);
    return open_bytes(store, pdb, id, is_whole);
}

static source_line find_line(pdb_store *store, const kept_pdb *pdb, uint32_t method_row,
                             uint32_t il_offset) {
    pdb_line found = pdb && pdb->tables
                         ? pdb_find_line(pdb->tables, method_row, il_offset, &store->budget)
                         : (pdb_line){0};
    if (!found.line || store->paths.bytes > MOST_PATH_BYTES ||
        !pdb_document_path(pdb->tables, found.document, &store->text))
        return (source_line){0};
    uint32_t path = interned_add(&store->paths, buffer_span(&store->text));
    return (source_line){interned_text(&store->paths, path), found.line};
}

source_line pdb_store_find_line(pdb_store *store, const char *path, const pe_image *assembly,
                                const debug_directory *directory, uint32_t method_row,
                                uint32_t il_offset) {
    span id = {directory->id, sizeof directory->id};
    bool is_new = false;
    kept_pdb *pdb = find_kept(store, id, path, &is_new);
    if (is_new && !open_embedded(store, pdb, id, assembly, directory))
        open_beside(store, pdb, id, path, directory->path);
    return find_line(store, pdb, method_row, il_offset);
}

typedef struct {
    const pdb_file_reader *files;
    const char *path;
} assembly_file;

static void read_assembly_file(void *context, uint64_t offset, size_t size, buffer *out) {
    const assembly_file *file = context;
    file->files->read(file->files->context, file->path, offset, size, out);
}

/* The assembly's file may be of another build by now, so the id is always the trace's. */
static source_line find_traced_line(void *context, const il_place *place) {
    pdb_store *store = context;
    span id = {place->pdb_guid, sizeof place->pdb_guid};
    pe_image assembly = {&(assembly_file){&store->files, place->assembly_path}, read_assembly_file,
                         true};
    debug_directory directory;
    bool is_new = false;
    if (TOKEN_TABLE(place->method_token) != TABLE_METHOD)
        return (source_line){0};
    kept_pdb *pdb = find_kept(store, id, place->assembly_path, &is_new);
    if (is_new && !open_beside(store, pdb, id, place->assembly_path, place->pdb_path) &&
        text_ends_with(place->assembly_path, ".dll") && debug_directory_read(&assembly, &directory))
        open_embedded(store, pdb, id, &assembly, &directory);
    return find_line(store, pdb, TOKEN_ROW(place->method_token), place->il_offset);
}

line_finder pdb_store_finder(pdb_store *store) {
    return (line_finder){store, find_traced_line};
}
