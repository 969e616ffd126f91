/* The last profile by method, or the stacks through the one under the cursor. */
#include "tui/tabs.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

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
    double weight = !line ? 0 : profile_weight_of(line, shown->order);
    cell_style style = line ? STYLE_PLAIN : STYLE_FAINT;
    pen_right(at, SHARE_COLUMN, line ? STYLE_BOLD : style,
              line                               ? share_text(found, weight).text
              : by_self                          ? "Self"
              : shown->order == METHODS_BY_BLAME ? "Kept"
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
    buffer name = {0};
    if (line)
        profile_add_frame_name(&name, line);
    pen_name(at, at->end - at->column, style,
             line                              ? buffer_text(&name)
             : shown->order != LABELS_BY_TOTAL ? "Method"
             : found->kind == PROFILE_ALLOC    ? "Type"
                                               : "Exception");
    buffer_free(&name);
}

/* At the foot of `part`. Returns how many rows they take, which is at most a third. */
static int draw_remarks(const profile *found, frame *screen, area part) {
    if (!found->remarks || !*found->remarks)
        return 0;
    char *joined = must_strdup(found->remarks);
    for (char *end = strchr(joined, '\n'); end; end = strchr(end, '\n'))
        *end = ' ';
    buffer text = {0};
    text_add_printable(&text, joined);
    int rows =
        draw_wrapped(screen, (area){part.top, part.left, 0, part.width}, 0, STYLE_FAINT, text.data);
    rows = rows < part.height / 3 ? rows : part.height / 3;
    draw_wrapped(screen, (area){part.top + part.height - rows, part.left, rows, part.width}, 0,
                 STYLE_FAINT, text.data);
    buffer_free(&text);
    free(joined);
    return rows;
}

void draw_profile(view *state, frame *screen, area part) {
    profile_state *shown = &state->profile;
    if (!shown->found) {
        draw_wrapped(screen, part, part.height > 3, STYLE_FAINT,
                     state->replay.is_on
                         ? "A recording holds no stacks. 'clrwatch trace FILE' reads a trace."
                         : "Press c for a profile: where the CPU time, the allocations or the "
                           "exceptions come from, or native time and memory. It slows the process "
                           "a little while it runs.");
        return;
    }
    int above = part.height > 4 ? 2 : !shown->count;
    buffer headline = {0};
    profile_add_headline(&headline, shown->found);
    pen at = pen_at(screen, part, above ? 0 : -1);
    pen_printf(&at, STYLE_PLAIN, "At %s UTC: ", time_of_day(shown->taken_ms).text);
    pen_text(&at, STYLE_BOLD, headline.data);
    if (shown->found->lost_events || shown->found->is_cut)
        pen_text(&at, STYLE_WARNING,
                 profile_is_native(shown->found->kind) ? "  Samples are missing"
                                                       : "  Events are missing");
    buffer_free(&headline);
    if (above == 2)
        part.height -= draw_remarks(shown->found, screen, part);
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
