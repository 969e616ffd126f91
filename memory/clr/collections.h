/* How many items the standard collections hold. */
#pragma once

#include "memory/clr/objects.h"

typedef struct clr_collection clr_collection;

/* NULL unless the type is, or derives from, a collection that keeps a count. */
const clr_collection *clr_collection_of(clr_runtime *clr, const clr_type *type);
/* Negative if it cannot be read. */
int64_t clr_collection_count(clr_runtime *clr, const clr_collection *kind, clr_object object);
