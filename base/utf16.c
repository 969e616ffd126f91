#include "base/utf16.h"

#include "base/text.h"

static bool is_high_surrogate(uint32_t unit) {
    return (unit & 0xfc00) == 0xd800;
}

static bool is_low_surrogate(uint32_t unit) {
    return (unit & 0xfc00) == 0xdc00;
}

void utf16_decode(buffer *out, span units) {
    cursor in = cursor_over(units);
    for (uint32_t unit = cursor_u16(&in); unit; unit = cursor_u16(&in)) {
        if (is_high_surrogate(unit)) {
            cursor ahead = in;
            uint32_t low = cursor_u16(&ahead);
            if (is_low_surrogate(low)) {
                unit = 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff));
                in = ahead;
            } else {
                unit = TEXT_REPLACEMENT;
            }
        } else if (is_low_surrogate(unit)) {
            unit = TEXT_REPLACEMENT;
        }
        text_add_codepoint(out, unit);
    }
}

char *utf16_to_text(span units) {
    buffer text = {0};
    utf16_decode(&text, units);
    return buffer_release(&text);
}

void utf16_encode(buffer *out, const char *text) {
    while (*text) {
        uint32_t codepoint = text_next(&text);
        if (codepoint >= 0x10000) {
            buffer_add_u16(out, (uint16_t)(0xd800 | (codepoint - 0x10000) >> 10));
            codepoint = 0xdc00 | (codepoint & 0x3ff);
        }
        buffer_add_u16(out, (uint16_t)codepoint);
    }
}

bool utf16_equals(span units, const char *ascii) {
    size_t at = 0;
    for (; *ascii && at + 1 < units.size; ascii++, at += 2)
        if (((units.data[at] ^ (uint8_t)*ascii) | units.data[at + 1] | (*ascii & 0x80)) != 0)
            return false;
    return !*ascii && at == units.size;
}
