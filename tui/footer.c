#include "tui/footer.h"

#include "base/text.h"
#include "tui/table_lines.h"
#include "tui/tabs.h"

#include <math.h>

#define HINTS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
    NEWS_SECONDS = 20,
    HINT_GAP = 2,
    /* On a screen lower than this, the message and the keys share one line. */
    LEAST_HEIGHT_FOR_TWO = 10,
    MOST_REMARK_LINES = 3,
};

static int hint_width(const char *const *hint) {
    return (int)(strlen(hint[0]) + 1 + strlen(hint[1])) + HINT_GAP;
}

void draw_hints(frame *screen, const char *const *hints) {
    size_t count = 0;
    while (hints[2 * count])
        count++;
    int room = screen->width + HINT_GAP - hint_width(hints + 2 * count - 2) -
               hint_width(hints + 2 * count - 4);
    pen at = {screen, screen->height - 1, 0, screen->width};
    for (size_t i = 0; i < count; i++) {
        room -= i + 2 < count ? hint_width(hints + 2 * i) : 0;
        if (i + 2 < count && room < 0)
            continue;
        pen_text(&at, STYLE_BOLD, hints[2 * i]);
        pen_printf(&at, STYLE_FAINT, " %s", hints[2 * i + 1]);
        at.column += HINT_GAP;
    }
}

static void draw_keys(const view *state, frame *screen) {
    const char *pause_key = state->paused ? "r" : "p";
    const char *pause = state->paused ? "resume" : "pause";
    if (state->mode == MODE_CONFIRM_DUMP)
        draw_hints(screen, HINTS("y", "dump", "n", "cancel"));
    else if (state->mode == MODE_CONFIRM_SNAPSHOT)
        draw_hints(screen, HINTS("y", "snapshot", "n", "cancel"));
    else if (state->mode == MODE_CONFIRM_STACKS)
        draw_hints(screen, HINTS("y", "stacks", "n", "cancel"));
    else if (state->mode == MODE_CONFIRM_INVESTIGATION)
        draw_hints(screen, HINTS("y", "investigate", "n", "cancel"));
    else if (state->mode == MODE_FINDINGS)
        draw_hints(screen, HINTS("Esc", "back", "Up/Down", "scroll", "i", "again", "q", "quit"));
    else if (state->mode == MODE_CHOOSE_PROFILE)
        draw_hints(screen, HINTS("c", "CPU", "a", "allocations", "e", "exceptions", "k",
                                 "native CPU", "m", "native memory", "Esc", "cancel"));
    else if (state->mode == MODE_PATHS || state->mode == MODE_PROFILE_STACKS)
        draw_hints(screen, HINTS("Esc", "back", "Up/Down", "scroll", "?", "help", "q", "quit"));
    else if (state->mode == MODE_RULE || state->mode == MODE_FILTER)
        draw_hints(screen,
                   HINTS("Enter", state->mode == MODE_RULE ? "add" : "keep", "Esc", "cancel"));
    else if (state->mode == MODE_HELP)
        draw_hints(screen, HINTS("Esc", "close", "q", "quit"));
    else if (state->mode == MODE_CHART)
        draw_hints(screen, HINTS("Esc", "table", "Up/Down", "other counter", "+/-", "zoom",
                                 pause_key, pause, "?", "help", "q", "quit"));
    else if (state->tab == TAB_PROFILE)
        draw_hints(screen, HINTS("c", "profile", "Enter", "its stacks", "o", "order", "1-7", "tabs",
                                 "?", "help", "q", "quit"));
    else if (state->tab == TAB_STACKS)
        draw_hints(screen, HINTS("w", "stacks", "Up/Down", "scroll", "1-7", "tabs", "?", "help",
                                 "q", "quit"));
    else if (state->tab == TAB_HEAP)
        draw_hints(screen, HINTS("s", "snapshot", "Enter",
                                 state->heap.is_in_holders ? "its path" : "what holds it", "h",
                                 state->heap.is_in_holders ? "types" : "holders", "Up/Down",
                                 "choose", "1-7", "tabs", "?", "help", "q", "quit"));
    else if (state->tab == TAB_COUNTERS && state->replay.is_on)
        draw_hints(screen, HINTS("Enter", "chart", "/", "filter", pause_key, pause, "Left/Right",
                                 "seek", "</>", "speed", "?", "help", "q", "quit"));
    else if (state->tab == TAB_COUNTERS)
        draw_hints(screen, HINTS("Enter", "chart", "/", "filter", "f", "fold", "x",
                                 state->table.exact ? "brief" : "exact", pause_key, pause, "1-7",
                                 "tabs", "?", "help", "q", "quit"));
    else if (state->replay.is_on)
        draw_hints(screen, HINTS(pause_key, pause, "Left/Right", "seek", "</>", "speed", "+/-",
                                 "zoom", "1-7", "tabs", "?", "help", "q", "quit"));
    else if (state->has_ended && !state->paused)
        draw_hints(screen, HINTS("1-7", "tabs", "+/-", "zoom", "?", "help", "q", "quit"));
    else if (state->lacks_runtime)
        draw_hints(screen,
                   HINTS("1-7", "tabs", pause_key, pause, "+/-", "zoom", "?", "help", "q", "quit"));
    else
        draw_hints(screen,
                   HINTS("1-7", "tabs", "d", "dump", "t", "add rule", pause_key, pause,
                         state->tab == TAB_OVERVIEW ? "+/-" : "Up/Down",
                         state->tab == TAB_OVERVIEW ? "zoom" : "scroll", "?", "help", "q", "quit"));
}

/* Shows the end of what is too long, since that is where one types. */
static void pen_prompt(pen *at, const char *question, const buffer *typed, const char *example) {
    const char *text = buffer_text(typed);
    pen_text(at, STYLE_BOLD, question);
    while (*text && at->column + frame_text_width(at->screen, text) >= at->end)
        text_next(&text);
    pen_text(at, STYLE_PLAIN, text);
    pen_text(at, STYLE_REVERSE, " ");
    if (!typed->size)
        pen_text(at, STYLE_FAINT, example);
}

static void pen_dump_progress(const view *state, pen *at) {
    pen_printf(at, STYLE_WARNING, "%s, %.0f s ", state->dump.activity, floor(state->dump.seconds));
    if (state->dump.share > 0)
        pen_bar(at, 16, state->dump.share, true, STYLE_WARNING);
    pen_printf(at, STYLE_PLAIN, " %s", state->dump.detail);
    pen_text(at, STYLE_FAINT, state->is_leaving ? "  Quitting once it is done." : "");
}

static const message *latest_news(const model *known) {
    for (size_t i = known->message_count; i-- > 0;) {
        const message *said = &known->messages[i];
        if (known->now.steady_ns - said->time.steady_ns > NEWS_SECONDS * NS_PER_S ||
            said->kind == EVENT_ATTACHED)
            break;
        if (said->kind != EVENT_OUTPUT && said->kind != EVENT_ARMED && said->kind != EVENT_NOTE)
            return said;
    }
    return NULL;
}

static void pen_list_position(const view *state, pen *at) {
    const scroll *heap_list = state->heap.is_in_holders ? &state->heap.holders : &state->heap.types;
    const scroll *place = state->tab == TAB_COUNTERS      ? &state->table.place
                          : state->tab == TAB_PROFILE     ? &state->profile.list
                          : state->tab == TAB_STACKS      ? &state->stacks.place
                          : state->tab == TAB_HEAP        ? heap_list
                          : state->tab == TAB_COLLECTIONS ? &state->collections
                                                          : &state->events;
    int top = state->tab == TAB_EVENTS ? place->count - place->page - place->top : place->top;
    if (state->tab == TAB_OVERVIEW || state->mode != MODE_NORMAL || place->count <= place->page)
        return;
    buffer text = {0};
    buffer_printf(&text, " %d-%d of %d", top + 1, top + place->page, place->count);
    pen_at_end(at, STYLE_FAINT, text.data);
    buffer_free(&text);
}

static void pen_chosen_counter(const view *state, pen *at) {
    const table_line *line = table_cursor_line(&state->table);
    buffer name = {0};
    if (state->table.filter.size)
        pen_printf(at, STYLE_BOLD, "Filter: %s  ", buffer_text(&state->table.filter));
    if (line && line->kind == LINE_SERIES)
        add_series_name(&name, view_shown(state), view_shown(state)->rows.by_id[line->id].series,
                        true);
    pen_name(at, at->end - at->column, STYLE_FAINT, buffer_text(&name));
    buffer_free(&name);
}

static const char *const snapshot_questions[] = {
    [VIEW_FROM_EITHER] =
        "Snapshot (y/n)? It pauses the process. No GC, unless its memory cannot be read",
    [VIEW_FROM_RUNTIME] = "Snapshot (y/n)? It forces a gen 2 GC, and pauses the process meanwhile",
    [VIEW_FROM_MEMORY] =
        "Snapshot (y/n)? It pauses the process to copy its memory, and forces no GC"};

static const char *const stacks_questions[] = {
    [VIEW_FROM_EITHER] =
        "Stacks (y/n)? It pauses the process to copy its memory, or else samples it",
    [VIEW_FROM_RUNTIME] = "Stacks (y/n)? The runtime's sampler slows the process for a moment",
    [VIEW_FROM_MEMORY] = "Stacks (y/n)? It pauses the process to copy its memory"};

static bool pen_question(const view *state, pen *at) {
    if (state->mode == MODE_RULE)
        pen_prompt(at, "Dump when: ", &state->typed, " such as heap > 500MB, or rss > 80% for 10s");
    else if (state->mode == MODE_FILTER)
        pen_prompt(at, "Filter: ", &state->table.filter, " part of a name or a tag");
    else if (state->mode == MODE_CONFIRM_DUMP)
        pen_printf(at, STYLE_WARNING,
                   "Dump (y/n)? It pauses the process, and writes a %s dump to %s",
                   state->dump_type,
                   strcmp(state->dump_folder, ".") == 0 ? "this folder" : state->dump_folder);
    else if (state->mode == MODE_CONFIRM_SNAPSHOT)
        pen_text(at, STYLE_WARNING, snapshot_questions[state->source]);
    else if (state->mode == MODE_CONFIRM_STACKS)
        pen_text(at, STYLE_WARNING, stacks_questions[state->source]);
    else if (state->mode == MODE_CONFIRM_INVESTIGATION)
        pen_text(at, STYLE_WARNING,
                 "Investigate (y/n)? It takes a minute, with a few pauses of at most 2 s");
    else if (state->mode == MODE_CHOOSE_PROFILE)
        pen_text(at, STYLE_WARNING,
                 "Profile for 5 s: CPU (c), allocations (a), exceptions (e), or native (k, m)?");
    else if (state->dump.is_running)
        pen_dump_progress(state, at);
    return at->column > 0;
}

static void pen_news(const view *state, pen *at) {
    const message *news = state->tab == TAB_EVENTS ? NULL : latest_news(view_shown(state));
    pen_list_position(state, at);
    if (news && !(state->tab == TAB_COUNTERS && state->table.filter.size))
        pen_text(at, message_style(news->kind), news->text);
    else if (state->tab == TAB_COUNTERS && state->mode == MODE_NORMAL)
        pen_chosen_counter(state, at);
}

int footer_height(const frame *screen) {
    return screen->height >= LEAST_HEIGHT_FOR_TWO ? 2 : 1;
}

void draw_footer(const view *state, frame *screen) {
    bool has_two = footer_height(screen) == 2;
    int row = screen->height - 1 - has_two;
    frame_clear(screen, (area){row, 0, 2, screen->width});
    pen at = {screen, row, 0, screen->width};
    bool asks = pen_question(state, &at);
    if (!asks && !state->remark.size && has_two)
        pen_news(state, &at);
    if (has_two || (!asks && !state->remark.size))
        draw_keys(state, screen);
    if (state->remark.size) {
        area text = {.width = screen->width};
        text.height = (int)fmin(draw_wrapped(screen, text, 0, STYLE_PLAIN, state->remark.data),
                                MOST_REMARK_LINES);
        text.top = row + !asks - text.height;
        frame_clear(screen, text);
        draw_wrapped(screen, text, 0, STYLE_WARNING, state->remark.data);
    }
}
