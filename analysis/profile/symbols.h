/* Which method an address is in, from the runtime's events on its code. */
#pragma once

#include "analysis/profile/interned.h"
#include "base/buffer.h"

#define SYMBOLS_MAX_COUNT 4000000
#define PROFILE_MAX_NAME 1000

typedef struct {
    uint64_t start;
    uint32_t size, name;
    size_t arrival;
} symbol;

/* Zero is empty. */
typedef struct {
    symbol *items;
    size_t count, capacity;
    interned names; /* the runtime's type, a NUL, and the method */
} symbol_table;

/* Takes the payload of a verbose method event. */
void symbols_add(symbol_table *table, span payload);
/* Once, before any search. */
void symbols_sort(symbol_table *table);
/* A number in `names`, or NOT_INTERNED. */
uint32_t symbols_find(const symbol_table *table, uint64_t address);
/* Namespace.Type.Method */
void symbols_add_name(buffer *out, const symbol_table *table, uint32_t name);
void symbols_free(symbol_table *table);

/* A text of an event, cut at PROFILE_MAX_NAME characters. */
void profile_read_text(cursor *in, buffer *out);
