#include "memory/metadata/pdb.h"

#define ZLIB_CONST
#include <zlib.h>

#define EMBEDDED_SIGNATURE 0x4244504d /* MPDB */
#define LAST_LINE 0x1fffffff
#define INFLATED_PIECE 16384

metadata *pdb_open(span bytes, span id) {
    metadata *pdb = bytes.size <= PDB_MAX_BYTES ? metadata_open(bytes) : NULL;
    span own = metadata_pdb_stream(pdb);
    if (own.size >= PDB_ID_BYTES && id.size && id.size <= PDB_ID_BYTES &&
        memcmp(own.data, id.data, id.size) == 0)
        return pdb;
    metadata_free(pdb);
    return NULL;
}

bool pdb_inflate(span embedded, size_t most_bytes, buffer *out) {
    cursor in = cursor_over(embedded);
    bool is_marked = cursor_u32(&in) == EMBEDDED_SIGNATURE;
    uint32_t size = cursor_u32(&in);
    z_stream stream = {.next_in = in.at, .avail_in = (uInt)in.left};
    buffer_truncate(out, 0);
    if (!is_marked || size > most_bytes || inflateInit2(&stream, -MAX_WBITS) != Z_OK)
        return false;
    int status = Z_OK;
    while (status == Z_OK && out->size <= size) {
        uint8_t piece[INFLATED_PIECE];
        stream.next_out = piece;
        stream.avail_out = sizeof piece;
        status = inflate(&stream, Z_NO_FLUSH);
        buffer_add(out, piece, sizeof piece - stream.avail_out);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END && out->size == size;
}

/* The sign is in the lowest bit, and the number's length says how far it extends. */
static int64_t read_signed(cursor *in) {
    size_t before = in->left;
    uint32_t value = metadata_read_number(in);
    size_t length = before - in->left;
    int64_t range = length == 1 ? 1 << 6 : length == 2 ? 1 << 13 : 1 << 28;
    return (int64_t)(value >> 1) - (value & 1 ? range : 0);
}

/* Reads the rest of a sequence point. `line` is that of the last point that was not hidden, or 0
 * before the first. Returns whether this one is visible. */
static bool read_point(cursor *in, int64_t *line) {
    uint32_t more_lines = metadata_read_number(in);
    uint32_t more_columns = metadata_read_number(in);
    if (!more_lines && !more_columns)
        return false;
    *line += *line ? read_signed(in) : metadata_read_number(in);
    metadata_read_number(in); /* the column */
    if (*line < 1 || *line > LAST_LINE)
        cursor_fail(in);
    return true;
}

pdb_line pdb_find_line(const metadata *pdb, uint32_t method_row, uint32_t il_offset,
                       uint64_t *budget) {
    cursor in = cursor_over(metadata_blob(pdb, TABLE_METHOD_LINES, method_row, 1));
    *budget -= in.left < *budget ? in.left : *budget;
    if (!*budget)
        return (pdb_line){0};
    metadata_read_number(&in); /* the signature of its locals */
    uint32_t document = metadata_cell(pdb, TABLE_METHOD_LINES, method_row, 0);
    if (!document)
        document = metadata_read_number(&in);
    pdb_line found = {0};
    int64_t line = 0;
    uint64_t offset = 0;
    for (bool is_first = true; in.left; is_first = false) {
        uint32_t step = metadata_read_number(&in);
        offset += step;
        if (offset > il_offset)
            break;
        if (!step && !is_first)
            document = metadata_read_number(&in);
        else
            found = read_point(&in, &line) ? (pdb_line){document, (uint32_t)line} : (pdb_line){0};
    }
    return in.failed ? (pdb_line){0} : found;
}

/* A path is a separator, and the places of its parts among the blobs. */
bool pdb_document_path(const metadata *pdb, uint32_t document, buffer *out) {
    cursor in = cursor_over(metadata_blob(pdb, TABLE_DOCUMENT, document, 0));
    char separator = (char)cursor_u8(&in);
    buffer_truncate(out, 0);
    if (in.left > PDB_MAX_PATH)
        return false;
    while (in.left) {
        span part = metadata_blob_at(pdb, metadata_read_number(&in));
        if (out->size + part.size > PDB_MAX_PATH)
            return false;
        buffer_add(out, part.data, part.size);
        if (in.left && separator)
            buffer_add_char(out, separator);
    }
    return !in.failed && out->size && strlen(out->data) == out->size;
}
