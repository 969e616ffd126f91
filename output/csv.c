#include "output/csv.h"

#include "base/text.h"

static bool starts_like_formula(const char *text) {
    char first = text[strspn(text, " \"")];
    return first && strchr("=+-@", first);
}

static bool is_plain(const char *text) {
    for (; *text; text++)
        if (*text < ' ' || *text > '~' || strchr(",;\"", *text))
            return false;
    return true;
}

void csv_add_field(buffer *out, const char *text) {
    buffer_add_char(out, ',');
    if (!starts_like_formula(text) && is_plain(text)) {
        buffer_add_text(out, text);
        return;
    }
    buffer safe = {0};
    text_add_printable(&safe, text);
    const char *quote = strpbrk(text, ",\"") ? "\"" : "";
    buffer_add_text(out, quote);
    for (size_t i = 0; i < safe.size; i++) {
        /* In many locales a spreadsheet starts a new cell at a semicolon. */
        if ((i == 0 || safe.data[i - 1] == ';') && starts_like_formula(safe.data + i))
            buffer_add_char(out, '\'');
        buffer_add_repeated(out, safe.data[i], safe.data[i] == '"' ? 2 : 1);
    }
    buffer_add_text(out, quote);
    buffer_free(&safe);
}
