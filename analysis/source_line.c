#include "analysis/source_line.h"

#include "base/json.h"
#include "base/text.h"

#include <inttypes.h>

void source_line_pack(buffer *key, source_line source) {
    buffer_add_u32(key, source.line);
    buffer_add_text(key, source.line ? source.file : "");
}

source_line source_line_unpack(const char *packed) {
    uint32_t line = 0;
    memcpy(&line, packed, sizeof line);
    return (source_line){line ? packed + sizeof line : NULL, line};
}

const char *source_file_name(const char *path) {
    for (const char *mark; (mark = strpbrk(path, "/\\"));)
        path = mark + 1;
    return path;
}

void source_line_add_text(buffer *out, source_line source) {
    if (!source.line)
        return;
    buffer_add_text(out, " at ");
    text_add_printable(out, source_file_name(source.file));
    buffer_printf(out, ":%" PRIu32, source.line);
}

void source_line_add_member(buffer *out, const char *key, source_line source) {
    buffer text = {0};
    if (source.line)
        buffer_printf(&text, "%s:%" PRIu32, source.file, source.line);
    json_text_member(out, key, text.data);
    buffer_free(&text);
}
