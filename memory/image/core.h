/* An ELF core as an image: createdump's, gcore's or the kernel's. */
#pragma once

#include "base/error.h"
#include "memory/image/image.h"

#define CORE_MAX_SEGMENTS (1U << 22)

/* Whether a file that starts so is an ELF file of any kind. */
bool core_is_elf(span start);

/* Borrows the bytes. A core that is cut short opens, and its facts say so. Errors are
 * ERROR_BAD_INPUT. */
image *core_parse(span bytes, error *err);

/* Maps the file, and does not keep `fd`. Where the core leaves out the pages of a library or an
 * assembly, as gcore and the kernel do, that file is read if it is still here unchanged. */
image *core_open(int fd, error *err);
