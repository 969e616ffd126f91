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
/* NOT_INTERNED for a new key once the set has `most`. */
uint32_t interned_add_up_to(interned *set, span key, size_t most);
/* Followed by a NUL, so a text stays one. */
span interned_get(const interned *set, uint32_t number);
void interned_free(interned *set);

static inline const char *interned_text(const interned *set, uint32_t number) {
    return (const char *)interned_get(set, number).data;
}

static inline span span_of_text(const char *text) {
    return (span){(const uint8_t *)text, strlen(text)};
}
