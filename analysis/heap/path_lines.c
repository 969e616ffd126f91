#include "analysis/heap/path_lines.h"

#include "analysis/heap/type_traits.h"
#include "base/format.h"
#include "base/text.h"

#include <strings.h>

enum {
    MOST_JOINED = 4,
    WIDEST_WAY = 48,
};

static const heap_root *root_of(const path_lines *path) {
    return &path->summary->roots[path->list.root->label];
}

static const char *name_at(const path_lines *path, size_t at) {
    return path_step_name(path->summary, path->list.hops[at].step);
}

static const char *field_at(const path_lines *path, size_t at) {
    return path_step_field(path->summary, path->list.hops[at].step);
}

static bool has_fields(const path_lines *path) {
    return path->summary->field_names.count > 0;
}

static bool is_own(const path_lines *path, size_t at) {
    const path_hop *hop = &path->list.hops[at];
    return (step_traits(path->summary, hop->step) & TRAIT_OWN) ||
           (at ? step_traits(path->summary, hop[-1].step) & TRAIT_OWN
               : root_of(path)->owner && root_of(path)->may_be_own);
}

static void add_line(path_lines *path, size_t first, size_t last) {
    path->lines[path->count++] = (path_line){first, last, is_own(path, last)};
}

/* "[*].Statements" needs no line for the item, if the collection's name gives its type. */
static bool goes_with_next(const path_lines *path, size_t at) {
    const path_hop *hop = &path->list.hops[at];
    return has_fields(path) && hop->kind == HOP_ITEM && at + 1 < path->list.count &&
           hop[1].kind == HOP_FIELD && field_at(path, at + 1) && !hop->step->repeats &&
           step_names_item(path->summary, hop[-1].step, hop->step);
}

/* The holder comes on the third line at the latest, and its owner just before it. */
static void fold_lines(path_lines *path) {
    const hop_list *list = &path->list;
    size_t at = list->start;
    if (has_fields(path)) {
        add_line(path, at, at);
        at++;
    }
    if (at < list->holder && !(at + 1 == list->holder && goes_with_next(path, at))) {
        add_line(path, at, list->holder - 1);
        at = list->holder;
    }
    while (at < list->count) {
        size_t last = at + (at != list->holder && goes_with_next(path, at));
        if (path->count == PATH_MOST_LINES - 2 && last + 2 < list->count)
            last = list->count - 2;
        add_line(path, at, last);
        at = last + 1;
    }
}

path_lines path_lines_of(const heap_summary *summary, uint32_t step, bool folds) {
    path_lines path = {summary, hops_of(summary, step, folds), .folds = folds};
    if (folds)
        fold_lines(&path);
    for (size_t at = 0; !folds && at < path.list.count; at++)
        add_line(&path, at, at);
    for (size_t i = 1; i < path.count; i++)
        path.is_mixed |= path.lines[i].is_own && !path.lines[i - 1].is_own && (i > 1 || !folds);
    return path;
}

/* Such as "calls Page.Reload" or "(dependent handle)", in place of a field's name. */
static bool is_remark(const char *field) {
    return field && (field[0] == '(' || text_starts_with(field, HEAP_CALLS));
}

const char *path_owner(const path_lines *path) {
    size_t holder = path->list.holder;
    return path->list.has_owner ? name_at(path, holder - 1) : holder ? NULL : root_of(path)->owner;
}

const char *path_holder_field(const path_lines *path) {
    size_t holder = path->list.holder;
    const char *field = path->list.has_owner ? field_at(path, holder) : NULL;
    return !holder ? root_of(path)->field : is_remark(field) ? NULL : field;
}

int64_t hop_items(const path_hop *hop) {
    return hop->handlers          ? hop->handlers->count
           : hop->step->has_items ? (int64_t)hop->step->items
                                  : -1;
}

static void add_root(buffer *out, const heap_root *root) {
    if (root->owner)
        buffer_printf(out, "%s %s.%s", root->is_per_thread ? "[ThreadStatic]" : "static",
                      root->owner, root->field);
    else
        buffer_printf(out, "%s%s", root->name,
                      root->kind == ROOT_STACK_WORD ? " (the word may be stale)" : "");
}

static void add_origin(buffer *out, const path_lines *path) {
    size_t start = path->list.start;
    if (!start) {
        add_root(out, root_of(path));
    } else if (path->list.is_service) {
        buffer_add_text(out, "injected service");
    } else {
        while (start > 1 && path->list.hops[start].kind != HOP_FIELD)
            start--;
        const char *field = field_at(path, start);
        buffer_printf(out, "via %s", name_at(path, start - 1));
        if (field && !is_remark(field))
            buffer_printf(out, ".%s", field);
    }
}

/* What is left of a node's or an entry's field, once the word for its item is taken off. */
static const char *after_item_word(const char *field) {
    static const char *const words[] = {"value", "val", "item", "element", NULL};
    const char *word = field + (field[0] == '_');
    size_t length = strcspn(word, ".");
    for (const char *const *each = words; *each; each++)
        if (strlen(*each) == length && strncasecmp(word, *each, length) == 0)
            return word + length + (word[length] == '.');
    return field;
}

static void add_hop_way(buffer *out, const path_lines *path, size_t at) {
    const char *field = field_at(path, at);
    if (path->list.hops[at].kind == HOP_ITEM) {
        buffer_add_text(out, "[*]");
        field = !field ? "" : path->folds ? after_item_word(field) : field;
    } else if (!field) {
        buffer_add_text(out, path->list.hops[at].kind == HOP_INSIDE ? "(inside)" : "->");
        return;
    }
    const char *joint = !is_remark(field) ? "." : out->size ? " " : "";
    buffer_printf(out, "%s%s", field[0] ? joint : "", field);
}

static bool is_elided(const path_line *line, size_t at) {
    return line->last - line->first >= MOST_JOINED && at > line->first && at + 1 < line->last;
}

void path_add_way(buffer *out, const path_lines *path, const path_line *line) {
    if (line == path->lines) {
        add_origin(out, path);
        return;
    }
    for (size_t at = line->first; at <= line->last && has_fields(path); at++) {
        if (!is_elided(line, at))
            add_hop_way(out, path, at);
        else if (at == line->first + 1)
            buffer_add_text(out, " ... ");
    }
}

static void add_counts(buffer *out, const path_lines *path, size_t at) {
    const path_hop *hop = &path->list.hops[at];
    int64_t items = hop_items(hop);
    if (hop->step->count > 1)
        buffer_printf(out, ", %s %s", format_grouped(hop->step->count).text,
                      hop->step->repeats ? "linked" : "of them");
    if (items >= 0)
        buffer_printf(out, ", %s %s%s%s", format_grouped((double)items).text,
                      hop->handlers ? "handler" : "item", items == 1 ? "" : "s",
                      hop->step->count > 1 ? " in all" : "");
}

static void add_remarks(buffer *out, const path_lines *path, const path_line *line) {
    const path_hop *hop = &path->list.hops[line->last];
    bool is_holder = path->folds && line->last == path->list.holder;
    if (is_holder || hop_items(hop) >= 0)
        add_counts(out, path, line->last);
    if (is_holder)
        buffer_printf(out, ", %s", format_size((double)hop->step->bytes_beyond).text);
    if (!line->first && !has_fields(path) && root_of(path)->kind != ROOT_STATIC &&
        strcmp(name_at(path, 0), "object[]") == 0)
        buffer_add_text(out, "  (perhaps static fields of a generic class or a thread)");
    if (hop->step->repeats && !is_holder)
        buffer_add_text(out, "  (repeats)");
    if (hop->step->is_cut && line->last + 1 < path->list.count)
        buffer_add_text(out, "  (and perhaps more steps)");
}

static void add_place(buffer *out, const path_lines *path) {
    const char *owner = path_owner(path);
    const char *field = path_holder_field(path);
    if (path->list.has_owner)
        buffer_printf(out, "%s%s%s", owner, field ? "." : "", field ? field : "");
    else
        add_origin(out, path);
}

static void add_heading(buffer *out, const path_lines *path) {
    const heap_step *step = path->list.hops[path->list.count - 1].step;
    double share = step->count / (double)heap_type_of(path->summary, step->label)->count;
    buffer_printf(out, "%s of them (%.0f%%), %s", format_grouped(step->count).text, 100 * share,
                  format_size((double)step->bytes).text);
    if (path->list.has_owner) {
        buffer_add_text(out, ", in ");
        add_place(out, path);
    }
    buffer_add_char(out, ':');
}

static size_t indent_of(const path_lines *path, const path_line *line) {
    return 2 * (size_t)(path->folds ? line - path->lines : line > path->lines);
}

/* In characters, with its indent. */
static size_t way_width(const path_lines *path, const path_line *line, buffer *way) {
    buffer_truncate(way, 0);
    path_add_way(way, path, line);
    size_t width = indent_of(path, line);
    for (const char *at = buffer_text(way); *at; text_next(&at))
        width++;
    return width;
}

static void add_columns(buffer *out, const path_lines *path, const path_line *line) {
    buffer way = {0};
    size_t widest = 0;
    for (size_t i = 0; i < path->count; i++) {
        size_t width = way_width(path, &path->lines[i], &way);
        widest = width > widest && width <= WIDEST_WAY ? width : widest;
    }
    size_t width = way_width(path, line, &way);
    buffer_add_repeated(out, ' ', indent_of(path, line));
    buffer_add_text(out, buffer_text(&way));
    buffer_add_repeated(out, ' ', 3 + (width < widest ? widest - width : 0));
    buffer_add_text(out, name_at(path, line->last));
    buffer_free(&way);
}

static void add_arrows(buffer *out, const path_lines *path, const path_line *line) {
    buffer_add_char(out, ' ');
    for (size_t at = line->first; at <= line->last; at++)
        if (!is_elided(line, at) || at == line->first + 1)
            buffer_printf(out, " -> %s", is_elided(line, at) ? "..." : name_at(path, at));
}

size_t path_row_count(const path_lines *path) {
    return path->count + (has_fields(path) ? 1 : 2);
}

static void move_printably(buffer *out, buffer *text) {
    text_add_printable(out, buffer_text(text));
    buffer_free(text);
}

bool path_add_row(buffer *out, const path_lines *path, size_t row) {
    size_t first_row = path_row_count(path) - path->count;
    const path_line *line = row < first_row ? NULL : &path->lines[row - first_row];
    buffer text = {0};
    if (row)
        buffer_add_text(&text, line && line->is_own && path->is_mixed ? "* " : "  ");
    if (line) {
        (has_fields(path) ? add_columns : add_arrows)(&text, path, line);
        add_remarks(&text, path, line);
    } else {
        (row ? add_origin : add_heading)(&text, path);
    }
    move_printably(out, &text);
    return line && line->is_own;
}

void path_add_holder(buffer *out, const path_lines *path) {
    buffer text = {0};
    add_place(&text, path);
    buffer_printf(&text, ": %s", name_at(path, path->list.holder));
    add_counts(&text, path, path->list.holder);
    if (path->list.has_owner && (!path->list.start || path->list.is_service)) {
        buffer_add_text(&text, path->list.start ? ", in an " : ", from ");
        add_origin(&text, path);
    }
    move_printably(out, &text);
}
