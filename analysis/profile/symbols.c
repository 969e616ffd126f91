#include "analysis/profile/symbols.h"

#include "analysis/type_name.h"
#include "base/memory.h"
#include "base/utf16.h"

#include <stdlib.h>

void profile_read_text(cursor *in, buffer *out) {
    span text = cursor_utf16z(in);
    text.size = text.size < 2 * (size_t)PROFILE_MAX_NAME ? text.size : 2 * (size_t)PROFILE_MAX_NAME;
    utf16_decode(out, text);
}

void symbols_add(symbol_table *table, span payload) {
    cursor in = cursor_over(payload);
    buffer name = {0};
    cursor_take(&in, 16); /* the method and its module */
    symbol code = {.start = cursor_u64(&in), .arrival = table->count};
    code.size = cursor_u32(&in);
    cursor_take(&in, 8); /* token, flags */
    profile_read_text(&in, &name);
    buffer_add_char(&name, '\0');
    profile_read_text(&in, &name);
    if (!in.failed && code.size && table->count < SYMBOLS_MAX_COUNT) {
        code.name = interned_add(&table->names, buffer_span(&name));
        *(symbol *)ARRAY_PUSH(table) = code;
    }
    buffer_free(&name);
}

/* Where code was replaced, the later is found. */
static int by_start(const void *left, const void *right) {
    const symbol *a = left;
    const symbol *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a->arrival < b->arrival ? -1 : 1;
}

void symbols_sort(symbol_table *table) {
    if (table->count)
        qsort(table->items, table->count, sizeof(symbol), by_start);
}

uint32_t symbols_find(const symbol_table *table, uint64_t address) {
    if (!table->count)
        return NOT_INTERNED;
    const symbol *code = table->items;
    for (size_t width = table->count; width > 1; width -= width / 2)
        code += code[width / 2].start <= address ? width / 2 : 0;
    return address - code->start < code->size ? code->name : NOT_INTERNED;
}

/* Code that all reference types share has a stand-in for its type argument. */
static void add_without_stand_ins(buffer *out, const char *text) {
    static const char stand_in[] = "System.__Canon";
    for (const char *found; (found = strstr(text, stand_in)); text = found + strlen(stand_in))
        buffer_printf(out, "%.*sT", (int)(found - text), text);
    buffer_add_text(out, text);
}

void symbols_add_name(buffer *out, const symbol_table *table, uint32_t name) {
    const char *type = (const char *)interned_get(&table->names, name).data;
    buffer spelled = {0};
    /* Else System.String would become a keyword, and lose its namespace. */
    if (strpbrk(type, "`+"))
        type_name_add(&spelled, type, true);
    add_without_stand_ins(out, spelled.size ? spelled.data : type);
    buffer_printf(out, "%s%s", type[0] ? "." : "", type + strlen(type) + 1);
    buffer_free(&spelled);
}

void symbols_free(symbol_table *table) {
    free(table->items);
    interned_free(&table->names);
}
