/* Reading one managed object. */
#pragma once

#include "memory/clr/types.h"

/* `type` is NULL for null, and for an address at which there is no object. Every function here
 * takes such an object, and gives nothing. */
typedef struct {
    uint64_t address;
    const clr_type *type;
} clr_object;

clr_object clr_object_at(clr_runtime *clr, uint64_t address);

#define CLR_LEAST_OBJECT_BYTES 24
#define CLR_STRING_TEXT 12 /* its offset in the object */

/* As SOS gives it: not rounded up. */
static inline uint64_t clr_size_of(const clr_type *type, uint32_t length) {
    uint64_t size = type->base_size + (uint64_t)length * type->item_size;
    return size < CLR_LEAST_OBJECT_BYTES ? CLR_LEAST_OBJECT_BYTES : size;
}

uint64_t clr_object_size(clr_runtime *clr, clr_object object);
/* Of an array, in all its dimensions, or of a string. */
uint32_t clr_object_length(clr_runtime *clr, clr_object object);
/* Where an array's item lies; 0 past its end. */
uint64_t clr_item_address(clr_runtime *clr, clr_object array, uint32_t index);
/* Appends at most `most` UTF-16 units of a string, as UTF-8. */
void clr_add_string(buffer *out, clr_runtime *clr, clr_object string, size_t most);

/* Fields move between releases, so they are found by name. 0 if there is none. */
uint64_t clr_field_address(clr_runtime *clr, clr_object object, const char *name);
clr_object clr_field_object(clr_runtime *clr, clr_object object, const char *name);
/* A field of any integer type, bool or pointer; `otherwise` if there is none. */
int64_t clr_field_integer(clr_runtime *clr, clr_object object, const char *name, int64_t otherwise);
