/* Methods, as the runtime's MethodDescs. .NET 8 and later. */
#pragma once

#include "memory/clr/objects.h"

typedef struct {
    const clr_type *owner; /* NULL if there is no method at that address */
    uint32_t row;          /* of its MethodDef; 0 for a stub or a dynamic method */
    const char *name;      /* NULL if unknown */
} clr_method;

clr_method clr_method_at(clr_runtime *clr, uint64_t method_desc);
/* The MethodDesc that a delegate calls; 0 if unknown, as for one with several targets. */
uint64_t clr_delegate_method(clr_runtime *clr, clr_object delegate);
