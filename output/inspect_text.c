#include "output/inspect_report.h"

#include "analysis/type_name.h"
#include "base/format.h"
#include "base/text.h"

#include <inttypes.h>

#define COUNT(number) format_grouped((double)(number)).text
#define PLURAL(number) ((number) == 1 ? "" : "s")
#define LONGEST_INLINE 80 /* a struct that is longer gets a line for each field */

static void add_type(buffer *out, const char *runtime_name) {
    buffer name = {0};
    type_name_add(&name, runtime_name ? runtime_name : "(unknown type)", false);
    text_add_printable(out, buffer_text(&name));
    buffer_free(&name);
}

/* Values. */

static void add_quoted(buffer *out, const char *text, char quote) {
    buffer_add_char(out, quote);
    text_add_printable(out, text ? text : "");
    buffer_add_char(out, quote);
}

static void add_head(buffer *out, const value_node *node, bool with_address);

static void add_inline_fields(buffer *out, const value_node *node) {
    for (size_t i = 0; i < node->fields.count; i++) {
        buffer_add_text(out, i ? ", " : " { ");
        text_add_printable(out, node->fields.items[i].name);
        buffer_add_text(out, " = ");
        add_head(out, &node->fields.items[i], true);
        if (node->fields.items[i].kind == VALUE_STRUCT)
            add_inline_fields(out, &node->fields.items[i]);
    }
    buffer_add_text(out, node->fields.count ? " }" : "");
}

static void add_holder(buffer *out, const value_node *node, bool with_address) {
    add_type(out, node->type);
    if (node->kind == VALUE_COLLECTION)
        buffer_printf(out, ", %s item%s", COUNT(node->count), PLURAL(node->count));
    if (node->kind == VALUE_DELEGATE && node->text) {
        buffer_add_text(out, " -> ");
        text_add_printable(out, node->text);
    }
    if (with_address && node->address)
        buffer_printf(out, " at 0x%" PRIx64, node->address);
    buffer_add_text(out, node->is_repeat ? " (shown above)" : "");
}

static void add_head(buffer *out, const value_node *node, bool with_address) {
    static const char *const words[] = {[VALUE_MISSING] = "(cannot be read)",
                                        [VALUE_UNSET] = "(not set up yet)",
                                        [VALUE_NULL] = "null"};
    if (node->kind <= VALUE_NULL) {
        buffer_add_text(out, words[node->kind]);
    } else if (node->kind >= VALUE_STRUCT) {
        add_holder(out, node, with_address);
    } else if (node->kind == VALUE_STRING || node->kind == VALUE_CHAR) {
        add_quoted(out, node->text, node->kind == VALUE_CHAR ? '\'' : '"');
        if (node->is_cut)
            buffer_printf(out, "... %s characters at 0x%" PRIx64, COUNT(node->count),
                          node->address);
    } else {
        text_add_printable(out, node->text ? node->text : "");
    }
}

static bool is_flat(const value_node *node) {
    bool flat = node->kind == VALUE_STRUCT || (!node->fields.count && !node->items.count);
    for (size_t i = 0; i < node->fields.count && flat; i++)
        flat = is_flat(&node->fields.items[i]);
    return flat;
}

static void add_value(buffer *out, const value_node *node, size_t indent, bool with_address);

static void add_items(buffer *out, const value_node *node, size_t indent) {
    for (size_t i = 0; i < node->items.count; i++) {
        buffer_add_repeated(out, ' ', indent);
        buffer_add_char(out, '[');
        if (i < node->keys.count) {
            add_head(out, &node->keys.items[i], true);
            add_inline_fields(out, &node->keys.items[i]);
        } else {
            buffer_printf(out, "%zu", i);
        }
        buffer_add_char(out, ']');
        add_value(out, &node->items.items[i], indent, true);
    }
    if (node->is_open && node->items.count < node->count) {
        buffer_add_repeated(out, ' ', indent);
        buffer_printf(out, "and %s more\n", COUNT(node->count - node->items.count));
    }
}

/* Goes on from its name. */
static void add_value(buffer *out, const value_node *node, size_t indent, bool with_address) {
    buffer_add_text(out, " = ");
    size_t start = out->size;
    add_head(out, node, with_address);
    size_t head_end = out->size;
    if (node->kind == VALUE_STRUCT && is_flat(node))
        add_inline_fields(out, node);
    if (out->size > head_end && out->size - start <= LONGEST_INLINE) {
        buffer_add_char(out, '\n');
        return;
    }
    buffer_truncate(out, head_end);
    buffer_add_char(out, '\n');
    for (size_t i = 0; i < node->fields.count; i++) {
        buffer_add_repeated(out, ' ', indent + 2);
        text_add_printable(out, node->fields.items[i].name);
        add_value(out, &node->fields.items[i], indent + 2, true);
    }
    add_items(out, node, indent + 2);
}

static void begin_part(buffer *out) {
    buffer_add_text(out, out->size ? "\n" : "");
}

static void add_values(buffer *out, const inspection *found) {
    for (size_t i = 0; i < found->statics.count; i++) {
        const value_node *node = &found->statics.items[i];
        if (i == 0)
            begin_part(out);
        if (node->thread)
            buffer_printf(out, "thread %d: ", node->thread);
        else
            buffer_add_text(out, node->is_constant ? "const " : "static ");
        text_add_printable(out, node->name);
        add_value(out, node, 0, true);
    }
    bool is_empty = !found->has_instances && !found->statics.count && !found->objects.count;
    if (found->has_instances || is_empty)
        begin_part(out);
    if (found->is_unloaded)
        buffer_add_text(out, "The process has not used this class yet.\n");
    else if (is_empty)
        buffer_add_text(out, "No static field was found.\n");
    else if (found->has_instances && !found->instances)
        buffer_add_text(out,
                        found->shortfall.size ? "No instance was found.\n" : "No instances.\n");
    else if (found->has_instances)
        buffer_printf(out, "%s %s instance%s%s%s\n", COUNT(found->instances),
                      found->are_reachable ? "reachable" : "unreachable", PLURAL(found->instances),
                      found->are_reachable ? "" : ", and no reachable one",
                      found->objects.count < found->instances ? "; the first in memory (--top N):"
                                                              : ":");
    for (size_t i = 0; i < found->objects.count; i++) {
        const value_node *node = &found->objects.items[i];
        if (i == 0 || node->is_open || node[-1].is_open)
            begin_part(out);
        text_add_printable(out, node->name);
        add_value(out, node, 0, strpbrk(node->name, ".["));
    }
}

/* Uses. */

static void add_method(buffer *out, const char *lead, const member_use *use) {
    buffer_add_text(out, lead);
    text_add_printable(out, use->owner.name);
    buffer_add_char(out, '.');
    text_add_printable(out, use->method);
    buffer_add_text(out, "  [");
    text_add_printable(out, use->owner.assembly);
    buffer_add_text(out, "]\n");
}

static size_t add_section(buffer *out, const inspection *found, use_kind kind, const char *title) {
    size_t count = 0;
    for (size_t i = 0; i < found->uses.count; i++) {
        const member_use *use = &found->uses.items[i];
        if (use->through || !(use->kinds & kind))
            continue;
        if (!count++)
            buffer_printf(out, "\n%s:\n", title);
        add_method(out, "  ", use);
        for (size_t j = i + 1; use->is_accessor && j < found->uses.count; j++)
            if (found->uses.items[j].through == i + 1)
                add_method(out,
                           found->uses.items[j].kinds & USE_CALLS ? "    called by "
                                                                  : "    named by ",
                           &found->uses.items[j]);
        if (use->is_accessor && use->is_virtual)
            buffer_add_text(
                out, "    (virtual: calls through an interface or a base class are not listed)\n");
    }
    return count;
}

static void add_place(buffer *out, const inspected_class *class) {
    text_add_printable(out, class->path ? class->path : class->assembly);
    buffer_add_text(out, class->path ? "\n" : ", which has no file\n");
}

static void add_other_assemblies(buffer *out, const inspection *found) {
    for (size_t i = 0, count = 0; i < found->uses.count; i++) {
        const inspected_class *owner = &found->uses.items[i].owner;
        bool is_new = strcmp(owner->assembly, found->classes.items[0].assembly) != 0;
        for (size_t j = i; j > 0 && is_new; j--)
            is_new = strcmp(owner->assembly, found->uses.items[j - 1].owner.assembly) != 0;
        if (!is_new)
            continue;
        buffer_add_text(out, count++ ? "  [" : "\nThe other assemblies:\n  [");
        text_add_printable(out, owner->assembly);
        buffer_add_text(out, "] ");
        add_place(out, owner);
    }
}

static void add_uses(buffer *out, const inspection *found) {
    size_t writers = add_section(out, found, USE_WRITES, "Written by") +
                     add_section(out, found, USE_TAKES_ADDRESS,
                                 "Its address is taken, to read or to write it, by");
    add_section(out, found, USE_READS, "Read by");
    add_section(out, found, USE_CALLS, "Called, or put in a delegate, by");
    add_section(out, found, USE_NAMES, "Named, as in an expression tree, by");
    if (!found->uses.count || (found->member_type && !writers))
        buffer_printf(out, "\nNo IL that %s %s it. Reflection and the runtime itself may.\n",
                      found->shortfall.size ? "could be read" : "is loaded",
                      found->uses.count ? "writes" : "uses");
    if (found->is_virtual)
        buffer_add_text(
            out, "\nIt is virtual: calls through an interface or a base class are not listed.\n");
    add_other_assemblies(out, found);
    for (size_t i = 0; i < found->unread.count; i++) {
        const unread_assembly *unread = &found->unread.items[i];
        buffer_add_text(out, i ? "  " : "\nNot searched, since the dump lacks the IL:\n  ");
        if (unread->methods)
            buffer_printf(out, "%s method%s of ", COUNT(unread->methods), PLURAL(unread->methods));
        text_add_printable(out, unread->assembly);
        buffer_add_char(out, '\n');
    }
}

void inspect_add_text(buffer *out, const inspection *found) {
    for (size_t i = 0; i < found->classes.count; i++) {
        if (found->member_type) {
            buffer_add_text(out, found->is_static ? "static " : "");
            add_type(out, found->member_type);
            buffer_add_char(out, ' ');
        }
        text_add_printable(out, found->classes.items[i].name);
        buffer_add_text(out, found->member ? "." : "");
        text_add_printable(out, found->member ? found->member : "");
        buffer_add_text(out, ", in ");
        add_place(out, &found->classes.items[i]);
    }
    if (found->member)
        add_uses(out, found);
    else
        add_values(out, found);
    if (found->shortfall.size)
        buffer_printf(out, "\nINCOMPLETE: %s.\n", found->shortfall.data);
}
