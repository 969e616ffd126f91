#include "base/memory.h"
#include "tui/tabs.h"

enum {
    KEYS_WIDTH = 16
};

typedef enum {
    ALWAYS,
    LIVE,
    REPLAY,
} help_use;

/* A line with no keys is a heading. */
static const struct {
    help_use use;
    const char *keys, *text;
} lines[] = {
    {ALWAYS, NULL, "Anywhere"},
    {ALWAYS, "1-7, Tab", "Overview, counters, GCs, events, heap, profile, stacks"},
    {ALWAYS, "+ -", "Zoom time in and out"},
    {LIVE, "p r", "Pause and resume the picture. Sampling and rules go on"},
    {LIVE, "d", "Take a dump, after a confirmation"},
    {LIVE, "i", "Investigate: find what is wrong, and name the field or method"},
    {LIVE, "s", "Take a snapshot of the heap. Enter shows what holds a type"},
    {LIVE, "h", "Move between the snapshot's types and its biggest holders"},
    {LIVE, "c", "Take a profile. Enter shows stacks, and o changes the order"},
    {LIVE, "w", "Show where each thread is, with locks and async calls"},
    {LIVE, "t", "Add a rule for a dump, such as heap > 500MB"},
    {REPLAY, "p r, Space", "Pause and resume"},
    {REPLAY, "Left, Right", "Go back and forward"},
    {REPLAY, "[ ]", "Go to the start and to the end"},
    {REPLAY, "< >", "Play slower and faster"},
    {ALWAYS, "q, Ctrl-C", "Quit"},
    {ALWAYS, NULL, "In a list"},
    {ALWAYS, "Up, Down", "Move by a line. Also PgUp, PgDn, Home and End"},
    {ALWAYS, NULL, "Counters"},
    {ALWAYS, "Enter", "Chart the counter under the cursor"},
    {ALWAYS, "f", "Fold or unfold its group"},
    {ALWAYS, "/", "Filter by name or tag. Esc clears it"},
    {ALWAYS, "x", "Show exact values"},
    {ALWAYS, NULL, "The overview's chart"},
    {ALWAYS, "heap", "What the GC heap holds now, garbage included"},
    {ALWAYS, "committed, rss", "What the GC has taken from the system; the whole process"},
};

void draw_help(view *state, frame *screen, area part) {
    help_use other = state->replay.is_on ? LIVE : REPLAY;
    int count = 0;
    for (size_t i = 0; i < ARRAY_LEN(lines); i++)
        count += lines[i].use != other;
    scroll_fit(&state->help, count, part.height);
    int line = -state->help.top;
    for (size_t i = 0; i < ARRAY_LEN(lines); i++) {
        if (lines[i].use == other)
            continue;
        pen at = pen_at(screen, part, line++);
        if (lines[i].keys) {
            at.column += part.width > 40 ? 2 : 0;
            pen_left(&at, part.width > 40 ? KEYS_WIDTH : 5, STYLE_BOLD, lines[i].keys);
        }
        pen_text(&at, lines[i].keys ? STYLE_PLAIN : STYLE_FAINT, lines[i].text);
    }
}
