/* The formats for programs. Without --top they leave nothing out. */
#include "output/heap_report.h"

#include "analysis/heap/path_lines.h"
#include "analysis/heap/type_traits.h"
#include "base/json.h"
#include "output/csv.h"

#include <inttypes.h>
#include <math.h>

static size_t count_types(const heap_report *content) {
    size_t all = content->summary->type_count;
    return content->top && content->top < all ? content->top : all;
}

static size_t find_paths(const heap_report *content, uint32_t steps[HEAP_MOST_PATHS]) {
    size_t most = content->top && content->top < HEAP_MOST_PATHS ? content->top : HEAP_MOST_PATHS;
    size_t count = paths_to_type(content->summary, content->why->id, steps, most);
    return count < most ? count : most;
}

static void begin_item(buffer *out, size_t index) {
    buffer_add_text(out, index ? ",\n{" : "\n{");
}

static void begin_list(buffer *out, const char *key) {
    json_add_key(out, key);
    buffer_add_char(out, '[');
}

static void add_flag(buffer *out, const char *key, bool value) {
    json_add_key(out, key);
    buffer_add_text(out, value ? "true" : "false");
}

/* "Class.field"; empty unless both are known. */
static void add_holder(buffer *out, const path_lines *path) {
    if (path_owner(path) && path_holder_field(path))
        buffer_printf(out, "%s.%s", path_owner(path), path_holder_field(path));
}

static void add_json_line(buffer *out, const path_lines *path, const path_line *line) {
    const path_hop *hop = &path->list.hops[line->last];
    buffer way = {0};
    path_add_way(&way, path, line);
    buffer_add_text(out, line > path->lines ? ",{" : "{");
    json_text_member(out, "via", way.size ? way.data : NULL);
    json_text_member(out, "type", path_step_name(path->summary, hop->step));
    add_flag(out, "own", step_traits(path->summary, hop->step) & TRAIT_OWN);
    json_number_member(out, "count", hop->step->count);
    json_number_member(out, "items", hop_items(hop) < 0 ? NAN : (double)hop_items(hop));
    json_number_member(out, "held", (double)hop->step->bytes_beyond);
    buffer_add_char(out, '}');
    buffer_free(&way);
}

static void add_json_folded_path(buffer *out, const heap_summary *summary, uint32_t step) {
    path_lines path = path_lines_of(summary, step, true);
    buffer holder = {0};
    add_holder(&holder, &path);
    json_text_member(out, "holder", holder.data);
    json_text_member(out, "owner", path_owner(&path));
    begin_list(out, "path");
    for (size_t i = 0; i < path.count; i++)
        add_json_line(out, &path, &path.lines[i]);
    buffer_add_char(out, ']');
    buffer_free(&holder);
}

static void add_json_path(buffer *out, const heap_summary *summary, uint32_t step) {
    heap_path path = path_of(summary, step);
    const heap_root *root = &summary->roots[path.steps[0]->label];
    json_text_member(out, "root", root->name);
    add_flag(out, "abridged", path_is_abridged(&path));
    begin_list(out, "steps");
    for (size_t i = 1; i < path.count; i++) {
        buffer_add_text(out, i > 1 ? "," : "");
        json_add_text(out, path_step_name(summary, path.steps[i]));
    }
    buffer_add_char(out, ']');
    begin_list(out, "fields");
    for (size_t i = 1; i < path.count; i++) {
        buffer_add_text(out, i > 1 ? "," : "");
        json_add_text(out, i > 1 ? path_step_field(summary, path.steps[i]) : root->field);
    }
    buffer_add_char(out, ']');
    json_text_member(out, "root_class", root->owner);
    add_flag(out, "root_per_thread", root->is_per_thread);
    add_flag(out, "root_may_be_stale", root->kind == ROOT_STACK_WORD);
    add_json_folded_path(out, summary, step);
    buffer_add_char(out, '}');
}

static void add_json_holders(buffer *out, const heap_summary *summary) {
    begin_list(out, "holders");
    for (size_t i = 0; i < summary->holder_count; i++) {
        const heap_holder *holder = &summary->holders[i];
        begin_item(out, i);
        json_text_member(out, "name", path_step_name(summary, &summary->steps[holder->step]));
        json_number_member(out, "held", (double)holder->bytes);
        json_number_member(out, "objects", (double)holder->objects);
        json_number_member(out, "retained", (double)summary->steps[holder->step].retained);
        add_json_path(out, summary, holder->biggest);
    }
    buffer_add_char(out, ']');
}

static void add_json_type(buffer *out, const heap_summary *summary, const heap_type *type) {
    json_text_member(out, "name", type->name);
    json_text_member(out, "full_name", type->full_name);
    json_number_member(out, "count", (double)type->count);
    json_number_member(out, "bytes", (double)type->bytes);
    json_number_member(out, "retained", summary->counts_all ? NAN : (double)type->retained);
    if (summary->has_deltas) {
        json_number_member(out, "count_delta", (double)type->count_delta);
        json_number_member(out, "bytes_delta", (double)type->bytes_delta);
    }
    buffer_add_char(out, '}');
}

void heap_add_json(buffer *out, const heap_report *content) {
    const heap_summary *summary = content->summary;
    buffer_printf(out, "{\"complete\":%s", summary->complete ? "true" : "false");
    json_text_member(out, "shortfall", summary->complete ? NULL : summary->shortfall);
    json_number_member(out, "objects", (double)summary->objects);
    json_number_member(out, "bytes", (double)summary->bytes);
    add_flag(out, "all", summary->counts_all);
    json_number_member(out, "stack_word_objects", (double)summary->stack_word_objects);
    json_number_member(out, "stack_word_bytes", (double)summary->stack_word_bytes);
    begin_list(out, "types");
    for (size_t i = 0; i < count_types(content); i++) {
        begin_item(out, i);
        add_json_type(out, summary, &summary->types[i]);
    }
    buffer_add_char(out, ']');
    begin_list(out, "dominators");
    for (size_t i = 0; i < summary->dominator_count; i++) {
        const heap_dominator *holder = &summary->dominators[i];
        begin_item(out, i);
        json_text_member(out, "name", path_step_name(summary, &summary->steps[holder->step]));
        json_number_member(out, "retained", (double)holder->retained);
        json_number_member(out, "objects", (double)holder->objects);
        add_json_path(out, summary, holder->step);
    }
    buffer_add_char(out, ']');
    add_json_holders(out, summary);
    if (content->why) {
        uint32_t steps[HEAP_MOST_PATHS];
        json_text_member(out, "why", content->why->name);
        begin_list(out, "paths");
        for (size_t i = 0, count = find_paths(content, steps); i < count; i++) {
            begin_item(out, i);
            json_number_member(out, "count", summary->steps[steps[i]].count);
            json_number_member(out, "bytes", (double)summary->steps[steps[i]].bytes);
            add_json_path(out, summary, steps[i]);
        }
        buffer_add_char(out, ']');
    }
    buffer_add_text(out, "}\n");
}

static void add_csv_paths(buffer *out, const heap_report *content) {
    const heap_summary *summary = content->summary;
    uint32_t steps[HEAP_MOST_PATHS];
    buffer joined = {0};
    buffer_add_text(out, "count,bytes,root,steps,abridged\n");
    for (size_t i = 0, count = find_paths(content, steps); i < count; i++) {
        heap_path path = path_of(summary, steps[i]);
        buffer_truncate(&joined, 0);
        for (size_t place = 1; place < path.count; place++)
            buffer_printf(&joined, "%s%s", place > 1 ? " -> " : "",
                          path_step_name(summary, path.steps[place]));
        buffer_printf(out, "%" PRIu32 ",%" PRIu64, summary->steps[steps[i]].count,
                      summary->steps[steps[i]].bytes);
        csv_add_field(out, path_step_name(summary, path.steps[0]));
        csv_add_field(out, buffer_text(&joined));
        buffer_add_text(out, path_is_abridged(&path) ? ",true\n" : ",false\n");
    }
    buffer_free(&joined);
}

void heap_add_csv(buffer *out, const heap_report *content) {
    const heap_summary *summary = content->summary;
    if (content->why) {
        add_csv_paths(out, content);
        return;
    }
    buffer_printf(out, "name,count,bytes,retained,%sfull_name\n",
                  summary->has_deltas ? "count_delta,bytes_delta," : "");
    buffer name = {0};
    for (size_t i = 0; i < count_types(content); i++) {
        const heap_type *type = &summary->types[i];
        buffer_truncate(&name, 0);
        csv_add_field(&name, type->name);
        /* csv_add_field puts a comma first, which the first column must not have. */
        buffer_printf(out, "%s,%" PRIu64 ",%" PRIu64 ",", name.data + 1, type->count, type->bytes);
        if (!summary->counts_all)
            buffer_printf(out, "%" PRIu64, type->retained);
        if (summary->has_deltas)
            buffer_printf(out, ",%" PRId64 ",%" PRId64, type->count_delta, type->bytes_delta);
        csv_add_field(out, type->full_name);
        buffer_add_char(out, '\n');
    }
    buffer_free(&name);
}
