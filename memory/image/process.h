/* A running process as an image. Each page is read once, when it is first asked for, so the pages
 * are of different moments. It suits what never changes, such as the address of a variable. */
#pragma once

#include "memory/image/image.h"
#include "proc/process.h"

/* Borrows the process. NULL, with ERROR_DENIED or ERROR_EXITED, if its memory cannot be read. */
image *process_image_open(const process *target, error *err);

/* Returns how many bytes came before the first that could not be read. */
size_t process_read(const process *target, uint64_t address, void *out, size_t size);

/* Sets `err` for a read or an attach that has failed with `errno`, and returns false. */
bool process_explain_refusal(const process *target, error *err);
