/* The last snapshot by type, or the paths to the type under the cursor. */
#include "analysis/heap/path_lines.h"
#include "tui/tabs.h"

enum {
    SIZE_COLUMN = 9,
    COUNT_COLUMN = 12,
    MOST_PATHS = 20,
};

static void pen_columns(pen *at, const heap_summary *summary, const heap_type *type) {
    int width = at->end - at->column;
    cell_style style = type ? STYLE_PLAIN : STYLE_FAINT;
    if (summary->has_deltas)
        pen_right(at, SIZE_COLUMN,
                  !type                   ? style
                  : type->bytes_delta > 0 ? STYLE_WARNING
                                          : STYLE_FAINT,
                  type ? format_change(format_size, (double)type->bytes_delta).text : "Growth");
    if (summary->has_deltas && width >= 60)
        pen_right(at, COUNT_COLUMN - 1, style,
                  type ? format_change(format_grouped, (double)type->count_delta).text
                       : "In count");
    if (!summary->has_deltas || width >= 40)
        pen_right(at, SIZE_COLUMN + summary->has_deltas, style,
                  type ? format_size((double)type->retained).text : "Retained");
    if (width >= (summary->has_deltas ? 100 : 60))
        pen_right(at, SIZE_COLUMN, style, type ? format_size((double)type->bytes).text : "Size");
    if (width >= (summary->has_deltas ? 80 : 40))
        pen_right(at, COUNT_COLUMN, style,
                  type ? format_grouped((double)type->count).text : "Count");
    at->column += 2;
    pen_name(at, at->end - at->column, style, type ? type->name : "Type");
}

static void draw_totals(const heap_state *heap, pen *at) {
    const heap_summary *summary = heap->summary;
    pen_printf(at, STYLE_BOLD, "%s objects, %s", format_grouped((double)summary->objects).text,
               format_size((double)summary->bytes).text);
    if (!summary->complete)
        pen_printf(at, STYLE_ALERT, "  Incomplete: %s", summary->shortfall);
    pen_printf(at, STYLE_PLAIN, " at %s UTC", time_of_day(heap->taken_ms).text);
    if (summary->has_deltas)
        pen_printf(at, STYLE_PLAIN, ", %s since %s",
                   format_change(format_size, (double)summary->bytes_delta).text,
                   time_of_day(heap->older_ms).text);
    else
        pen_text(at, STYLE_FAINT, ". Take another to see what grows.");
}

void draw_heap(view *state, frame *screen, area part) {
    heap_state *heap = &state->heap;
    if (!heap->summary) {
        draw_wrapped(screen, part, part.height > 3, STYLE_FAINT,
                     state->replay.is_on
                         ? "A recording holds no heap. 'clrwatch heap FILE' reads a snapshot."
                         : "Press s for a snapshot of the heap: its types, what holds them, and "
                           "from the second one on what grows. It forces a gen 2 GC.");
        return;
    }
    int above = part.height > 4 ? 2 : 0;
    pen at = pen_at(screen, part, above - 2);
    draw_totals(heap, &at);
    at = pen_at(screen, part, above - 1);
    pen_columns(&at, heap->summary, NULL);
    scroll_fit_cursor(&heap->types, (int)heap->summary->type_count, part.height - above);
    for (int i = 0; i < heap->types.page && heap->types.top + i < heap->types.count; i++) {
        at = pen_at(screen, part, above + i);
        pen_columns(&at, heap->summary, &heap->summary->types[heap->types.top + i]);
        if (heap->types.top + i == heap->types.cursor)
            frame_restyle(screen, at.row, part.left, part.left + part.width, STYLE_REVERSE);
    }
}

void draw_heap_paths(view *state, frame *screen, area part) {
    heap_state *heap = &state->heap;
    const heap_type *type = &heap->summary->types[heap->types.cursor];
    uint32_t steps[MOST_PATHS];
    size_t count = paths_to_type(heap->summary, type->id, steps, MOST_PATHS);
    count = count < MOST_PATHS ? count : MOST_PATHS;
    pen at = pen_at(screen, part, 0);
    pen_text(&at, STYLE_PLAIN, count ? "What holds " : "There is no more ");
    pen_name(&at, at.end - at.column, STYLE_BOLD, type->name);
    area list = {part.top + 1, part.left, part.height - 1, part.width};
    int lines = 0;
    for (size_t i = 0; i < count; i++) {
        path_lines path = path_lines_of(heap->summary, steps[i], true);
        lines += (int)path_row_count(&path) + 1;
    }
    scroll_fit(&heap->paths, lines, list.height);
    buffer text = {0};
    int line = -heap->paths.top;
    for (size_t i = 0; i < count; i++) {
        path_lines path = path_lines_of(heap->summary, steps[i], true);
        path.is_mixed = false; /* styles say it here */
        line++;
        for (size_t row = 0; row < path_row_count(&path); row++) {
            at = pen_at(screen, list, line++);
            buffer_truncate(&text, 0);
            bool is_own = path_add_row(&text, &path, row);
            pen_text(&at,
                     row == 0   ? STYLE_BOLD
                     : row == 1 ? STYLE_WARNING
                     : is_own   ? STYLE_PLAIN
                                : STYLE_FAINT,
                     text.data);
        }
    }
    buffer_free(&text);
}
