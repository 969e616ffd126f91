/* Gives each different run of bytes a number, counting up from 0. */
#pragma once

#include "base/cursor.h"

typedef struct interned_key interned_key;

/* Zero is empty. */
typedef struct {
    interned_key *by_bytes;
    interned_key **items;
    size_t count, capacity;
    size_t bytes; /* that it takes in all */
} interned;

#define NOT_INTERNED UINT32_MAX

uint32_t interned_find(const interned *set, span key);
uint32_t interned_add(interned *set, span key);
/* Followed by a NUL, so a text stays one. */
span interned_get(const interned *set, uint32_t number);
void interned_free(interned *set);

static inline span span_of_text(const char *text) {
    return (span){(const uint8_t *)text, strlen(text)};
}
