#include "tui/picker.h"

#include "tui/footer.h"
#include "tui/widgets.h"

#include <math.h>

typedef struct {
    int name, runtime, user, container;
} picker_widths;

static void settle_cursor(picker *state) {
    scroll_fit_cursor(&state->place, (int)state->count, state->place.page);
    state->chosen_pid = state->count ? state->entries[state->place.cursor].pid : 0;
}

void picker_show(picker *state, const picker_entry *entries, size_t count) {
    state->entries = entries;
    state->count = count;
    state->has_looked = true;
    for (size_t i = 0; i < count; i++)
        if (entries[i].pid == state->chosen_pid)
            state->place.cursor = (int)i;
    settle_cursor(state);
}

picker_outcome picker_press(picker *state, keypress key) {
    if (key == 'q' || key == 'Q' || key == PRESS_ESCAPE)
        return PICKER_QUIT;
    state->place.cursor += scroll_step(&state->place, key);
    settle_cursor(state);
    return key == PRESS_ENTER && state->count ? PICKER_CHOSE : PICKER_GOES_ON;
}

static int widened(const frame *screen, int width, const char *text, double most) {
    return (int)fmax(width, fmin(frame_text_width(screen, text), most));
}

static picker_widths measure(const picker *state, const frame *screen) {
    picker_widths widths = {4, 7, 4, 0};
    for (size_t i = 0; i < state->count; i++) {
        const picker_entry *entry = &state->entries[i];
        widths.name = widened(screen, widths.name, entry->name, fmax(screen->width / 3.0, 10));
        widths.runtime = widened(screen, widths.runtime, entry->runtime, 12);
        widths.user = widened(screen, widths.user, entry->user, 12);
        widths.container = entry->container[0] ? 12 : widths.container;
    }
    return widths;
}

static void pen_entry(pen *at, picker_widths widths, const picker_entry *entry, cell_style style) {
    pen_right(at, 7, style, entry->pid ? format_exact(entry->pid).text : "PID");
    at->column += 2;
    pen_name(at, widths.name, style, entry->name);
    if (at->end - at->column < 9)
        return;
    pen_right(at, 9, style, entry->pid ? brief_value(entry->rss, "B").text : "RSS");
    at->column += 2;
    pen_left(at, widths.runtime + 2, style, entry->runtime);
    pen_left(at, widths.user + 2, style, entry->user);
    if (widths.container)
        pen_left(at, widths.container + 2, style, entry->container);
    pen_text(at, STYLE_FAINT, entry->command);
}

void picker_draw(picker *state, frame *screen) {
    static const picker_entry heading = {0, "NAME", "RUNTIME", "USER", "CONTAINER", "COMMAND", 0};
    area all = {0, 0, screen->height - 1, screen->width};
    int above = screen->height >= 8 ? 3 : 1;
    pen at = pen_at(screen, all, 0);
    pen_text(&at, STYLE_BOLD, "clrwatch");
    pen_text(&at, STYLE_PLAIN, "  Choose a .NET process to monitor");
    picker_widths widths = measure(state, screen);
    at = pen_at(screen, all, above - 1);
    if (!state->count)
        draw_wrapped(screen, all, above > 1 ? 2 : 1, STYLE_FAINT,
                     state->has_looked ? state->hint : "Looking...");
    else if (above > 1)
        pen_entry(&at, widths, &heading, STYLE_FAINT);
    scroll_fit_cursor(&state->place, (int)state->count, all.height - above);
    for (int i = state->place.top;
         i < state->place.count && i - state->place.top < all.height - above; i++) {
        at = pen_at(screen, all, above + i - state->place.top);
        pen_entry(&at, widths, &state->entries[i], STYLE_PLAIN);
        if (i == state->place.cursor)
            frame_restyle(screen, at.row, 0, screen->width, STYLE_REVERSE);
    }
    draw_hints(screen,
               (const char *const[]){"Up/Down", "choose", "Enter", "monitor", "q", "quit", NULL});
}
