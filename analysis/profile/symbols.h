/* Which method an address is in. */
#pragma once

#include "analysis/interned.h"
#include "base/buffer.h"

#define SYMBOLS_MAX_COUNT 4000000

typedef struct {
    uint64_t start;
    uint32_t size, name;
    size_t arrival;
} symbol;

/* Zero is empty. */
typedef struct {
    symbol *items;
    size_t count, capacity;
    interned names;
} symbol_table;

/* `name` is the type in the runtime's syntax, a NUL, and the method. */
void symbols_add(symbol_table *table, uint64_t start, uint32_t size, span name);
/* Once, before any search. */
void symbols_sort(symbol_table *table);
/* A number in `names`, or NOT_INTERNED. */
uint32_t symbols_find(const symbol_table *table, uint64_t address);
/* Namespace.Type.Method */
void symbols_add_name(buffer *out, const symbol_table *table, uint32_t name);
/* The same, of a type in the runtime's syntax and its method. */
void symbols_add_method_name(buffer *out, const char *type, const char *method);
void symbols_free(symbol_table *table);
