#include "analysis/inspect/inspection.h"

#include <stdlib.h>

void inspection_add_shortfall(inspection *found, const char *reason) {
    if (!strstr(buffer_text(&found->shortfall), reason))
        buffer_printf(&found->shortfall, "%s%s", found->shortfall.size ? "; " : "", reason);
}

static void free_values(value_list *list) {
    for (size_t i = 0; i < list->count; i++)
        value_node_free(&list->items[i]);
    free(list->items);
}

void value_node_free(value_node *node) {
    free(node->name);
    free(node->type);
    free(node->text);
    free_values(&node->fields);
    free_values(&node->items);
    free_values(&node->keys);
}

static void free_class(inspected_class *class) {
    free(class->name);
    free(class->assembly);
    free(class->path);
}

void inspection_free(inspection *found) {
    if (!found)
        return;
    for (size_t i = 0; i < found->classes.count; i++)
        free_class(&found->classes.items[i]);
    for (size_t i = 0; i < found->uses.count; i++) {
        free_class(&found->uses.items[i].owner);
        free(found->uses.items[i].method);
    }
    for (size_t i = 0; i < found->unread.count; i++)
        free(found->unread.items[i].assembly);
    free_values(&found->statics);
    free_values(&found->objects);
    free(found->classes.items);
    free(found->uses.items);
    free(found->unread.items);
    free(found->member);
    free(found->member_type);
    buffer_free(&found->shortfall);
    free(found);
}
