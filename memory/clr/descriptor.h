/* The contract descriptor, in which .NET 9 and later give the offsets of their own structures. A
 * `heap` dump of 9 or 10 lacks it. Every function accepts NULL. */
#pragma once

#include "memory/image/image.h"

typedef struct clr_descriptor clr_descriptor;

/* NULL if it is missing or damaged. */
clr_descriptor *clr_descriptor_read(image *space, uint64_t address);
void clr_descriptor_free(clr_descriptor *descriptor);

/* A field's offset, or with "!" the type's size; `otherwise` if it is not described. */
uint32_t clr_described_offset(const clr_descriptor *descriptor, const char *type, const char *field,
                              uint32_t otherwise);
/* The address of a global variable; `otherwise` if it is not described. */
uint64_t clr_described_global(const clr_descriptor *descriptor, const char *name,
                              uint64_t otherwise);
/* NULL if it is not described. */
const char *clr_described_text(const clr_descriptor *descriptor, const char *name);
