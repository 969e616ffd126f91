/* A report of plain text, wrapped to the screen. */
#include "base/memory.h"
#include "base/text.h"
#include "tui/tabs.h"

enum {
    HANGING_INDENT = 2,
};

/* The report is paragraphs: its headline, its alerts, and then the rest. Each begins
 * with a line that is not indented, and > marks the app's frames. */
static cell_style style_of(const text_page *page, const char *line, size_t paragraph) {
    if (line[0] != ' ')
        return paragraph && paragraph <= page->alerts ? STYLE_ALERT : STYLE_BOLD;
    return text_starts_with(line, "  > ") ? STYLE_WARNING : STYLE_PLAIN;
}

/* The mark of the app's frame counts as indentation, so that it stays with its name. */
static void add_rows(text_page *page, const frame *screen, const char *line, cell_style style) {
    size_t lead = strspn(line, " >");
    size_t most = (size_t)page->width / 2;
    size_t indent = lead < most ? lead : 0;
    buffer piece = {0};
    const char *rest = line + indent;
    do {
        *(page_row *)ARRAY_PUSH(&page->rows) = (page_row){page->wrapped.size, style};
        if (piece.data)
            buffer_add_repeated(&page->wrapped, ' ', indent);
        else
            buffer_add(&page->wrapped, line, indent);
        frame_next_line(screen, &rest, page->width - (int)indent, &piece);
        buffer_add_char(&piece, 0);
        buffer_add(&page->wrapped, piece.data, piece.size);
        indent = lead + HANGING_INDENT < most ? lead + HANGING_INDENT : 0;
    } while (*rest);
    buffer_free(&piece);
}

static void wrap(text_page *page, const frame *screen, int width) {
    buffer line = {0};
    size_t paragraph = 0;
    page->width = width;
    page->rows.count = 0;
    buffer_truncate(&page->wrapped, 0);
    for (const char *at = page->report; *at; at += line.size + (at[line.size] != 0)) {
        buffer_truncate(&line, 0);
        buffer_add(&line, at, strcspn(at, "\n"));
        paragraph += !line.size;
        add_rows(page, screen, buffer_text(&line), style_of(page, buffer_text(&line), paragraph));
    }
    buffer_free(&line);
}

void draw_text_page(text_page *page, frame *screen, area part) {
    if (page->width != part.width)
        wrap(page, screen, part.width);
    scroll_fit(&page->place, (int)page->rows.count, part.height);
    for (int i = 0; i < page->place.page && page->place.top + i < page->place.count; i++) {
        const page_row *row = &page->rows.items[page->place.top + i];
        pen at = pen_at(screen, part, i);
        pen_text(&at, row->style, page->wrapped.data + row->start);
    }
}
