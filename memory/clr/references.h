/* The references in an object, as the GC finds them. */
#pragma once

#include "memory/clr/objects.h"

/* `offset` is from the object's address. */
typedef void (*clr_reference_visitor)(void *context, uint64_t target, uint64_t offset);

/* Leaves out null ones. False if the image lacks some, or its type's list of them is damaged. */
bool clr_each_reference(clr_runtime *clr, clr_object object, uint64_t size,
                        clr_reference_visitor visit, void *context);

/* A quicker way for most classes: bit N says that an instance has a reference at 8 N, within its
 * size. 0 for a type that needs clr_each_reference. */
uint64_t clr_reference_words(const clr_type *type);

static inline uint64_t clr_word_at(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* The field that holds the reference at that offset; in an array of structs, the item's field. NULL
 * for an item that is itself a reference, and if it is unknown. */
const clr_field *clr_reference_field(clr_runtime *clr, const clr_type *type, uint64_t offset);
/* That field's name, followed by those of the fields of structs that lead on to the reference. */
void clr_add_reference_name(buffer *out, clr_runtime *clr, const clr_type *type, uint64_t offset);
