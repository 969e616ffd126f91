#include "tui/frame.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <wchar.h>

frame frame_new(size_t width, size_t height, bool unicode) {
    return (frame){width, height, unicode, must_alloc(height * sizeof(frame_line))};
}

void frame_free(frame *screen) {
    for (size_t row = 0; row < screen->height; row++)
        buffer_free(&screen->lines[row].text);
    free(screen->lines);
    *screen = (frame){0};
}

/* Steps over one character, replacing it if it cannot be shown, and returns its width. */
static size_t next_glyph(const frame *screen, const char **text, uint32_t *glyph) {
    *glyph = text_next(text);
    int width = *glyph < 0x80 ? 1 : screen->unicode ? wcwidth((wchar_t)*glyph) : -1;
    if (width < 0)
        *glyph = '?';
    return width < 0 ? 1 : (size_t)width;
}

size_t frame_text_width(const frame *screen, const char *text) {
    buffer printable = {0};
    text_add_printable(&printable, text);
    size_t columns = 0;
    uint32_t glyph = 0;
    for (const char *at = buffer_text(&printable); *at;)
        columns += next_glyph(screen, &at, &glyph);
    buffer_free(&printable);
    return columns;
}

void frame_put(frame *screen, size_t row, size_t column, size_t end, const char *text) {
    if (end > screen->width)
        end = screen->width;
    if (row >= screen->height || column >= end || screen->lines[row].columns >= end)
        return;
    frame_line *line = &screen->lines[row];
    if (line->columns < column) {
        buffer_add_repeated(&line->text, ' ', column - line->columns);
        line->columns = column;
    }
    bool is_cut = line->columns + frame_text_width(screen, text) > end;
    buffer printable = {0};
    text_add_printable(&printable, text);
    for (const char *at = buffer_text(&printable); *at;) {
        uint32_t glyph = 0;
        size_t width = next_glyph(screen, &at, &glyph);
        if (line->columns + width > end - is_cut)
            break;
        text_add_codepoint(&line->text, glyph);
        line->columns += width;
    }
    buffer_free(&printable);
    if (is_cut) {
        text_add_codepoint(&line->text, screen->unicode ? 0x2026 : '~');
        line->columns++;
    }
}
