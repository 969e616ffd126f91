/* A portable PDB: which line of which document each piece of a method's IL comes from. */
#pragma once

#include "memory/metadata/tables.h"

#define PDB_MAX_BYTES (64U << 20)
#define PDB_MAX_PATH 1024
#define PDB_ID_BYTES 20 /* a GUID, and a stamp */

/* `id` is that of the assembly's build, or the GUID alone. NULL if the bytes are damaged, or are
 * the PDB of another build. They are borrowed; metadata_free frees the result. */
metadata *pdb_open(span bytes, span id);

/* Replaces `out` with the PDB that an assembly holds in that form. */
bool pdb_inflate(span embedded, size_t most_bytes, buffer *out);

typedef struct {
    uint32_t document, line;
} pdb_line;

/* Line 0 where the compiler has hidden its own code, or the PDB does not say. The size of the
 * method's record is taken from `budget`; once that is spent, nothing is found. */
pdb_line pdb_find_line(const metadata *pdb, uint32_t method_row, uint32_t il_offset,
                       uint64_t *budget);

/* Replaces `out`. False if the document has no path, or too long a one. */
bool pdb_document_path(const metadata *pdb, uint32_t document, buffer *out);
