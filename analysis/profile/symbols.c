#include "analysis/profile/symbols.h"

#include "analysis/type_name.h"
#include "base/memory.h"

#include <stdlib.h>

void symbols_add(symbol_table *table, uint64_t start, uint32_t size, span name) {
    if (!size || table->count == SYMBOLS_MAX_COUNT)
        return;
    symbol code = {start, size, interned_add(&table->names, name), table->count};
    *(symbol *)ARRAY_PUSH(table) = code;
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

/* Generic code that all reference types share has System.__Canon as its argument; it becomes T. */
static void add_without_canon(buffer *out, const char *text) {
    static const char canon[] = "System.__Canon";
    for (const char *found; (found = strstr(text, canon)); text = found + strlen(canon))
        buffer_printf(out, "%.*sT", (int)(found - text), text);
    buffer_add_text(out, text);
}

void symbols_add_method_name(buffer *out, const char *type, const char *method) {
    buffer spelled = {0};
    if (strpbrk(type, "`+"))
        type_name_add_for_method(&spelled, type);
    add_without_canon(out, spelled.size ? spelled.data : type);
    buffer_printf(out, "%s%s", type[0] ? "." : "", method);
    buffer_free(&spelled);
}

void symbols_add_name(buffer *out, const symbol_table *table, uint32_t name) {
    const char *type = interned_text(&table->names, name);
    symbols_add_method_name(out, type, type + strlen(type) + 1);
}

void symbols_free(symbol_table *table) {
    free(table->items);
    interned_free(&table->names);
}
