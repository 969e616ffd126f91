#include "output/inspect_report.h"

#include "analysis/type_name.h"
#include "base/json.h"
#include "base/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define MOST_EXACT_INTEGER 9007199254740991.0 /* many readers of JSON round a larger one */

static void add_flag(buffer *out, const char *key, bool value) {
    json_add_key(out, key);
    buffer_add_text(out, value ? "true" : "false");
}

static void begin_list(buffer *out, const char *key) {
    json_add_key(out, key);
    buffer_add_char(out, '[');
}

static void begin_item(buffer *out, size_t index) {
    buffer_add_text(out, index ? ",\n{" : "\n{");
}

static void add_type(buffer *out, const char *key, const char *runtime_name, bool with_namespaces) {
    buffer name = {0};
    if (runtime_name)
        type_name_add(&name, runtime_name, with_namespaces);
    json_text_member(out, key, name.data);
    buffer_free(&name);
}

static bool is_literal(const value_node *node) {
    if (node->kind != VALUE_NUMBER)
        return node->kind == VALUE_BOOL;
    const char *digits = node->text + (*node->text == '-');
    return isdigit((unsigned char)*digits) &&
           (strpbrk(digits, ".e") || strtod(digits, NULL) <= MOST_EXACT_INTEGER);
}

static void add_list(buffer *out, const char *key, const value_list *list, const value_list *keys);

static void add_node(buffer *out, const value_node *node) {
    static const char *const kinds[] = {"missing", "unset",      "null",    "bool", "number",
                                        "char",    "string",     "enum",    "text", "struct",
                                        "object",  "collection", "delegate"};
    if (node->name)
        json_text_member(out, "name", node->name);
    json_text_member(out, "kind", kinds[node->kind]);
    add_type(out, "type", node->type, false);
    add_type(out, "full_type", node->type, true);
    json_add_key(out, "value");
    if (is_literal(node))
        buffer_add_text(out, node->text);
    else
        json_add_text(out, node->text);
    if (node->address)
        buffer_printf(out, ",\"address\":\"0x%" PRIx64 "\"", node->address);
    if (node->kind == VALUE_STRING || node->kind == VALUE_COLLECTION)
        json_number_member(out, node->kind == VALUE_STRING ? "length" : "count",
                           (double)node->count);
    if (node->kind == VALUE_STRING)
        add_flag(out, "cut", node->is_cut);
    if (node->thread)
        json_number_member(out, "thread", node->thread);
    if (node->is_repeat)
        add_flag(out, "repeat", true);
    if (node->is_open)
        add_list(out, "fields", &node->fields, NULL);
    if (node->is_open && node->kind == VALUE_COLLECTION)
        add_list(out, "items", &node->items, &node->keys);
}

static void add_list(buffer *out, const char *key, const value_list *list, const value_list *keys) {
    begin_list(out, key);
    for (size_t i = 0; i < list->count; i++) {
        begin_item(out, i);
        if (keys && i < keys->count) {
            buffer_add_text(out, "\"key\":{");
            add_node(out, &keys->items[i]);
            buffer_add_char(out, '}');
        }
        add_node(out, &list->items[i]);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void add_class(buffer *out, const inspected_class *class) {
    json_text_member(out, "class", class->name);
    json_text_member(out, "assembly", class->assembly);
    json_text_member(out, "path", class->path);
}

static void add_use(buffer *out, const member_use *use) {
    static const char *const kinds[] = {"reads", "writes", "takes_address", "calls", "names"};
    json_text_member(out, "method", use->method);
    add_class(out, &use->owner);
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
        add_flag(out, kinds[i], use->kinds >> i & 1);
    add_flag(out, "virtual", use->is_virtual);
}

static void add_uses(buffer *out, const inspection *found) {
    json_text_member(out, "member", found->member);
    add_type(out, "type", found->member_type, false);
    begin_list(out, "uses");
    for (size_t i = 0; i < found->uses.count; i++) {
        const member_use *use = &found->uses.items[i];
        begin_item(out, i);
        add_use(out, use);
        json_text_member(out, "through",
                         use->through ? found->uses.items[use->through - 1].method : NULL);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
    begin_list(out, "unread");
    for (size_t i = 0; i < found->unread.count; i++) {
        const unread_assembly *unread = &found->unread.items[i];
        begin_item(out, i);
        json_text_member(out, "assembly", unread->assembly);
        json_number_member(out, "methods", unread->methods ? (double)unread->methods : NAN);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

void inspect_add_json(buffer *out, const inspection *found) {
    buffer_add_char(out, '{');
    add_flag(out, "complete", !found->shortfall.size);
    json_text_member(out, "shortfall", found->shortfall.size ? found->shortfall.data : NULL);
    begin_list(out, "classes");
    for (size_t i = 0; i < found->classes.count; i++) {
        begin_item(out, i);
        add_class(out, &found->classes.items[i]);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
    if (found->member) {
        add_uses(out, found);
    } else {
        add_list(out, "statics", &found->statics, NULL);
        if (found->has_instances) {
            json_number_member(out, "instances", (double)found->instances);
            add_flag(out, "reachable", found->are_reachable);
        }
        add_list(out, "objects", &found->objects, NULL);
    }
    buffer_add_text(out, "}\n");
}
