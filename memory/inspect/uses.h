/* The methods whose IL names a field or a method, in all loaded assemblies. */
#pragma once

#include "memory/inspect/names.h"

#define USES_MAX_COUNT 10000

/* Of a field, also the callers of the accessors that use it. Of a method, `name` picks its
 * overloads too. */
void uses_find(clr_runtime *clr, class_member member, const char *name, inspection *found);
