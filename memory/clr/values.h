/* A value wherever it lies: in a field, an array, a static or a box. Every function takes a value
 * that is null or missing, and gives a missing one. */
#pragma once

#include "memory/clr/objects.h"
#include "memory/clr/threads.h"
#include "memory/metadata/signature.h"

typedef struct {
    /* SIG_CLASS for any reference, SIG_STRUCT, or the type of a number, also for an enum. 0 if the
     * value is missing. */
    uint8_t element;
    uint64_t address;     /* of the object, and 0 for null; else of the value's bytes */
    const clr_type *type; /* NULL for a number that is no enum, and where it is unknown */
} clr_value;

/* Whose value lies at `address`, as that of a field of this type would. */
clr_value clr_value_of_field(clr_runtime *clr, const clr_field *field, uint64_t address);
clr_value clr_value_of_object(clr_object object);
/* A box's content, or the value of a Nullable, which may be null. Anything else stays as it is. */
clr_value clr_value_unwrapped(clr_runtime *clr, clr_value value);

/* Of an object or a struct. */
clr_value clr_value_field(clr_runtime *clr, clr_value owner, const clr_field *field);
clr_value clr_value_named(clr_runtime *clr, clr_value owner, const char *name);
/* Missing, with the address 0, until the runtime has made it. */
clr_value clr_value_static(clr_runtime *clr, const clr_field *field, const clr_thread *thread);
clr_value clr_value_item(clr_runtime *clr, clr_value array, uint64_t index);
/* Of an array or a string. */
uint32_t clr_value_length(clr_runtime *clr, clr_value value);

/* The bits of a number, with its sign extended; 0 for anything else. */
uint64_t clr_value_bits(clr_runtime *clr, clr_value value);
uint64_t clr_bits_of(uint8_t element, span bytes);
int64_t clr_value_integer(clr_runtime *clr, clr_value owner, const char *name);

/* Of its own type, less the type arguments. */
bool clr_value_is(clr_runtime *clr, clr_value value, const char *name);
static inline bool clr_value_is_object(clr_value value) {
    return value.element == SIG_CLASS && value.type;
}
