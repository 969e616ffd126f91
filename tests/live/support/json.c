#include "support/json.h"

#include <string.h>

#include "support/arena.h"
#include "support/check.h"

static void leave_to_arena(void *memory) {
    (void)memory;
}

static void allocate_from_arena(void) {
    json_set_alloc_funcs(arena_alloc, leave_to_arena);
}

static json_t *parse(const char *text, size_t flags) {
    allocate_from_arena();
    json_error_t error;
    json_t *value = json_loads(text, JSON_REJECT_DUPLICATES | flags, &error);
    CHECK_MSG(value, "bad JSON (%s): %.500s", error.text, text);
    return value;
}

json_t *json_parse(const char *text) {
    return parse(text, 0);
}

json_t *json_parse_first(const char *text) {
    return parse(text, JSON_DISABLE_EOF_CHECK);
}

json_t *json_parse_lines(const char *text) {
    allocate_from_arena();
    json_t *lines = json_array();
    for (const char *end; (end = strchr(text, '\n')); text = end + 1)
        json_array_append_new(lines, json_parse(format("%.*s", (int)(end - text), text)));
    return lines;
}

json_t *json_where(const json_t *array, const char *key, const char *value) {
    json_t *chosen = json_array();
    for (size_t i = 0; i < json_array_size(array); i++) {
        json_t *object = json_array_get(array, i);
        const char *member = json_string_value(json_object_get(object, key));
        if (member && equal(member, value))
            json_array_append(chosen, object);
    }
    return chosen;
}

const char *text_member(const json_t *object, const char *key) {
    const char *member = json_string_value(json_object_get(object, key));
    CHECK_MSG(member, "no string '%s'", key);
    return member;
}

double number_member(const json_t *object, const char *key) {
    const json_t *member = json_object_get(object, key);
    CHECK_MSG(json_is_number(member), "no number '%s'", key);
    return json_number_value(member);
}
