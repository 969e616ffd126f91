#include "tui/layout.h"

#include "base/format.h"
#include "base/memory.h"
#include "tui/table.h"

#include <math.h>

enum {
    ROOMY_HEIGHT = 12,
    MAX_MESSAGE_LINES = 3,
};

static void put_status(const view *state, frame *screen, size_t row, size_t column) {
    buffer text = {0};
    buffer_add_text(&text, "Status: ");
    if (state->paused)
        buffer_add_text(&text, "Paused");
    else if (state->exited)
        buffer_add_text(&text, "Exited");
    else if (state->silent_s)
        buffer_printf(&text, "Runtime silent for %d s", state->silent_s);
    else
        buffer_add_text(&text, state->attached ? "Running" : "Waiting");
    buffer_printf(&text, "    %s", state->title);
    frame_put(screen, row, column, screen->width, text.data);
    buffer_free(&text);
}

/* The vitals come last in the table, so those that matter most stand here too. */
static void put_summary(const view *state, frame *screen, size_t row) {
    static const vital_id chosen[] = {VITAL_HEAP, VITAL_RSS, VITAL_LIMIT, VITAL_CPU,
                                      VITAL_GC_PAUSE};
    buffer text = {0};
    for (size_t i = 0; i < ARRAY_LEN(chosen); i++) {
        vital_id id = chosen[i];
        if (id >= state->row_capacity || !state->rows[id].series ||
            isnan(state->rows[id].shown.value))
            continue;
        double value = state->rows[id].shown.value;
        buffer_printf(&text, "%s%s ", text.size ? "   " : "", vitals[id].name);
        if (vital_is_size(id))
            buffer_add_text(&text, format_size(value).text);
        else
            buffer_printf(&text, "%.1f%%", value);
    }
    frame_put(screen, row, 4, screen->width, buffer_text(&text));
    buffer_free(&text);
}

static void put_position(const view *state, frame *screen, size_t row, size_t lines) {
    buffer text = {0};
    buffer_printf(&text,
                  " Lines %zu-%zu of %zu. Scroll with the arrows, PgUp, PgDn, Home and End. ",
                  state->scroll + 1, state->scroll + state->page, lines);
    frame_put(screen, row, 0, screen->width, text.data);
    screen->lines[row].style = STYLE_REVERSE;
    buffer_free(&text);
}

static void put_messages(const view *state, frame *screen, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const view_message *message = &state->messages[state->message_count - count + i];
        size_t row = screen->height - count + i;
        frame_put(screen, row, 0, screen->width, message->text);
        if (message->kind >= EVENT_FIRED && message->kind <= EVENT_FAILED)
            screen->lines[row].style = STYLE_BOLD;
    }
}

void layout_view(view *state, frame *screen) {
    view_refresh(state);
    bool roomy = screen->height >= ROOMY_HEIGHT;
    size_t heading_row = roomy ? 3 : 1;
    size_t messages = !roomy                                     ? 0
                      : state->message_count < MAX_MESSAGE_LINES ? state->message_count
                                                                 : MAX_MESSAGE_LINES;
    if (roomy) {
        frame_put(screen, 0, 0, screen->width, "Press p to pause, r to resume, q to quit.");
        put_summary(state, screen, 2);
    }
    put_status(state, screen, roomy ? 1 : 0, roomy ? 4 : 0);
    put_messages(state, screen, messages);

    size_t lines = table_count_lines(state);
    size_t room =
        screen->height > heading_row + 1 ? screen->height - heading_row - 1 - messages : 0;
    bool shows_position = roomy && lines > room;
    state->page = room - shows_position;
    size_t last_scroll = lines > state->page ? lines - state->page : 0;
    if (state->scroll > last_scroll)
        state->scroll = last_scroll;
    table_draw(state, screen, heading_row, state->scroll, state->page);
    if (shows_position)
        put_position(state, screen, heading_row + room, lines);
    state->changed = false;
}
