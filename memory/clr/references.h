/* The references in an object, as the GC finds them. */
#pragma once

#include "memory/clr/objects.h"

/* `offset` is from the object's address. */
typedef void (*clr_reference_visitor)(void *context, uint64_t target, uint64_t offset);

/* Leaves out null ones. False if the image lacks some, or its type's list of them is damaged. */
bool clr_each_reference(clr_runtime *clr, clr_object object, uint64_t size,
                        clr_reference_visitor visit, void *context);

/* The field that holds the reference at that offset; in an array of structs, the item's field. NULL
 * for an item that is itself a reference, and if it is unknown. */
const clr_field *clr_reference_field(clr_runtime *clr, const clr_type *type, uint64_t offset);
