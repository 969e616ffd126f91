/* The formats for programs. Without --top they leave nothing out. */
#include "output/heap_report.h"

#include "analysis/heap/paths.h"
#include "base/json.h"
#include "output/csv.h"

#include <inttypes.h>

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

static void add_json_path(buffer *out, const heap_summary *summary, uint32_t step) {
    heap_path path = path_of(summary, step);
    json_text_member(out, "root", path_step_name(summary, path.steps[0]));
    json_add_key(out, "abridged");
    buffer_add_text(out, path_is_abridged(&path) ? "true" : "false");
    begin_list(out, "steps");
    for (size_t i = 1; i < path.count; i++) {
        buffer_add_text(out, i > 1 ? "," : "");
        json_add_text(out, path_step_name(summary, path.steps[i]));
    }
    buffer_add_text(out, "]}");
}

static void add_json_type(buffer *out, const heap_summary *summary, const heap_type *type) {
    json_text_member(out, "name", type->name);
    json_text_member(out, "full_name", type->full_name);
    json_number_member(out, "count", (double)type->count);
    json_number_member(out, "bytes", (double)type->bytes);
    json_number_member(out, "retained", (double)type->retained);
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
        buffer_printf(out, "%s,%" PRIu64 ",%" PRIu64 ",%" PRIu64, name.data + 1, type->count,
                      type->bytes, type->retained);
        if (summary->has_deltas)
            buffer_printf(out, ",%" PRId64 ",%" PRId64, type->count_delta, type->bytes_delta);
        csv_add_field(out, type->full_name);
        buffer_add_char(out, '\n');
    }
    buffer_free(&name);
}
