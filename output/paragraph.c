#include "output/paragraph.h"

#include "base/text.h"

enum {
    LINE_WIDTH = 80
};

void paragraph_add(buffer *out, const char *label, const char *text, bool wraps) {
    buffer clean = {0};
    text_add_printable(&clean, text);
    int indent = label ? PARAGRAPH_LABEL_WIDTH : 0;
    if (label)
        buffer_printf(out, "  %-*s", indent - 2, label);
    size_t column = (size_t)indent;
    for (const char *word = buffer_text(&clean); *word;) {
        size_t length = strcspn(word + 1, " ") + 1;
        if (wraps && word[0] == ' ' && column + length > LINE_WIDTH) {
            buffer_printf(out, "\n%*s", indent, "");
            column = (size_t)indent;
            word++;
            length--;
        }
        buffer_add(out, word, length);
        column += length;
        word += length;
    }
    buffer_add_char(out, '\n');
    buffer_free(&clean);
}
