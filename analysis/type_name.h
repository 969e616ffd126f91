/* A type's name as C# writes it, from the runtime's. */
#pragma once

#include "base/buffer.h"

#define TYPE_NAME_MAX_DEPTH 32

/* System.Collections.Generic.Dictionary`2+Entry[System.String,Shop.Order][] becomes
 * Dictionary<string, Order>.Entry[]. What cannot be parsed stays as it is. */
void type_name_add(buffer *out, const char *runtime_name, bool with_namespaces);
/* To stand before a method's name: with namespaces, and never as a keyword, a tuple or `int?`. */
void type_name_add_for_method(buffer *out, const char *runtime_name);

/* Whether the user's `wanted` names that type: in either syntax, with namespaces or without. */
bool type_name_matches(const char *runtime_name, const char *wanted);
