/* The portable PDBs of a target's assemblies, each read once, when it is first needed. */
#pragma once

#include "analysis/source_line.h"
#include "memory/metadata/debug_directory.h"

#define PDB_STORE_MAX_ASSEMBLIES 4096
#define PDB_STORE_MAX_BYTES (128U << 20) /* that are read and inflated, in all */
#define PDB_STORE_MAX_STEPS 500000000    /* through the maps of all methods that are looked up */

typedef struct {
    void *context;
    /* Replaces `out` with up to `size` bytes of the file. The path is the target's claim. */
    void (*read)(void *context, const char *path, uint64_t offset, size_t size, buffer *out);
    void (*close)(void *context); /* may be NULL */
} pdb_file_reader;

typedef struct pdb_store pdb_store;

pdb_store *pdb_store_new(pdb_file_reader files);
/* Accepts NULL. */
void pdb_store_free(pdb_store *store);

/* What is left of PDB_STORE_MAX_STEPS, for callers that search a map of their own first. */
uint64_t *pdb_store_budget(pdb_store *store);

/* Of an assembly as it is loaded, whose `path` may be NULL. The file lasts as long as the store. */
source_line pdb_store_find_line(pdb_store *store, const char *path, const pe_image *assembly,
                                const debug_directory *directory, uint32_t method_row,
                                uint32_t il_offset);

/* For the assemblies that a trace names. Borrows the store. */
line_finder pdb_store_finder(pdb_store *store);
