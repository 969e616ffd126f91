#include "base/json.h"

#include "base/format.h"
#include "base/text.h"

#include <math.h>

void json_add_text(buffer *out, const char *text) {
    if (!text) {
        buffer_add_text(out, "null");
        return;
    }
    buffer_add_char(out, '"');
    while (*text) {
        uint32_t codepoint = text_next(&text);
        if (codepoint == '"' || codepoint == '\\')
            buffer_add_char(out, '\\');
        if (text_is_control(codepoint))
            buffer_printf(out, "\\u%04x", codepoint);
        else
            text_add_codepoint(out, codepoint);
    }
    buffer_add_char(out, '"');
}

void json_add_key(buffer *out, const char *key) {
    if (out->size && out->data[out->size - 1] != '{')
        buffer_add_char(out, ',');
    json_add_text(out, key);
    buffer_add_char(out, ':');
}

void json_text_member(buffer *out, const char *key, const char *text) {
    json_add_key(out, key);
    json_add_text(out, text);
}

void json_number_member(buffer *out, const char *key, double value) {
    json_add_key(out, key);
    buffer_add_text(out, isfinite(value) ? format_exact(value).text : "null");
}
