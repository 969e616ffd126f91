/* The last profile by method, or the stacks through the one under the cursor. */
#include "tui/tabs.h"

enum {
    SHARE_COLUMN = 6,
    WEIGHT_COLUMN = 10,
    BAR_COLUMN = 12,
    MOST_STACKS = 10,
};

static short_text share_text(const profile *found, double weight) {
    return brief_value(100 * weight / found->nodes[0].total, "%");
}

/* The heading, if there is no `line`. */
static void pen_line(pen *at, const profile_state *shown, const profile_frame *line) {
    const profile *found = shown->found;
    bool is_wide = at->end - at->column >= 60;
    bool by_self = shown->order == METHODS_BY_SELF;
    double weight = !line ? 0 : by_self ? line->self : line->total;
    cell_style style = line ? STYLE_PLAIN : STYLE_FAINT;
    pen_right(at, SHARE_COLUMN, line ? STYLE_BOLD : style,
              line      ? share_text(found, weight).text
              : by_self ? "Self"
                        : "Total");
    if (is_wide) {
        pen_right(at, WEIGHT_COLUMN, style, line ? profile_weight_text(found, weight).text : "");
        at->column++;
        pen_bar(at, BAR_COLUMN, weight / found->nodes[0].total, false, STYLE_FIRST_CURVE);
    }
    if (is_wide && shown->order != LABELS_BY_TOTAL)
        pen_right(at, SHARE_COLUMN, style,
                  line      ? share_text(found, by_self ? line->total : line->self).text
                  : by_self ? "Total"
                            : "Self");
    at->column += 2;
    pen_name(at, at->end - at->column, style,
             line                              ? line->name
             : shown->order != LABELS_BY_TOTAL ? "Method"
             : found->kind == PROFILE_ALLOC    ? "Type"
                                               : "Exception");
}

void draw_profile(view *state, frame *screen, area part) {
    profile_state *shown = &state->profile;
    if (!shown->found) {
        draw_wrapped(screen, part, part.height > 3, STYLE_FAINT,
                     state->replay.is_on
                         ? "A recording holds no stacks. 'clrwatch trace FILE' reads a trace."
                         : "Press c for a profile: where the CPU time, the allocations or the "
                           "exceptions come from. It slows the process a little while it runs.");
        return;
    }
    int above = part.height > 4 ? 2 : !shown->count;
    buffer headline = {0};
    profile_add_headline(&headline, shown->found);
    pen at = pen_at(screen, part, above ? 0 : -1);
    pen_printf(&at, STYLE_PLAIN, "At %s UTC: ", time_of_day(shown->taken_ms).text);
    pen_text(&at, STYLE_BOLD, headline.data);
    if (shown->found->lost_events || shown->found->is_cut)
        pen_text(&at, STYLE_WARNING, "  Events are missing");
    buffer_free(&headline);
    at = pen_at(screen, part, above == 2 && shown->count ? 1 : -1);
    pen_line(&at, shown, NULL);
    scroll_fit_cursor(&shown->list, (int)shown->count, part.height - above);
    for (int i = 0; i < shown->list.page && shown->list.top + i < shown->list.count; i++) {
        at = pen_at(screen, part, above + i);
        pen_line(&at, shown, &shown->found->frames[shown->ranked[shown->list.top + i]]);
        if (shown->list.top + i == shown->list.cursor)
            frame_restyle(screen, at.row, part.left, part.left + part.width, STYLE_REVERSE);
    }
}

void draw_profile_stacks(view *state, frame *screen, area part) {
    profile_state *shown = &state->profile;
    const profile *found = shown->found;
    uint32_t chosen = shown->ranked[shown->list.cursor];
    uint32_t ends[MOST_STACKS];
    size_t count = profile_heaviest_stacks(found, chosen, ends, MOST_STACKS);
    pen at = pen_at(screen, part, 0);
    pen_text(&at, STYLE_PLAIN, "The commonest stacks with ");
    pen_name(&at, at.end - at.column, STYLE_BOLD, found->frames[chosen].name);
    area list = {part.top + 1, part.left, part.height - 1, part.width};
    int lines = 0;
    for (size_t i = 0; i < count; i++)
        lines += (int)found->nodes[ends[i]].depth + 1;
    scroll_fit(&shown->stacks, lines, list.height);
    int line = -shown->stacks.top;
    for (size_t i = 0; i < count; i++) {
        line++;
        for (uint32_t node = ends[i]; node; node = found->nodes[node].parent) {
            at = pen_at(screen, list, line++);
            pen_right(&at, SHARE_COLUMN, node == ends[i] ? STYLE_BOLD : STYLE_FAINT,
                      node == ends[i] ? share_text(found, found->nodes[node].self).text : "at");
            at.column++;
            pen_name(&at, at.end - at.column,
                     found->nodes[node].frame == chosen ? STYLE_BOLD : STYLE_PLAIN,
                     found->frames[found->nodes[node].frame].name);
        }
    }
}
