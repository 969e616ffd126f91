#include "tui/frame.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <wchar.h>

#define ELLIPSIS 0x2026

frame frame_new(int width, int height, bool unicode) {
    frame screen = {width, height, unicode,
                    must_alloc((size_t)width * (size_t)height * sizeof(cell))};
    for (int i = 0; i < width * height; i++)
        screen.cells[i].glyph = ' ';
    return screen;
}

void frame_free(frame *screen) {
    free(screen->cells);
    *screen = (frame){0};
}

static cell *cell_at(const frame *screen, int row, int column) {
    bool inside = row >= 0 && row < screen->height && column >= 0 && column < screen->width;
    return inside ? &screen->cells[row * screen->width + column] : NULL;
}

cell frame_get(const frame *screen, int row, int column) {
    const cell *found = cell_at(screen, row, column);
    return found ? *found : (cell){' ', STYLE_PLAIN};
}

/* Overwriting half of a wide glyph blanks its other half. */
static void overwrite(frame *screen, int row, int column, cell content) {
    cell *place = cell_at(screen, row, column);
    if (!place)
        return;
    if (!place->glyph && content.glyph)
        place[-1].glyph = ' ';
    if (!frame_get(screen, row, column + 1).glyph)
        place[1].glyph = ' ';
    *place = content;
}

void frame_set(frame *screen, int row, int column, uint32_t glyph, char ascii, cell_style style) {
    overwrite(screen, row, column, (cell){screen->unicode ? glyph : (uint32_t)ascii, style});
}

void frame_clear(frame *screen, area part) {
    for (int row = part.top; row < part.top + part.height; row++)
        for (int column = part.left; column < part.left + part.width; column++)
            overwrite(screen, row, column, (cell){' ', STYLE_PLAIN});
}

void frame_restyle(frame *screen, int row, int column, int end, cell_style style) {
    for (; column < end; column++) {
        cell *place = cell_at(screen, row, column);
        if (place)
            place->style = style;
    }
}

/* Steps over one character, replacing it if it cannot be shown, and returns its width. */
static int next_glyph(const frame *screen, const char **text, uint32_t *glyph) {
    *glyph = text_next(text);
    int width = *glyph < 0x80 ? 1 : screen->unicode ? wcwidth((wchar_t)*glyph) : -1;
    if (width < 0)
        *glyph = '?';
    return width < 0 ? 1 : width;
}

static int measure(const frame *screen, const char *printable) {
    int columns = 0;
    for (uint32_t glyph = 0; *printable;)
        columns += next_glyph(screen, &printable, &glyph);
    return columns;
}

/* Borrows `text` itself if that is plain ASCII, as most is. */
static const char *made_printable(const char *text, buffer *room) {
    const char *at = text;
    while (*at >= ' ' && *at < 0x7f)
        at++;
    if (!*at)
        return text;
    text_add_printable(room, text);
    return buffer_text(room);
}

int frame_text_width(const frame *screen, const char *text) {
    buffer room = {0};
    int columns = measure(screen, made_printable(text, &room));
    buffer_free(&room);
    return columns;
}

pen pen_at(frame *screen, area part, int line) {
    int end = part.left + part.width < screen->width ? part.left + part.width : screen->width;
    return (pen){screen, part.top + line, part.left,
                 line >= 0 && line < part.height ? end : part.left};
}

/* Combining marks have no cell of their own, and are left out. */
static void write_until(pen *at, int end, cell_style style, const char *printable) {
    for (uint32_t glyph = 0; *printable;) {
        int width = next_glyph(at->screen, &printable, &glyph);
        if (at->column + width > end)
            return;
        for (int half = 0; half < width; half++)
            overwrite(at->screen, at->row, at->column++, (cell){half ? 0 : glyph, style});
    }
}

void pen_text(pen *at, cell_style style, const char *text) {
    if (at->column >= at->end)
        return;
    buffer room = {0};
    const char *printable = made_printable(text, &room);
    bool is_cut = at->column + measure(at->screen, printable) > at->end;
    write_until(at, at->end - is_cut, style, printable);
    if (is_cut) {
        pen_glyph(at, ELLIPSIS, '~', style);
        at->column = at->end;
    }
    buffer_free(&room);
}

void pen_printf(pen *at, cell_style style, const char *format, ...) {
    buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    pen_text(at, style, buffer_text(&text));
    buffer_free(&text);
}

void pen_glyph(pen *at, uint32_t glyph, char ascii, cell_style style) {
    if (at->column < at->end)
        frame_set(at->screen, at->row, at->column++, glyph, ascii, style);
}

static pen take_field(pen *at, int width) {
    pen field = *at;
    at->column += width;
    field.end = at->column < at->end ? at->column : at->end;
    return field;
}

void pen_left(pen *at, int width, cell_style style, const char *text) {
    pen field = take_field(at, width);
    pen_text(&field, style, text);
}

void pen_right(pen *at, int width, cell_style style, const char *text) {
    pen field = take_field(at, width);
    int spare = field.end - field.column - frame_text_width(at->screen, text);
    field.column += spare > 0 ? spare : 0;
    pen_text(&field, style, text);
}

void pen_name(pen *at, int width, cell_style style, const char *text) {
    pen field = take_field(at, width);
    buffer room = {0};
    const char *rest = made_printable(text, &room);
    int left = measure(at->screen, rest);
    if (field.column + left > field.end) {
        write_until(&field, field.column + (field.end - field.column) * 2 / 5, style, rest);
        pen_glyph(&field, ELLIPSIS, '~', style);
        for (uint32_t glyph = 0; *rest && field.column + left > field.end;)
            left -= next_glyph(at->screen, &rest, &glyph);
    }
    write_until(&field, field.end, style, rest);
    buffer_free(&room);
}

bool pen_at_end(pen *at, cell_style style, const char *text) {
    pen field = *at;
    field.column = at->end - frame_text_width(at->screen, text);
    if (field.column <= at->column)
        return false;
    at->end = field.column - 1;
    pen_text(&field, style, text);
    return true;
}

void frame_next_line(const frame *screen, const char **text, int width, buffer *line) {
    const char *end = *text;
    const char *space = NULL;
    for (int columns = 0; *end;) {
        const char *next = end;
        uint32_t glyph = 0;
        columns += next_glyph(screen, &next, &glyph);
        space = glyph == ' ' && end > *text ? end : space;
        if (columns > width && end > *text)
            break;
        end = next;
    }
    end = *end && space ? space : end;
    buffer_truncate(line, 0);
    buffer_add(line, *text, (size_t)(end - *text));
    *text = end + (*end == ' ');
}

void frame_add_row_text(const frame *screen, int row, buffer *out) {
    int end = screen->width;
    while (end > 0 && frame_get(screen, row, end - 1).glyph == ' ')
        end--;
    for (int column = 0; column < end; column++)
        if (frame_get(screen, row, column).glyph)
            text_add_codepoint(out, frame_get(screen, row, column).glyph);
}
