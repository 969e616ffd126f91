/* A line of the app's source code. */
#pragma once

#include "base/buffer.h"

/* Zero is unknown. */
typedef struct {
    const char *file; /* the path at the time of the build: the target's text */
    uint32_t line;
} source_line;

/* For the end of an interned key, whose NUL ends the file. The result borrows the key. */
void source_line_pack(buffer *key, source_line source);
source_line source_line_unpack(const char *packed);

/* " at Orders.cs:12", without the folders; nothing if it is unknown. */
void source_line_add_text(buffer *out, source_line source);
/* "/src/Shop/Orders.cs:12" or null, as a member of a JSON object. */
void source_line_add_member(buffer *out, const char *key, source_line source);

/* The last part of a path, which may have been made on Windows. */
const char *source_file_name(const char *path);

#define PDB_GUID_BYTES 16

/* A place in a method's IL, with what a trace says of the method's assembly. */
typedef struct {
    const char *assembly_path, *pdb_path;
    uint8_t pdb_guid[PDB_GUID_BYTES];
    uint32_t method_token, il_offset;
} il_place;

/* Zero finds nothing. The files that it gives last as long as its context. */
typedef struct {
    void *context;
    source_line (*find)(void *context, const il_place *place);
} line_finder;
