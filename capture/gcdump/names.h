/* Types' names as dotnet-gcdump spells them: List<Shop.Order>, for List`1[Shop.Order]. */
#pragma once

#include "base/buffer.h"

void gcdump_add_name(buffer *out, const char *runtime_name);

/* The way back, which also drops a remark such as " (Bytes > 1K)". The spelling does not say which
 * of two nested types takes the arguments: it is taken to be the outer one only in System. */
void gcdump_add_runtime_name(buffer *out, const char *name);
