/* The symbols that a loaded library exports, read from the image alone. */
#pragma once

#include "memory/image/image.h"

typedef struct {
    uint64_t address, size; /* the address is 0 if there is none */
} image_symbol;

/* `base` is where the library's ELF header lies. */
image_symbol image_find_symbol(image *space, uint64_t base, const char *name);
