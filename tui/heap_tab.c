/* The last snapshot by type and by holder, or the paths to the one under the cursor. */
#include "analysis/heap/path_lines.h"
#include "tui/tabs.h"

enum {
    SIZE_COLUMN = 9,
    COUNT_COLUMN = 12,
    MOST_PATHS = 20,
    /* Below this, only the list with the cursor shows. */
    LEAST_HEIGHT_FOR_BOTH = 12,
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

static void draw_invitation(const view *state, frame *screen, area part) {
    static const char *const costs[] = {
        [VIEW_FROM_EITHER] =
            "It pauses the process while its memory is copied, and forces no GC. If that "
            "memory cannot be read, the runtime is asked, which forces a gen 2 GC.",
        [VIEW_FROM_RUNTIME] = "It forces a gen 2 GC.",
        [VIEW_FROM_MEMORY] = "It pauses the process while its memory is copied, and forces no GC."};
    buffer text = {0};
    if (state->replay.is_on)
        buffer_add_text(&text, "A recording holds no heap. 'clrwatch heap FILE' reads a snapshot.");
    else
        buffer_printf(&text,
                      "Press s for a snapshot of the heap: its types, what holds them, and "
                      "from the second one on what grows. %s",
                      costs[state->source]);
    draw_wrapped(screen, part, part.height > 3, STYLE_FAINT, text.data);
    buffer_free(&text);
}

static void draw_types(heap_state *heap, frame *screen, area part, int above) {
    pen at = pen_at(screen, part, above - 1);
    pen_columns(&at, heap->summary, NULL);
    scroll_fit_cursor(&heap->types, (int)heap->summary->type_count, part.height - above);
    for (int i = 0; i < heap->types.page && heap->types.top + i < heap->types.count; i++) {
        at = pen_at(screen, part, above + i);
        pen_columns(&at, heap->summary, &heap->summary->types[heap->types.top + i]);
        if (heap->types.top + i == heap->types.cursor && !heap->is_in_holders)
            frame_restyle(screen, at.row, part.left, part.left + part.width, STYLE_REVERSE);
    }
}

/* The heading, if there is no `holder`. */
static void pen_holder(pen *at, const heap_summary *summary, const heap_holder *holder) {
    cell_style style = holder ? STYLE_PLAIN : STYLE_FAINT;
    bool is_wide = at->end - at->column >= 100;
    pen_right(at, SIZE_COLUMN, style, holder ? format_size((double)holder->bytes).text : "Held");
    if (is_wide)
        pen_right(at, COUNT_COLUMN, style,
                  holder ? format_grouped((double)holder->objects).text : "Objects");
    at->column += 2;
    if (!holder) {
        pen_text(at, style, "The biggest single holders");
        return;
    }
    buffer text = {0};
    path_lines path = path_lines_of(summary, holder->biggest, true);
    path_add_holder(&text, &path);
    bool is_shared = summary->steps[holder->step].retained < holder->bytes / 2;
    pen_printf(at, style, "%s%s", text.data, is_shared ? " (shared)" : "");
    buffer_free(&text);
}

static void draw_holders(heap_state *heap, frame *screen, area part, int above) {
    scroll *list = &heap->holders;
    pen at = pen_at(screen, part, above - 1);
    pen_holder(&at, heap->summary, NULL);
    scroll_fit_cursor(list, (int)heap->summary->holder_count, part.height - above);
    for (int i = 0; i < list->page && list->top + i < list->count; i++) {
        at = pen_at(screen, part, above + i);
        pen_holder(&at, heap->summary, &heap->summary->holders[list->top + i]);
        if (list->top + i == list->cursor && heap->is_in_holders)
            frame_restyle(screen, at.row, part.left, part.left + part.width, STYLE_REVERSE);
    }
}

void draw_heap(view *state, frame *screen, area part) {
    heap_state *heap = &state->heap;
    if (!heap->summary) {
        draw_invitation(state, screen, part);
        return;
    }
    int above = part.height > 4 ? 2 : 0;
    pen at = pen_at(screen, part, above - 2);
    draw_totals(heap, &at);
    int rows = (int)heap->summary->holder_count;
    rows = rows < part.height / 4 ? rows : part.height / 4;
    if (!rows || part.height < LEAST_HEIGHT_FOR_BOTH) {
        (heap->is_in_holders ? draw_holders : draw_types)(heap, screen, part, above);
        return;
    }
    int upper = part.height - rows - 2;
    draw_types(heap, screen, (area){part.top, part.left, upper, part.width}, above);
    draw_holders(heap, screen, part, upper + 2);
}

/* Writes the heading, and returns how many paths there are to show. */
static size_t find_paths(const heap_state *heap, pen *at, uint32_t steps[MOST_PATHS]) {
    if (heap->is_in_holders) {
        const heap_holder *holder = &heap->summary->holders[heap->holders.cursor];
        steps[0] = holder->biggest;
        pen_printf(at, STYLE_PLAIN, "The biggest part of the %s that it holds: ",
                   format_size((double)holder->bytes).text);
        pen_name(at, at->end - at->column, STYLE_BOLD,
                 path_step_name(heap->summary, &heap->summary->steps[steps[0]]));
        return 1;
    }
    const heap_type *type = &heap->summary->types[heap->types.cursor];
    size_t count = paths_to_type(heap->summary, type->id, steps, MOST_PATHS);
    pen_text(at, STYLE_PLAIN, count ? "What holds " : "There is no more ");
    pen_name(at, at->end - at->column, STYLE_BOLD, type->name);
    return count < MOST_PATHS ? count : MOST_PATHS;
}

void draw_heap_paths(view *state, frame *screen, area part) {
    heap_state *heap = &state->heap;
    uint32_t steps[MOST_PATHS];
    pen at = pen_at(screen, part, 0);
    size_t count = find_paths(heap, &at, steps);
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
