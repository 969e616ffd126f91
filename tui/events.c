/* What has happened, oldest first. Lines are wrapped, so that a path is whole. */
#include "tui/tabs.h"

enum {
    TIME_WIDTH = 10,
    LEAST_WIDTH_WITH_TIMES = 40,
};

cell_style message_style(event_kind kind) {
    switch (kind) {
    case EVENT_FIRED:
    case EVENT_FAILED:
    case EVENT_EXITED:
        return STYLE_ALERT;
    case EVENT_SKIPPED:
    case EVENT_WARNING:
        return STYLE_WARNING;
    case EVENT_CAPTURED:
        return STYLE_GOOD;
    case EVENT_OUTPUT:
        return STYLE_FAINT;
    default:
        return STYLE_PLAIN;
    }
}

void draw_events(view *state, frame *screen, area part) {
    const model *known = view_shown(state);
    int indent = part.width >= LEAST_WIDTH_WITH_TIMES ? TIME_WIDTH : 0;
    if (part.height > 3) {
        pen at = pen_at(screen, part, 0);
        pen_printf(&at, STYLE_FAINT, "%-*sEvent", indent, indent ? "UTC" : "");
        part.top++;
        part.height--;
    }
    area texts = {part.top, part.left + indent, part.height, part.width - indent};
    int count = 0;
    for (size_t i = 0; i < known->message_count; i++)
        count += draw_wrapped(screen, (area){.width = texts.width}, 0, STYLE_PLAIN,
                              known->messages[i].text);
    /* `top` counts from the end. Once scrolled, the lines stay put while new ones come. */
    scroll *place = &state->events;
    if (place->top > 0 && count > place->count)
        place->top += count - place->count;
    scroll_fit(place, count, part.height);
    int line = count > part.height ? part.height - count + place->top : 0;
    for (size_t i = 0; i < known->message_count && line < part.height; i++) {
        const message *said = &known->messages[i];
        pen at = pen_at(screen, part, line);
        pen_left(&at, indent, STYLE_FAINT, time_of_day(said->time.unix_ms).text);
        line += draw_wrapped(screen, texts, line, message_style(said->kind), said->text);
    }
    state->news_seen = known->news_count;
}
