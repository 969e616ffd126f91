/* The loaded types by name. The first call reads them all. */
#pragma once

#include "memory/clr/types.h"

typedef struct {
    const clr_type *const *items;
    size_t count;
} clr_type_list;

/* By the name of a TypeDef alone, with no namespace or outer type: Dictionary`2, or Entry. A
 * generic type comes with all its instantiations. */
clr_type_list clr_types_named(clr_runtime *clr, const char *name);
/* One that is not generic, by its name in the runtime's syntax. NULL if it is not loaded. */
const clr_type *clr_find_type(clr_runtime *clr, const char *name);

/* The type of a field that is a struct, an enum or a number. Where the exact instantiation is not
 * loaded, it is the one over System.__Canon, which has the same layout. NULL if unknown. */
const clr_type *clr_field_type(clr_runtime *clr, const clr_field *field);

/* The interfaces that it implements, inherited ones too; NULL past the last. One whose type
 * argument is the type itself may come as the open generic one. */
const clr_type *clr_type_interface(clr_runtime *clr, const clr_type *type, size_t index);

void clr_type_index_free(clr_runtime *clr);
