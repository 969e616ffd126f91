#include "output/markup.h"

#include "base/text.h"

static const char *entity_of(uint32_t codepoint) {
    switch (codepoint) {
    case '&':
        return "&amp;";
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '"':
        return "&quot;";
    case '\'':
        return "&#39;";
    default:
        return NULL;
    }
}

/* An XML parser refuses the whole file over U+FFFE or U+FFFF. */
static bool is_noncharacter(uint32_t codepoint) {
    return (codepoint & 0xfffe) == 0xfffe || (codepoint >= 0xfdd0 && codepoint <= 0xfdef);
}

void markup_add_text(buffer *out, const char *text) {
    buffer printable = {0};
    text_add_printable(&printable, text ? text : "");
    for (const char *at = buffer_text(&printable); *at;) {
        uint32_t codepoint = text_next(&at);
        const char *entity = entity_of(codepoint);
        if (entity)
            buffer_add_text(out, entity);
        else
            text_add_codepoint(out, is_noncharacter(codepoint) ? TEXT_REPLACEMENT : codepoint);
    }
    buffer_free(&printable);
}

void markup_add_element(buffer *out, const char *tag, const char *class_name, const char *text) {
    if (class_name)
        buffer_printf(out, "<%s class=\"%s\">", tag, class_name);
    else
        buffer_printf(out, "<%s>", tag);
    markup_add_text(out, text);
    buffer_printf(out, "</%s>", tag);
}
