#include "base/text.h"

#include "base/memory.h"

#include <ctype.h>

uint32_t text_next(const char **text) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *at = (const unsigned char *)*text;
    (*text)++;
    if (at[0] < 0x80)
        return at[0];
    if (at[0] < 0xc2 || at[0] > 0xf4)
        return TEXT_REPLACEMENT;
    unsigned extra = at[0] >= 0xf0 ? 3 : at[0] >= 0xe0 ? 2 : 1;
    uint32_t codepoint = at[0] & (0x3fU >> extra);
    for (unsigned i = 1; i <= extra; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return TEXT_REPLACEMENT;
        codepoint = codepoint << 6 | (at[i] & 0x3fU);
    }
    if (codepoint < least[extra] || codepoint > 0x10ffff || (codepoint & ~0x7ffU) == 0xd800)
        return TEXT_REPLACEMENT;
    *text += extra;
    return codepoint;
}

void text_add_codepoint(buffer *out, uint32_t codepoint) {
    static const unsigned lead[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned extra = codepoint < 0x80 ? 0 : codepoint < 0x800 ? 1 : codepoint < 0x10000 ? 2 : 3;
    buffer_add_char(out, (char)(lead[extra] | codepoint >> (6 * extra)));
    while (extra--)
        buffer_add_char(out, (char)(0x80 | (codepoint >> (6 * extra) & 0x3f)));
}

bool text_is_utf8(const char *text) {
    while (*text) {
        const char *start = text;
        if (text_next(&text) == TEXT_REPLACEMENT && text == start + 1)
            return false;
    }
    return true;
}

bool text_is_control(uint32_t codepoint) {
    return codepoint < 0x20 || (codepoint >= 0x7f && codepoint < 0xa0) ||
           (codepoint >= 0x2028 && codepoint <= 0x202e) ||
           (codepoint >= 0x2066 && codepoint <= 0x2069);
}

void text_add_printable(buffer *out, const char *text) {
    while (*text) {
        uint32_t codepoint = text_next(&text);
        if (!text_is_control(codepoint))
            text_add_codepoint(out, codepoint);
        else if (codepoint < 0x100)
            buffer_printf(out, "\\x%02x", codepoint);
        else
            buffer_printf(out, "\\u%04x", codepoint);
    }
}

bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *text_basename(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *text_trimmed(const char *text, size_t length) {
    for (; length && strchr(" \t\r\n", *text); length--)
        text++;
    while (length && strchr(" \t\r\n", text[length - 1]))
        length--;
    return must_strndup(text, length);
}

void text_copy(char *out, size_t size, const char *text) {
    size_t length = strnlen(text, size - 1);
    memcpy(out, text, length);
    out[length] = '\0';
}

enum {
    SPELLING_MAX_LENGTH = 63
};

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static size_t edit_distance(const char *a, const char *b) {
    size_t row[SPELLING_MAX_LENGTH + 1];
    size_t b_length = strnlen(b, SPELLING_MAX_LENGTH);
    for (size_t j = 0; j <= SPELLING_MAX_LENGTH; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b_length; j++) {
            bool differs = tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]);
            size_t best = smaller(diagonal + differs, smaller(row[j], row[j - 1]) + 1);
            diagonal = row[j];
            row[j] = best;
        }
    }
    return row[b_length];
}

void spelling_offer(spelling *search, const char *candidate) {
    size_t distance = edit_distance(search->word, candidate);
    if (!search->nearest || distance < search->distance) {
        search->nearest = candidate;
        search->distance = distance;
    }
}
