#include "output/csv.h"

#include "base/text.h"

static bool is_plain(const char *text) {
    for (; *text; text++)
        if (*text < ' ' || *text > '~' || *text == ',' || *text == '"')
            return false;
    return true;
}

void csv_add_field(buffer *out, const char *text) {
    char first = text[strspn(text, " ")];
    bool is_formula = first && strchr("=+-@", first);
    buffer_add_char(out, ',');
    if (!is_formula && is_plain(text)) {
        buffer_add_text(out, text);
        return;
    }
    buffer safe = {0};
    buffer_add_text(&safe, is_formula ? "'" : "");
    text_add_printable(&safe, text);
    const char *quote = strpbrk(text, ",\"") ? "\"" : "";
    buffer_add_text(out, quote);
    for (size_t i = 0; i < safe.size; i++)
        buffer_add_repeated(out, safe.data[i], safe.data[i] == '"' ? 2 : 1);
    buffer_add_text(out, quote);
    buffer_free(&safe);
}
