/* The last report of the threads' stacks, wrapped to the screen. */
#include "base/memory.h"
#include "base/text.h"
#include "tui/tabs.h"

enum {
    HANGING_INDENT = 2,
};

/* The report is paragraphs: its headline, one for each deadlock, and then the rest. Each begins
 * with a line that is not indented, and > marks the app's frames. */
static cell_style style_of(const stacks_state *stacks, const char *line, size_t paragraph) {
    if (line[0] != ' ')
        return paragraph && paragraph <= stacks->deadlocks ? STYLE_ALERT : STYLE_BOLD;
    return text_starts_with(line, "  > ") ? STYLE_WARNING : STYLE_PLAIN;
}

/* The mark of the app's frame counts as indentation, so that it stays with its name. */
static void add_rows(stacks_state *stacks, const frame *screen, const char *line,
                     cell_style style) {
    size_t lead = strspn(line, " >");
    size_t most = (size_t)stacks->width / 2;
    size_t indent = lead < most ? lead : 0;
    buffer piece = {0};
    const char *rest = line + indent;
    do {
        *(stacks_row *)ARRAY_PUSH(&stacks->rows) = (stacks_row){stacks->wrapped.size, style};
        if (piece.data)
            buffer_add_repeated(&stacks->wrapped, ' ', indent);
        else
            buffer_add(&stacks->wrapped, line, indent);
        frame_next_line(screen, &rest, stacks->width - (int)indent, &piece);
        buffer_add_char(&piece, 0);
        buffer_add(&stacks->wrapped, piece.data, piece.size);
        indent = lead + HANGING_INDENT < most ? lead + HANGING_INDENT : 0;
    } while (*rest);
    buffer_free(&piece);
}

static void wrap(stacks_state *stacks, const frame *screen, int width) {
    buffer line = {0};
    size_t paragraph = 0;
    stacks->width = width;
    stacks->rows.count = 0;
    buffer_truncate(&stacks->wrapped, 0);
    for (const char *at = stacks->report; *at; at += line.size + (at[line.size] != 0)) {
        buffer_truncate(&line, 0);
        buffer_add(&line, at, strcspn(at, "\n"));
        paragraph += !line.size;
        add_rows(stacks, screen, buffer_text(&line),
                 style_of(stacks, buffer_text(&line), paragraph));
    }
    buffer_free(&line);
}

static const char *invitation(const view *state) {
    if (state->replay.is_on)
        return "A recording holds no stacks. 'clrwatch stacks DUMP' reads a dump.";
    if (state->source == VIEW_FROM_RUNTIME)
        return "Press w for where each thread is, by the runtime's sampler. That cannot see locks, "
               "exceptions or async calls.";
    return "Press w for where each thread is, with locks, deadlocks, exceptions and waiting async "
           "calls. It pauses the process while its memory is copied.";
}

void draw_stacks(view *state, frame *screen, area part) {
    stacks_state *stacks = &state->stacks;
    if (!stacks->report) {
        draw_wrapped(screen, part, part.height > 3, STYLE_FAINT, invitation(state));
        return;
    }
    if (stacks->width != part.width)
        wrap(stacks, screen, part.width);
    scroll_fit(&stacks->place, (int)stacks->rows.count, part.height);
    for (int i = 0; i < stacks->place.page && stacks->place.top + i < stacks->place.count; i++) {
        const stacks_row *row = &stacks->rows.items[stacks->place.top + i];
        pen at = pen_at(screen, part, i);
        pen_text(&at, row->style, stacks->wrapped.data + row->start);
    }
}
