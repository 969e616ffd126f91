#include "tui/table_lines.h"

#include "base/memory.h"
#include "counters/labels.h"

#include <stdlib.h>

void table_state_free(table_state *table) {
    for (size_t i = 0; i < table->folded.count; i++)
        free(table->folded.items[i]);
    free(table->folded.items);
    free(table->lines.items);
    buffer_free(&table->filter);
}

static size_t find_fold(const table_state *table, const series *measured, bool as_provider) {
    size_t length = strlen(measured->provider);
    size_t place = 0;
    for (; place < table->folded.count; place++) {
        const char *name = table->folded.items[place];
        if (strncmp(name, measured->provider, length) == 0 &&
            (as_provider
                 ? !name[length]
                 : name[length] == '\n' && strcmp(name + length + 1, measured->display_name) == 0))
            break;
    }
    return place;
}

/* Nothing is folded while there is a filter. */
bool table_is_folded(const table_state *table, const series *measured, bool as_provider) {
    return !table->filter.size && find_fold(table, measured, as_provider) < table->folded.count;
}

void table_toggle_fold(table_state *table, const model *known) {
    const table_line *line = table_cursor_line(table);
    bool is_under_counter =
        line->kind == LINE_SERIES && known->rows.by_id[line->id].series->tags[0];
    while (line->kind != LINE_PROVIDER &&
           !(line->kind == LINE_COUNTER && (is_under_counter || line == table_cursor_line(table))))
        line--;
    table->place.cursor = (int)(line - table->lines.items);
    const series *measured = known->rows.by_id[line->id].series;
    size_t place = find_fold(table, measured, line->kind == LINE_PROVIDER);
    if (place < table->folded.count) {
        free(table->folded.items[place]);
        table->folded.items[place] = table->folded.items[--table->folded.count];
        return;
    }
    buffer name = {0};
    buffer_add_text(&name, measured->provider);
    if (line->kind == LINE_COUNTER)
        buffer_printf(&name, "\n%s", measured->display_name);
    *(char **)ARRAY_PUSH(&table->folded) = buffer_release(&name);
}

static bool passes(const series *measured, const char *filter) {
    return strcasestr(measured->display_name, filter) || strcasestr(measured->name, filter) ||
           strcasestr(measured->tags, filter) || strcasestr(measured->provider, filter);
}

static void add_line(table_state *table, table_line line) {
    *(table_line *)ARRAY_PUSH(&table->lines) = line;
}

static void list_lines(table_state *table, const counter_rows *rows) {
    tag_list tags[2] = {0};
    const series *before = NULL;
    table->lines.count = 0;
    for (size_t place = 0, turn = 0; place < rows->count; place++) {
        const series *measured = rows->by_id[rows->items[place]].series;
        if (!passes(measured, buffer_text(&table->filter)))
            continue;
        bool same_provider = before && strcmp(before->provider, measured->provider) == 0;
        bool same_counter =
            same_provider && strcmp(before->display_name, measured->display_name) == 0;
        const tag_list *earlier = &tags[turn++ % 2];
        tag_list *own = &tags[turn % 2];
        tags_split(own, measured);
        before = measured;
        if (!same_provider)
            add_line(table, (table_line){LINE_PROVIDER, measured->id});
        if (table_is_folded(table, measured, true))
            continue;
        if (own->count && (!same_counter || !earlier->count))
            add_line(table, (table_line){LINE_COUNTER, measured->id});
        if (own->count && table_is_folded(table, measured, false))
            continue;
        if (own->count && (!same_counter || !tags_have_same_keys(own, earlier))) {
            add_line(table, (table_line){LINE_KEYS, measured->id});
            add_line(table, (table_line){LINE_DASHES, measured->id});
        }
        add_line(table, (table_line){LINE_SERIES, measured->id});
    }
    buffer_free(&tags[0].text);
    buffer_free(&tags[1].text);
}

const table_line *table_cursor_line(const table_state *table) {
    return (size_t)table->place.cursor < table->lines.count
               ? &table->lines.items[table->place.cursor]
               : NULL;
}

void table_lines_update(table_state *table, model *known) {
    bool has_moved = table->place.cursor > 0 && table_cursor_line(table);
    table_line chosen = has_moved ? *table_cursor_line(table) : (table_line){0};
    rows_sort(&known->rows);
    list_lines(table, &known->rows);
    int found = 0;
    for (size_t i = 0; i < table->lines.count && has_moved; i++)
        if (table->lines.items[i].kind == chosen.kind && table->lines.items[i].id == chosen.id)
            found = (int)i;
    table->place.top += found - table->place.cursor;
    table->place.cursor = found;
    table->place.count = (int)table->lines.count;
    /* After a filter, Enter charts the first match. */
    if (!found && table->filter.size)
        table_move_cursor(table, 1, true);
}

static bool takes_cursor(const table_line *line, bool to_series_only) {
    return line->kind == LINE_SERIES || (!to_series_only && line->kind <= LINE_COUNTER);
}

void table_move_cursor(table_state *table, int step, bool to_series_only) {
    int last = (int)table->lines.count - 1;
    int wanted = table->place.cursor + step;
    if (!step || last < 0)
        return;
    wanted = wanted < 0 ? 0 : wanted > last ? last : wanted;
    if (abs(step) > 1)
        table->place.top += step;
    for (int way = step > 0 ? 1 : -1, tries = 0; tries < 2; way = -way, tries++) {
        for (int line = wanted; line >= 0 && line <= last; line += way) {
            if (takes_cursor(&table->lines.items[line], to_series_only)) {
                table->place.cursor = line;
                return;
            }
        }
    }
}
